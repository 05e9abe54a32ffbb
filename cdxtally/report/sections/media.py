"""The names and colours of the media types."""

from collections import Counter
from collections.abc import Iterable, Sequence

from cdxtally.report.display import charts, units
from cdxtally.report.display.charts import Series
from cdxtally.report.display.sheets import Heading, Sheet
from mime_counter import CATEGORIES

NAMES = {
    "html": "Web pages",
    "image": "Images",
    "video": "Video",
    "audio": "Audio",
    "pdf": "PDF",
    "js": "JavaScript",
    "json": "JSON",
    "font": "Fonts",
    "css": "Style sheets",
    "other": "Other or unknown",
}
# Ten colours in one bar cannot be told apart.
_GROUPS = (
    ("Web pages", ("html",), charts.BLUE),
    ("Images", ("image",), charts.ORANGE),
    ("PDF", ("pdf",), charts.GREEN),
    ("Video, audio", ("video", "audio"), charts.PINK),
    ("Code, fonts", ("js", "css", "json", "font"), charts.SKY),
)


def names(has_revisits: bool) -> dict[str, str]:
    """An index gives a revisit no type of its own, so a summary counts it under `other`."""
    return {**NAMES, "other": "Revisits and other"} if has_revisits else NAMES


def groups(counters: Sequence[Counter[str]], has_revisits: bool) -> list[Series]:
    """For each broad kind of media, its share of each counter's captures."""

    def share(counter: Counter[str], kinds: Iterable[str]) -> float | None:
        return units.ratio(sum(counter[f"n_{kind}"] for kind in kinds), counter["n_total"])

    other = names(has_revisits)["other"], ("other",), charts.GREY
    return [
        Series(title, [share(counter, kinds) for counter in counters], colour)
        for title, kinds, colour in (*_GROUPS, other)
    ]


def sheet(
    first: Heading, rows: Iterable[tuple[str | int, Counter[str]]], has_revisits: bool
) -> Sheet:
    """Captures by type. Only the CSV has the types that never occur."""
    titles = {**names(has_revisits), "total": "All"}
    kinds = (*CATEGORIES, "total")
    table = [(name, [counter[f"n_{kind}"] for kind in kinds]) for name, counter in rows]
    columns = [
        Heading(titles[kind] if any(counts[at] for _, counts in table) else None, f"n_{kind}")
        for at, kind in enumerate(kinds)
    ]
    return Sheet([first, *columns], [[name, *counts] for name, counts in table])
