"""The media type categories, and the 26 counters that a summary keeps for a host and period."""

import re
from collections.abc import Iterable

CATEGORIES = ("html", "image", "video", "audio", "pdf", "js", "json", "font", "css", "other")
SCHEMES = ("http", "https")
GROUPS = (*CATEGORIES, *SCHEMES, "total")
# Captures first, then their bytes. Summaries are written in this order.
KEYS = (*(f"n_{group}" for group in GROUPS), *(f"s_{group}" for group in GROUPS))

_TYPES = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/plain": "html",  # the Internet Archive counts it as a web page too
    "text/css": "css",
    "application/pdf": "pdf",
    "application/javascript": "js",
    "application/x-javascript": "js",
    "text/javascript": "js",
    "application/json": "json",
    "text/json": "json",
    "application/vnd.ms-fontobject": "font",
}
_PREFIXES = {
    "image/": "image",
    "video/": "video",
    "audio/": "audio",
    "font/": "font",
    "application/font": "font",
    "application/x-font": "font",
}


def bare_type(media_type: str) -> str:
    """A media type in lower case, without quotes or parameters."""
    return re.split(r"[;, ]", re.sub("[\"']", "", media_type).strip().lower(), maxsplit=1)[0]


def category(media_type: str | None) -> str:
    """The category of a media type in any spelling."""
    bare = bare_type(media_type or "")
    by_prefix = (name for prefix, name in _PREFIXES.items() if bare.startswith(prefix))
    return _TYPES.get(bare) or next(by_prefix, "other")


def groups_of(media_type: str | None, scheme: str | None) -> tuple[int, ...]:
    """The positions in GROUPS that one capture counts in."""
    names = [category(media_type), *(name for name in SCHEMES if name == scheme), "total"]
    return tuple(GROUPS.index(name) for name in names)


class MimeCounter:
    """Captures and bytes by category, by scheme and in total. `values` follows KEYS."""

    __slots__ = ("values",)

    def __init__(self, values: Iterable[int] | None = None) -> None:
        self.values = [0] * len(KEYS) if values is None else list(values)

    def add(self, media_type: str | None, scheme: str | None, size: int, count: int = 1) -> None:
        """Count captures of one type and scheme, which take `size` bytes together."""
        for group in groups_of(media_type, scheme):
            self.values[group] += count
            self.values[group + len(GROUPS)] += size

    def as_dict(self) -> dict[str, int]:
        return dict(zip(KEYS, self.values, strict=True))

    def __getitem__(self, key: str) -> int:
        return self.values[_POSITIONS[key]]

    def __add__(self, other: "MimeCounter") -> "MimeCounter":
        return MimeCounter(map(sum, zip(self.values, other.values, strict=True)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MimeCounter) and self.values == other.values

    def __repr__(self) -> str:
        counts = ", ".join(f"{key}={value}" for key, value in self.as_dict().items() if value)
        return f"MimeCounter({counts})"


_POSITIONS = {key: position for position, key in enumerate(KEYS)}
