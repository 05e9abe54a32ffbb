"""Columns that several of the report's tables have."""

from collections.abc import Sequence

from cdxtally.report.display import sheets, words
from cdxtally.report.display.sheets import Column

YEAR = Column("Year", "year", sheets.YEAR)
ARCHIVE = Column("Archive", "archive", sheets.TEXT)
DOMAIN = Column("Domain", "domain", sheets.HOST)
DOMAINS = Column("Domains", "domains")
CAPTURES = Column("Captures", "captures")
SIZE = Column("Size", "bytes", sheets.SIZE)


def in_letters(hosts: Sequence[str]) -> Column:
    """For the CSV, whose first column keeps the codes, if any of these names is international."""
    is_needed = any(words.in_letters(host) != host for host in hosts)
    return Column(None, "in_letters" if is_needed else None)


def unsized(is_needed: bool) -> Column:
    return Column("Captures of unknown size", "size_unknown") if is_needed else Column(None)
