"""What is wanted from an index, and which files can hold it."""

import re
from typing import NamedTuple

from cdxtally.urls.hosts import is_under

SUBSETS = ("warc", "crawldiagnostics", "robotstxt", "all")
SUCCESSES, EVERYTHING = SUBSETS[0], SUBSETS[-1]


class Selection(NamedTuple):
    wants_urls: bool  # or else hosts
    subset: str = SUCCESSES
    tlds: tuple[str, ...] = ()  # normalised; none means all
    limit_rows: int | None = None
    include: frozenset[str] = frozenset()
    strict: bool = False

    def has_tld(self, host: str) -> bool:
        return not self.tlds or is_under(host, self.tlds)

    def may_be_in(self, name: str) -> bool:
        return self.subset == EVERYTHING or subset_of(name) in (None, self.subset)


def subset_of(name: str) -> str | None:
    """Common Crawl's Parquet files carry their subset in the path, and not in a column."""
    found = re.findall(r"(?:^|/)subset(?:=|%3[dD])(\w+)(?=/)", name)
    return found[-1] if found else None


def on_one_line(url: str) -> str:
    return url.replace("\n", "%0A").replace("\r", "%0D")
