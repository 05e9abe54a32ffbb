"""Parts of the web as people name them: endings such as `lu`, and patterns such as `*.lu`."""

import re
from collections.abc import Iterable

from cdxtally.urls import hosts

EVERYTHING = (b"",)

_PATTERN = r"(?i)(?:https?://)?(?P<domain>\*\.)?(?P<host>[^\s/*:?@]+?)\.?(?:(?P<path>/[^\s*#]*)\*)?"
_HOST = r"([a-z0-9_-]+\.)*(?!\d+$)[a-z0-9_-]+"


def endings(text: str) -> list[str]:
    """`lu,.be` is two endings. `bnl.lu`, `www.bnl.lu` and any URL there are the same one."""
    # A comma in a URL's path is part of it, unless another URL follows.
    words = re.findall(r"(?:^|,)((?:[^,/]*/.*?(?=,\s*https?://|$))|[^,]*)", text)
    found = [hosts.url_host(word.strip().lstrip("*.")) or "" for word in words]
    if not all(re.fullmatch(r"[a-z0-9_.-]+", host) for host in found):
        raise ValueError(f"'{text}' is not an ending such as lu, co.uk or example.lu")
    return list(map(_site, found))


def _site(host: str) -> str:
    """Without `www`, unless that is the domain's own name, as in `www24.lu`."""
    return bare if "." in (bare := hosts.without_www(host)) else host


def key_prefixes(pattern: str) -> tuple[bytes, ...]:
    """How the index lines that a pattern covers start, if they have SURT keys.

    `*.lu` is a domain with its subdomains, `bnl.lu` one host, and `bnl.lu/en/*` a path.
    A prefix that ends in a space is one whole key.
    """
    if pattern == "*":
        return EVERYTHING
    found = re.fullmatch(_PATTERN, pattern)
    if found and (name := host_name(found["host"])):
        host, path = _reversed(hosts.without_www(name)), found["path"] or "/"
        # A port is written `lu,bnl:8080)` by most tools, and `lu,bnl):8080` by OutbackCDX.
        if found["domain"] and path == "/":
            return host + b")", _reversed(_site(name)) + b",", host + b":"
        if not found["domain"] and "." in name:
            if path == "/":
                return host + b")", host + b":"
            return tuple(host + b")" + start for start in path_prefixes(path))
    raise ValueError(f"'{pattern}' is not a pattern such as '*.lu', 'bnl.lu' or 'bnl.lu/en/*'")


def path_prefixes(path: str) -> tuple[bytes, ...]:
    """How a key goes on after its host, for the URLs whose path starts with `path`."""
    from cdxtally.urls.surt import surt  # late, as every command with filters loads this file

    def key_form(text: str) -> bytes:
        return surt(f"http://host{text}").partition(")")[2].encode()

    if "?" in path:
        start = key_form(path)
        return (start if b"?" in start else start + b"?",)
    start = key_form(path + "x")[:-1]  # the letter stands for the rest of the path
    if start.endswith(b"/") and (folder := start[:-1]):  # whose own key has lost that slash
        return folder + b" ", start, folder + b"?"
    return (start,)


def _reversed(host: str) -> bytes:
    return ",".join(reversed(host.split("."))).encode()


def host_name(text: str) -> str | None:
    """A name in the form that keys have. An IP address is none: tools disagree on its key."""
    name = hosts.normalize_host(text)
    return name if name and re.fullmatch(_HOST, name) else None


def disjoint(groups: Iterable[Iterable[bytes]]) -> tuple[bytes, ...]:
    """Several patterns' prefixes in order, without those that another covers."""
    kept: list[bytes] = []
    for prefix in sorted({prefix for group in groups for prefix in group}):
        if not (kept and prefix.startswith(kept[-1])):
            kept.append(prefix)
    return tuple(kept)
