"""The patterns of the --match filter, and the hosts and URL keys that they stand for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from cdxtally.urls import hosts, patterns

_PATTERN = re.compile(
    r"(?is)(?P<scheme>(?:https?|ftp)://)?(?P<domain>\*\.)?(?P<site>[^\s/*?#]+)"
    r"(?P<path>[/?#][^*]*)?(?P<star>\*)?"
)
_SITE = re.compile(r"(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)+|localhost|\[[0-9a-f:.]+\])(?::[0-9]+)?")


class Targets(NamedTuple):
    domains: tuple[bytes, ...]  # each with all the hosts below it
    hosts: tuple[bytes, ...]
    keys: tuple[bytes, ...]  # as `keys.url_key` makes them
    key_starts: tuple[bytes, ...]


def match_pattern(text: str) -> str:
    """One spelling for a domain `*.a.lu`, a host `a.lu`, a prefix `a.lu/docs/*` or a URL."""
    from cdxtally.urls.keys import url_key  # late, as every command with filters loads this file

    if (text := text.strip()) == "*":
        return text
    if found := _PATTERN.fullmatch(text):
        path, star = found["path"] or "", found["star"]
        site = url_key("-", f"http://{found['site']}/").removesuffix("/")
        if found["domain"]:
            if path + (star or "") in ("", "/", "/*") and patterns.host_name(found["site"]):
                return "*." + patterns.endings(found["site"])[0]
        elif _SITE.fullmatch(site) and (path or not star):
            is_whole = path == "/" if star else not (path or found["scheme"])
            if is_whole:
                return site if site.strip("[]") == hosts.url_host(site) else f"{site}/*"
            if star:
                return f"{site}{path.lower() if path[0] == '/' else '/' + path.lower()}*"
            return url_key("-", f"http://{site}{path}").replace("*", "%2a")
    raise ValueError(f"'{text}' is not a URL, or a pattern such as '*.bnl.lu' or 'bnl.lu/en/*'")


def targets(matches: Iterable[str]) -> Targets:
    """For results of `match_pattern`, other than `*`."""
    domains, names, keys = [], [], []
    starts: list[bytes] = []
    for pattern in matches:
        site, slash, path = pattern.partition("/")
        if pattern.startswith("*."):
            domains.append(pattern[2:].encode())
        elif not slash:
            names.append(site.strip("[]").encode())
        elif not path.endswith("*"):
            keys.append(pattern.replace("%2a", "*").encode())
        else:
            for rest in patterns.path_prefixes(slash + path[:-1]):
                (keys if rest.endswith(b" ") else starts).append(site.encode() + rest.rstrip())
    return Targets(tuple(domains), tuple(names), tuple(keys), tuple(starts))
