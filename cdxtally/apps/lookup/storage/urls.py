"""Cuts a URL into the parts that a store is ordered by.

Stores hold what these functions return, so a change to their results needs a new store version.
"""

import re
from typing import NamedTuple
from urllib.parse import quote

from cdxtally.urls import suffixes
from cdxtally.urls.hosts import is_address, normalize_host

_URL = re.compile(r"((?:[A-Za-z][A-Za-z0-9+.-]*://|//)?[^/?#]*)(.*)", re.DOTALL)
_PORT = re.compile(r":0*([0-9]+)\Z")
# One digit is enough, since a prefix may end inside an escape.
_LOWER_ESCAPE = re.compile(r"%(?:[a-f][0-9a-fA-F]?|[0-9A-F][a-f])")
_WWW = re.compile(r"\Awww[0-9]*\.")
_SHARP_S, _FINAL_SIGMA = re.compile("ß|(?i:%C3%9F)"), re.compile("ς|(?i:%CF%82)")
_DEFAULT_PORTS = {"http": "80", "https": "443", "ftp": "21"}
_RESERVED_ENDINGS = ("example", "internal", "invalid", "local", "localhost", "test")


class Origin(NamedTuple):
    """The start of a URL, normalised. Scheme and port are empty where none is needed or given."""

    scheme: str
    host: str
    port: str

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme or 'http'}://{host}{':' if self.port else ''}{self.port}"


class Domain(NamedTuple):
    """`news.bbc.co.uk` is the subdomain `news`, the label `bbc` and the suffix `co.uk`."""

    subdomain: str
    label: str
    suffix: str


class Domains:
    """Splits hosts by the suffix rules that a store was made with."""

    def __init__(self, rules: str) -> None:
        from publicsuffixlist import PublicSuffixList

        self._list = PublicSuffixList(rules, accept_encoded_idn=False)
        self._rules = [rule for rule in rules.splitlines() if rule and not rule.startswith("//")]
        self._known = {rule.rpartition(".")[2] for rule in rules.splitlines()}

    def is_ending(self, name: str) -> bool:
        """Whether it is a top-level domain, public or reserved."""
        return name in self._known or name in _RESERVED_ENDINGS

    def is_suffix(self, host: str) -> bool:
        """Whether domains are registered under it, as under `org` and `co.uk`."""
        return self.is_ending(host.rpartition(".")[2]) and not self._list.privatesuffix(host)

    def suffix_depths(self) -> dict[bytes, int]:
        """For each ending of a rule, how many labels the suffix of a name under it has.

        So a host's longest ending among these settles its suffix.
        """
        names = (rule.lstrip("!*.").split(".") for rule in self._rules)
        endings = {".".join(labels[at:]) for labels in names for at in range(len(labels))}
        return {
            ending.encode(): (self._list.publicsuffix(f"~.{ending}") or "").count(".") + 1
            for ending in endings
        }

    def split(self, host: str) -> Domain:
        if is_address(host):
            return Domain("", host, "")
        rest = without_www(host)
        if "." not in rest and rest in self._known:  # www.de is a domain of its own
            rest = host
        # A host that is itself a suffix, such as gov.uk, has its first label for a label.
        domain: str = self._list.privatesuffix(rest) or rest
        label, _, suffix = domain.partition(".")
        return Domain(host.removesuffix(domain).removesuffix("."), label, suffix)


def without_www(host: str) -> str:
    return _WWW.sub("", host)


def current_rules() -> str:
    """The ICANN part of the installed public suffix list, in punycode, one rule a line."""
    with open(suffixes.list_path(), encoding="utf-8") as file:
        icann = file.read().partition("===END ICANN DOMAINS===")[0]
    rules = [normalize_host(rule) for rule in re.findall(r"(?m)^[^\s/]+", icann)]
    title = "// From the Public Suffix List, https://publicsuffix.org/, under the MPL 2.0"
    return "".join(f"{line}\n" for line in (title, *rules))


def split_url(url: str) -> tuple[str, str]:
    """Scheme and authority, and all that follows them, both as written."""
    found = _URL.match(url)
    assert found  # every part of the pattern is optional
    return found[1], found[2]


def parse_origin(start: str) -> Origin | None:
    """The first half of `split_url`, or None if it names no host."""
    scheme, _, authority = start.rpartition("//")
    scheme = scheme.removesuffix(":").lower()
    # As in SURT keys, which follow the rules of 2003 for international names.
    if not (host := normalize_host(_SHARP_S.sub("ss", _FINAL_SIGMA.sub("σ", authority)))):
        return None
    found = _PORT.search(authority) if ":" not in host or "]:" in authority else None
    port = found[1] if found and found[1] != _DEFAULT_PORTS.get(scheme or "http") else ""
    return Origin(scheme, host, port)


def path_key(path: str) -> str:
    """Path and query in one spelling: a leading slash, only ASCII, escapes in upper case."""
    if not (path.isascii() and path.isprintable()) or " " in path:
        path = re.sub(r"[^!-~]+", lambda run: _escaped(run[0]), path)
    if "%" in path:
        path = _LOWER_ESCAPE.sub(lambda escape: escape[0].upper(), path)
    return path if path[:1] == "/" else f"/{path}"


def printable(text: str) -> str:
    """With control characters and bytes that are not UTF-8 as percent escapes."""
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]+", lambda run: _escaped(run[0]), text)


def _escaped(text: str) -> str:
    try:
        return quote(text, errors="surrogateescape")
    except UnicodeEncodeError:  # half a surrogate pair, from an escape in JSON
        return quote(text, errors="surrogatepass")
