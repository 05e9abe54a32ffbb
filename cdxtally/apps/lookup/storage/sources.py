"""The WARC or WACZ file that an input's captures lie in, where the build can tell."""

import hashlib
import os
import re
from collections.abc import Sequence

from cdxtally.apps.lookup.pages.locations import is_package
from cdxtally.names import is_url, shown

_WARC_NAME = re.compile(r"(?is).*\.w?arc(\.(gz|zst))?")


def is_warc(name: str) -> bool:
    return _WARC_NAME.fullmatch(shown(name)) is not None


def find_sources(inputs: Sequence[str], prefix: str | None) -> dict[str, str]:
    """By each input's name in messages. An index has one only if the prefix is a package."""
    package = prefix if prefix and is_package(prefix) else None
    several = sum(map(is_package, inputs)) > 1
    sources = {}
    for name in inputs:
        if is_warc(name) or (is_package(name) and (several or not package)):
            sources[shown(name)] = name if is_url(name) else os.path.abspath(name)
        elif package:
            sources[shown(name)] = package
    return sources


def source_id(source: str) -> str:
    """Rows hold this and not the path, which may change, and may have a password in it."""
    return hashlib.sha256(os.fsencode(shown(source))).hexdigest()[:12]
