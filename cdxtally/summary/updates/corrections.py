"""Finds lines that may have counted otherwise when a ledger of version 1 took them.

Such a ledger has no checksum of a batch's counts. The rules that have been corrected since are
few, so a batch with no line that they touch counts as it did. In doubt, a line is reported.
"""

import re
from collections.abc import Iterator
from itertools import chain

from cdxtally.captures import rules
from cdxtally.captures.capture import MISSING, Record
from cdxtally.captures.containers import Input, Opening, Section, open_sections
from cdxtally.captures.formats.columns import REPAIRABLE, Layout
from cdxtally.captures.formats.parser import Incomplete, LineParser, Malformed
from cdxtally.captures.formats.repair import repair
from cdxtally.io import lines
from cdxtally.summary.tally import Options
from cdxtally.urls import hosts, suffixes

_PLAIN_SURT = re.compile(r"[a-z][a-z0-9-]*+(?:,[a-z0-9_-]++)++\)")
_JSON = re.compile(r'(?:^|\s)\{\s*"')
_ZONED_TIME = re.compile(r"(?:^\S+ |\"timestamp\": ?\")\d{4}-\d\d-\d\d[T ][\d:.]+ ?[-+]\d\d")


def find_doubt(source: Input, opening: Opening, options: Options, suffix_list: str) -> str | None:
    """The place and the reason, if there is such a line."""
    for section in open_sections(source, opening):
        if options.host_rule == "publicsuffixlist" and suffix_list != suffixes.list_version():
            return f"{section.place}: the public suffix list has changed"
        for number, reason in _doubts(section, opening, options.include):
            return f"{section.place}:{number}: the rule for {reason} has been corrected"
    return None


def _doubts(
    section: Section, opening: Opening, include: frozenset[str]
) -> Iterator[tuple[int, str]]:
    parser = LineParser(None, opening.layout)
    texts = chain.from_iterable(map(lines.split_lines, lines.line_blocks(section.chunks)))
    for number, text in enumerate(texts, 1):
        line = text.decode(errors="surrogateescape").rstrip("\r").lstrip("\ufeff")
        try:
            if not (now := parser.parse(line, number)):
                continue
        except (Malformed, Incomplete):
            now = None
        if section.table or _JSON.search(line):
            is_unix_time = now and now.timestamp not in line and _month_in_iso(now) not in line
            then = None if is_unix_time else now
        else:
            then = _read_as_then(line, parser)
        if now and _ZONED_TIME.search(line):
            yield number, "a time with a zone"
        elif now and re.search("[\"']", now.mime):
            yield number, "a type in quotes"
        elif now != then and _counted(now, include) != _counted(then, include):
            yield number, "reading this line"
        elif now and (reason := _corrected_rule(now)) and _counted(now, include):
            yield number, reason


def _month_in_iso(record: Record) -> str:
    return f"{record.timestamp[:4]}-{record.timestamp[4:6]}"


def _read_as_then(line: str, parser: LineParser) -> Record | None:
    """A legend had the last word on lines of its width, and fewer layouts were known."""
    legend = parser.legend
    declared = [legend] if legend and legend.usable else []
    if declared and len(fields := line.split(declared[0].delimiter)) == len(declared[0].letters):
        return declared[0].record(fields)
    known: tuple[Layout, ...] = parser.layouts if parser.forced else REPAIRABLE
    fields = line.split(" ")
    is_cut_short = legend and len(fields) == 7 and fields[-1] == "-"
    for layout in () if is_cut_short else known:
        if len(layout.letters) == len(fields) and layout.fits(line):
            return layout.record(fields)
    return repair(line, declared if legend else known)


def _counted(record: Record | None, include: frozenset[str]) -> tuple[object, ...] | None:
    """What a summary takes from it, if it counts."""
    if not record or record.timestamp[:6] not in rules.valid_months():
        return None
    kind = rules.Kind(rules.capture_scheme(record), record.mime, record.status)
    if rules.verdict(kind, include) != rules.COUNTED:
        return None
    return hosts.capture_host(record.key, record.url), record.timestamp[:6], kind, record.length


def _corrected_rule(record: Record) -> str | None:
    if re.fullmatch("-(?!1$)[0-9]+", record.status or ""):
        return "a negative status"
    if _PLAIN_SURT.match(record.key):
        return None
    host = hosts.capture_host(record.key, record.url)
    return f"the host {host}" if host and not _is_plain(host, record.key, record.url) else None


def _is_plain(host: str, key: str, url: str) -> bool:
    """Whether the host stands in the line as it is counted, and key and URL do not disagree."""
    if re.fullmatch(r"www[0-9]*\.[^.]+", host):
        return False
    start = key.partition("/")[0]
    if hosts.key_host(key):
        return start.isascii() and "%" not in start
    is_spelt_out = re.match(
        rf"(?i)<?[a-z]+:(//)?(www[0-9]*\.)?\[?{re.escape(host)}\]?([:/?#>]|$)", url
    )
    key_agrees = key in MISSING or key == url or re.match(rf"{re.escape(host)}[:)]", start)
    return bool(is_spelt_out and (key_agrees or hosts.is_address(host) or hosts.url_scheme(key)))
