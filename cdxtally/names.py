"""The names of inputs: a path, a URL, or `-` for standard input."""

import os
import re
from collections.abc import Iterable

Name = str | os.PathLike[str]
Names = Name | Iterable[Name]
STDIN = "-"


def as_names(names: Names) -> list[str]:
    """One name or several, as a list. A string is never taken for a list of letters."""
    if isinstance(names, str | os.PathLike):
        return [os.fspath(names)]
    return [os.fspath(name) for name in names]


def is_url(name: str) -> bool:
    return name[:8].lower().startswith(("http://", "https://", "s3://"))


def is_http(name: str) -> bool:
    return name[:8].lower().startswith(("http://", "https://"))


def shown(name: str) -> str:
    """An input's name for messages. A URL loses its password and its query, which may sign it."""
    if is_url(name):
        return re.sub(r"(?<=://)[^/]*@|\?.*", "", name)
    return "<stdin>" if name == STDIN else name
