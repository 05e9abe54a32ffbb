"""The names of inputs: a path, a URL, or `-` for standard input."""

import os
import re

Name = str | os.PathLike[str]
STDIN = "-"


def is_url(name: str) -> bool:
    return name[:8].lower().startswith(("http://", "https://", "s3://"))


def is_http(name: str) -> bool:
    return name[:8].lower().startswith(("http://", "https://"))


def shown(name: str) -> str:
    """An input's name for messages. A URL loses its password and its query, which may sign it."""
    if is_url(name):
        return re.sub(r"(?<=://)[^/]*@|\?.*", "", name)
    return "<stdin>" if name == STDIN else name
