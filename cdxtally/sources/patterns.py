"""Patterns such as `*.lu`, as the prefixes of the SURT keys that they cover."""

import argparse
import re
from collections.abc import Iterable
from string import punctuation
from urllib.parse import quote

from cdxtally.urls import hosts

EVERYTHING = (b"",)

_PATTERN = re.compile(
    r"(?:https?://)?(?P<domain>\*\.)?(?P<host>[^\s/*:?@]+?)\.?(?:(?P<path>/[^\s*]*)\*)?", re.I
)
_HOST = re.compile(r"([a-z0-9_-]+\.)*(?!\d+$)[a-z0-9_-]+")


def key_prefixes(pattern: str) -> tuple[bytes, ...]:
    """`*.lu` is a domain with its subdomains, `bnl.lu` one host, and `bnl.lu/en/*` a path."""
    if pattern == "*":
        return EVERYTHING
    found = _PATTERN.fullmatch(pattern)
    if found and (name := host_name(found["host"])):
        host = ",".join(reversed(hosts.without_www(name).split("."))).encode()
        path = found["path"] or "/"
        # A port is written `lu,bnl:8080)` by most tools, and `lu,bnl):8080` by OutbackCDX.
        if found["domain"] and path == "/":
            return host + b")", host + b",", host + b":"
        if not found["domain"] and "." in name:
            if path == "/":
                return host + b")", host + b":"
            return (host + b")" + quote(path, punctuation, errors="replace").lower().encode(),)
    raise argparse.ArgumentTypeError(
        f"'{pattern}' is not a pattern such as '*.lu', 'bnl.lu' or 'bnl.lu/en/*'"
    )


def host_name(text: str) -> str | None:
    """A name in the form that keys have. An IP address is none: tools disagree on its key."""
    name = hosts.normalize_host(text)
    return name if name and _HOST.fullmatch(name) else None


def disjoint(groups: Iterable[Iterable[bytes]]) -> tuple[bytes, ...]:
    """Several patterns' prefixes in order, without those that another covers."""
    kept: list[bytes] = []
    for prefix in sorted({prefix for group in groups for prefix in group}):
        if not (kept and prefix.startswith(kept[-1])):
            kept.append(prefix)
    return tuple(kept)


def add_match(parser: argparse.ArgumentParser) -> None:
    """--match, as `args.match`: None, or a list for `disjoint`."""
    parser.add_argument(
        "--match",
        type=key_prefixes,
        action="append",
        metavar="PATTERN",
        help="take only a domain ('*.lu'), a host ('bnl.lu') or a path ('bnl.lu/en/*'); "
        "may be repeated",
    )
