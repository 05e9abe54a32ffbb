"""What the commands of cdx-corpus are told, as typed records."""

from fractions import Fraction
from typing import NamedTuple

from cdxtally.execution.budget import DEFAULT_MEMORY

OCCURRENCES, URLS, DOMAINS = MEASURES = ("occurrences", "urls", "domains")
URL_PARTS = ("subdomain", "domain", "path", "query", "fragment")
DEFAULT_PARTS = frozenset(["domain", "path", "query"])


class Job(NamedTuple):
    """Where a command writes, and what it may use."""

    verb: str
    output: str | None = None
    stats: str | None = None
    strict: bool = False
    jobs: int = 1
    memory: int = DEFAULT_MEMORY
    tmp_dir: str | None = None
    resume: bool = False
    keep_temp: bool = False


class ListInput(NamedTuple):
    """A list of hosts or URLs, and how its chunks are worked on."""

    name: str
    rejects: str | None = None
    scheduler: str | None = None
    total_lines: int | None = None


class Counting(NamedTuple):
    """What is counted of a URL, apart from the vocabulary."""

    rank_by: str = OCCURRENCES
    parts: frozenset[str] = DEFAULT_PARTS
    show_words: bool = False
    sample_rate: int = 1


class TermsTable(NamedTuple):
    """How much of the result is written."""

    share: Fraction
    max_domains: int


class TermsTuning(NamedTuple):
    flush_threshold: int | None
    batch_size: int
    ranking_jobs: int
