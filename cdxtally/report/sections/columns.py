"""Columns that several of the report's tables have."""

from collections.abc import Sequence

from cdxtally.report.display import sheets, words
from cdxtally.report.display.sheets import Heading

YEAR = Heading("Year", "year", sheets.YEAR)
ARCHIVE = Heading("Archive", "archive", sheets.TEXT)
DOMAIN = Heading("Domain", "domain", sheets.HOST)
DOMAINS = Heading("Domains", "domains")
CAPTURES = Heading("Captures", "captures")
SIZE = Heading("Size", "bytes", sheets.SIZE)


def in_letters(hosts: Sequence[str]) -> Heading:
    """For the CSV, whose first column keeps the codes, if any of these names is international."""
    is_needed = any(words.in_letters(host) != host for host in hosts)
    return Heading(None, "in_letters" if is_needed else None)


def unsized(is_needed: bool) -> Heading:
    return Heading("Captures of unknown size", "size_unknown") if is_needed else Heading(None)
