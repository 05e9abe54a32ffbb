"""Column layouts, as data: read from a legend, or recognised by the shape of a line."""

import re
from functools import cache
from operator import itemgetter

from cdxtally.captures.capture import Record

# The legend letters that can fill each field of a Record, best first.
_FIELD_LETTERS = ("NA", "b", "a", "m", "s", "kc", "S", "V", "g", "r", "M")

# What a column must look like for a line with no legend to be taken without doubt.
# native/fields.h knows the same shapes.
SHAPES = {
    ".": r"[^ ]*+",
    "d": r"[0-9]++",
    "n": r"[0-9]++|-",
    "x": r"[0-9]*+[^0-9 ][^ ]*+",  # anything but a number
    "w": r"(?!-(?: |\Z))[0-9]*+[^0-9 ][^ ]*+",  # nor a dash
    "f": r"[A-Z]+|-",  # robot flags
    "i": r"<urn:[^ ]*+",  # a WARC record's id
    "u": r"(?![a-z]++/|[0-9]++(?: |\Z))[^ ]*+",  # no type or status that spaces have moved here
}

# A key with spaces in its path, and not the remains of another line before the real key.
SPACED_KEY = r"[^ \t]*/(?!.* .*\)[/:])(?!.* [0-9]{14})[^\t]*"

_LEGEND = re.compile(r"[^A-Za-z0-9]* ?CDX([^A-Za-z0-9])(.*)")


class Layout:
    """Which column holds which field."""

    def __init__(self, letters: str, shapes: str = "", delimiter: str = " ") -> None:
        self.letters, self.delimiter = letters, delimiter
        self.shapes = shapes or "." * len(letters)
        # Each field's column, or -1. wget has two `a` columns, and the first stands for the key.
        self.columns = tuple(
            next((self._column(letter) for letter in choices if letter in letters), -1)
            for choices in _FIELD_LETTERS
        )
        key, date, url, _, status, *_ = self.columns
        self.usable = date >= 0 and max(key, url) >= 0
        # `record` appends a None and a dash, for the fields that have no column.
        picks = [-2 if at == 4 and status < 0 else column for at, column in enumerate(self.columns)]
        self._pick = itemgetter(*picks)

    def _column(self, letter: str) -> int:
        return self.letters.rindex(letter) if letter == "a" else self.letters.index(letter)

    def record(self, fields: list[str]) -> Record:
        return tuple.__new__(Record, (*self._pick([*fields, None, "-"]), "-", ""))

    def fits(self, line: str) -> bool:
        return _pattern(self.shapes).fullmatch(line) is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[str, str, str]:
        return self.letters, self.shapes, self.delimiter


@cache
def _pattern(shapes: str) -> re.Pattern[str]:
    return re.compile(" ".join(f"(?:{SHAPES[shape]})" for shape in shapes))


def parse_legend(line: str) -> Layout | None:
    """The layout that a line such as ` CDX N b a m s k r M S V g` declares."""
    if not (found := _LEGEND.fullmatch(line)):
        return None
    delimiter, rest = found.groups()
    letters = [letter for part in rest.split(delimiter) if (letter := part.strip())]
    if not letters or any(len(letter) > 1 for letter in letters):
        return None
    return Layout("".join(letters), delimiter=delimiter)


_REVISITED = ("???", "nn.")  # the length, offset and file of a revisit's original
_SHORT = [("NbamskrVg", ".d..nuudw"), ("NbamskrMVg", ".d..nuufdw"), ("NbamskrMSVg", ".d..nuufndw")]

_WAYBACK = Layout("NbamskS", ".d..n.n")
_USUAL = (
    *(Layout(letters, shapes) for letters, shapes in _SHORT),
    *(Layout(letters + _REVISITED[0], shapes + _REVISITED[1]) for letters, shapes in _SHORT),
)
_NETARCHIVE = (Layout("aebmSgV", "wxd.nwd"), Layout("aebmSgVc", "wxd.nwd."))
# wget and wpull end their lines with the record's id.
_WITH_ID = (Layout("abamskrMVgu", ".d..n...dwi"), Layout("abmskSVgu", ".d.n.ndwi"))
# Wayback can add the counts of duplicates and of skipped rows, and the time of the last.
_WITH_COUNTERS = tuple(Layout("NbamskS" + "?" * more, ".d..n.n" + "d" * more) for more in (1, 2, 3))

# The layouts that a line may be repaired into, and those of them that begin with key, time and URL.
REPAIRABLE = (_WAYBACK, *_USUAL, *_NETARCHIVE)
ANCHORED = sorted((_WAYBACK, *_USUAL), key=lambda layout: -len(layout.letters))

# A line is read by the first that it fits.
WITHOUT_LEGEND = (*_WITH_ID, *REPAIRABLE, *_WITH_COUNTERS)

# Files with no legend get joined to files with one. There, a line that ends in a dash or in bare
# numbers is more likely a longer one that was cut short.
_AFTER_LEGEND = (*_WITH_ID, Layout("NbamskS", ".d..n.d"), *_USUAL, *_NETARCHIVE)


def under_legend(legend: Layout) -> list[Layout]:
    """The layouts to try in turn. Of the legend's width, only those that plainly differ from it."""
    if not legend.usable:
        return list(_AFTER_LEGEND)
    width = len(legend.letters)
    rivals: tuple[Layout, ...] = () if legend.letters.endswith("u") else _WITH_ID
    if any(legend.letters == known.letters for known in _AFTER_LEGEND):
        rivals = tuple(known for known in _AFTER_LEGEND if known.letters != legend.letters)
    return [
        *(known for known in rivals if len(known.letters) == width),
        legend,
        *(known for known in _AFTER_LEGEND if len(known.letters) != width),
    ]


# What --format may force. `cdxNbams` reads five columns and ignores any that follow.
FORMATS: dict[str, tuple[Layout, ...]] = {
    "cdxj": (),
    "cdx7": (Layout("NbamskS"),),
    "cdxNbams": tuple(Layout("Nbams" + "?" * more, ".d..n" + "." * more) for more in range(12)),
    "cdxNbamskrMSVg": (Layout("NbamskrMSVg"),),
}
