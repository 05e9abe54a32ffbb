"""Summaries of web archive capture indexes. docs/library.md describes the public names."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cdxtally.library import *  # noqa: F403

__version__ = "1.2.1"

__all__ = [  # noqa: F405
    "Account",
    "Capture",
    "CdxtallyError",
    "Counted",
    "Filters",
    "InputError",
    "MimeCounter",
    "Options",
    "Region",
    "Row",
    "Tally",
    "counted_captures",
    "find_overlap",
    "read_captures",
    "read_summary",
    "read_table",
    "summarize",
    "surt",
    "url_key",
    "write_summary",
]


def __getattr__(name: str) -> Any:
    # Loaded on demand, since every command imports this package and most need only part of it.
    if name in __all__:
        from cdxtally import library

        return getattr(library, name)
    raise AttributeError(f"module 'cdxtally' has no attribute {name!r}")
