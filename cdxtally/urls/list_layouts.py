"""Finds where the hosts stand in a list or table, and whether their labels are reversed."""

import csv
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from cdxtally.urls import hosts, suffixes

_SEPARATORS = "\t;,|"
_HEADER_LINES = 20
_PLAIN = re.compile(r"(?:[a-z0-9-]++\.)++[a-z]{2,}+")
_HOST = re.compile(r"(?:[a-z0-9_-]++\.)++[a-z][a-z0-9-]++")  # no TLD is one letter, as in `S.A.`
_SURT = re.compile(r"\+?(?:[a-z]+://\(|\(|(?=[\w-]+,[\w,:-]+\)))([\w-]+,[\w,-]*)", re.IGNORECASE)
_DOTTED = re.compile(r"[\w-]++(?:\.[\w-]++)++")
_WORD_GAP = re.compile(r'[\s,;|"]+')
_REVERSED_TITLE = re.compile(
    r"(?:url.)?(?:host|domain)(?:.?name)?.rev(?:ersed)?|rev(?:ersed)?.(?:host|domain)"
)
_TITLES = (  # the surest first
    re.compile(
        r"(?:nom de )?dom(?:aine?|ein|inio|ínio|[eé]na|[äæ]ne?)[ _-]?(?:name|naam|namn|url)?s?"
    ),
    re.compile(r"(?:host|url|seed|(?:web)?se?ite|fqdn)[ _-]?(?:name|url)?s?"),
    _REVERSED_TITLE,
)
_OTHERS_TITLE = re.compile(
    r"server|serveur|\bd?ns\d*\b|\bmx\b|regist(?:rar|rant)|provider|hoster|mail"
)
_NAME_SERVER = re.compile(r"(?:[a-z]\.)?(?:d?ns|mx)[\d-]*\.[^.]+\.")
_COMMON_TLDS = frozenset({"com", "net", "org", "edu", "gov", "info"})
_PRIVATE_TLDS = frozenset({"test", "example", "invalid", "local", "localhost", "internal", "lan"})


class ListLayout(NamedTuple):
    separator: str | None = None  # None: each line is searched for its host
    column: int = 0
    is_reversed: bool = False  # `lu.bnl`, as in Common Crawl's web graphs

    def host_in(self, line: str) -> str | None:
        if self.separator:
            cells = split_cells(line, self.separator)
            if len(cells) > 1:  # other columns may name a holder, a registrar or a name server
                line = cells[self.column] if self.column < len(cells) else ""
        return _best_host(line, self.is_reversed)


def find_layout(sample: Sequence[str], comments: Sequence[str] = ()) -> ListLayout:
    """From the first lines. A header may be among the comments above them."""
    for line in [*sample[:_HEADER_LINES], *comments[-_HEADER_LINES:]]:
        if titled := titled_column(line):
            layout = titled._replace(is_reversed=titled.is_reversed or _is_reversed(sample, titled))
            if any(map(layout.host_in, sample)):
                return layout
    layout = _likeliest_column(sample)
    return layout._replace(is_reversed=_is_reversed(sample, layout))


def titled_column(line: str) -> ListLayout | None:
    """If the line is a header that names a column of hosts."""
    separator = max(_SEPARATORS, key=line.count)
    titles = [cell.strip("# \t").lower() for cell in split_cells(line, separator)]
    if any(map(_PLAIN.fullmatch, titles)):
        return None  # a row in which another cell reads "seed" or "domain"
    for pattern in _TITLES:
        for at, title in enumerate(titles):
            if pattern.fullmatch(title):
                return ListLayout(separator, at, pattern is _REVERSED_TITLE)
    return None


def split_cells(line: str, separator: str) -> list[str]:
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            pass
    return line.split(separator)


def _likeliest_column(sample: Sequence[str]) -> ListLayout:
    """The one with the most different sites, since holders, registrars and servers repeat."""
    best, layout = 0.0, ListLayout()
    for separator in _SEPARATORS:
        rows = [cells for line in sample if len(cells := split_cells(line, separator)) > 1]
        if 2 * len(rows) <= len(sample) or any(_SURT.match(line.strip('"')) for line in sample):
            continue
        for at in range(min(200, max(map(len, rows)))):
            cells = [row[at].strip() for row in rows if at < len(row)]
            score = sum(map(_likeness, set(cells)))
            if "." not in cells[0] and _OTHERS_TITLE.search(cells[0].lower()):
                score /= 100
            if score > best * 1.2:  # on near ties the leftmost, where sites mostly stand
                best, layout = score, ListLayout(separator, at)
    return layout


def _likeness(cell: str) -> float:
    """How much a cell looks like a site's name and nothing else, from 0 to 1."""
    if not (host := _best_host(cell) or _best_host(cell, is_reversed=True)):
        return 0
    if hosts.is_address(host) or _NAME_SERVER.match(host) or " " in cell:
        return 0.1
    labels = host.split(".")
    if not (_tld_weight(labels[0]) or _tld_weight(labels[-1])):
        return 0.3
    return 0.7 if cell[0].isupper() and not cell.isupper() else 1  # `Booking.com` is a holder


def _is_reversed(sample: Sequence[str], layout: ListLayout) -> bool:
    """Whether nearly all names start with a TLD, and look more so than they end with one."""
    texts: Iterable[str] = sample
    if separator := layout.separator:
        rows = (split_cells(line, separator) for line in sample)
        texts = (row[layout.column] for row in rows if layout.column < len(row))
    words = (word for text in texts for word in _WORD_GAP.split(text.lower()))
    names = [word.split(".") for word in words if _DOTTED.fullmatch(word) and not word[0].isdigit()]
    first, last = ([_tld_weight(name[at]) for name in names] for at in (0, -1))
    return 10 * first.count(0) <= len(names) and sum(first) > sum(last)


@lru_cache(maxsize=4096)
def _tld_weight(label: str) -> int:
    """0 for no TLD, 1 for one that is also a word, such as `shop`, and 2 for the rest."""
    if label in _PRIVATE_TLDS:
        return 1 if label == "example" else 2
    if not suffixes.registrable_domain(f"a.a.{label}"):
        return 0
    return 2 if len(label) == 2 or label in _COMMON_TLDS or label.startswith("xn--") else 1


def hosts_in(text: str, is_reversed: bool = False) -> list[str | None]:
    """For each word, the host that it names."""
    words = filter(None, _WORD_GAP.split(text))
    return [_as_host(".".join(word.split(".")[::-1]) if is_reversed else word) for word in words]


def _best_host(text: str, is_reversed: bool = False) -> str | None:
    if _PLAIN.fullmatch(text) and not is_reversed:
        return text
    if surt := _SURT.match(text.strip('" ')):
        return _as_host(".".join(surt[1].split(",")[::-1]))
    found = list(filter(None, hosts_in(text, is_reversed)))

    def is_likely(host: str) -> bool:
        """Not an abbreviation such as `Dr.med.`, and not a file's name."""
        weight = _tld_weight(host.rpartition(".")[2])
        return weight > 1 or (weight == 1 and (host in text or host.upper() in text))

    return max(found, key=is_likely) if len(found) > 1 else next(iter(found), None)


def _as_host(word: str) -> str | None:
    word = word.strip("'<>()").lstrip("*.")
    if "@" in word and "/" not in word:  # an e-mail address
        return None
    host = hosts.url_host(word.removeprefix("//").replace("://*.", "://", 1))
    if host and hosts.is_address(host):  # a rank or a date is no address, though a URL may say so
        return host if ":" in word or host in word else None
    return host if host and _HOST.fullmatch(host) else None
