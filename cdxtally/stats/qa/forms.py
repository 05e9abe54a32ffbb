"""The result of a check as a table, CSV, JSON or seeds."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice

from cdxtally import messages
from cdxtally.io.outputs import csv_row
from cdxtally.native.texts import render
from cdxtally.report.display import sheets
from cdxtally.report.display.sheets import Heading, Sheet
from cdxtally.stats.lines import PAGE_ROWS
from cdxtally.stats.qa.checking import Alert, Checked
from cdxtally.stats.qa.findings import BEFORE_PATTERN, FINDINGS


def sheet_of(alerts: Sequence[Alert], has_old: bool) -> Sheet:
    columns = [
        Heading("Host", "host", sheets.HOST),
        Heading("Finding", "finding", sheets.TEXT),
        Heading("URLs", "urls"),
        Heading("Before" if has_old else None, "old_urls"),
        Heading("Lost" if has_old else None, "lost_urls"),
        Heading("Evidence", "evidence", sheets.TEXT),
        Heading("Example", "example_url", sheets.TEXT),
    ]
    return Sheet(columns, alerts)


def in_brief(checked: Checked) -> str:
    total, hosts = checked.findings.total(), messages.some(checked.hosts, "host")
    if not total:
        return f"{hosts} checked, and none needs a look"
    each = (f"{name} {checked.findings[name]:,}" for name in FINDINGS if checked.findings[name])
    return f"{total:,} of {hosts} need{'s' * (total == 1)} a look: {', '.join(each)}"


def as_table(checked: Checked) -> Iterator[bytes]:
    """Nothing at all for a healthy crawl, so that cron sends no mail."""
    alerts, gap = checked.alerts(), ""
    while page := list(islice(alerts, PAGE_ROWS)):
        # A pattern would widen every row, and is easier to copy from a line of its own.
        parts = [alert.evidence.partition(BEFORE_PATTERN) for alert in page]
        rows = [alert._replace(evidence=each[0]) for alert, each in zip(page, parts, strict=True)]
        text = gap + sheet_of(rows, checked.has_old).as_text()
        if patterns := [f"{messages.printable(each[2])}\n" for each in parts if each[2]]:
            text += "\nPatterns to exclude the traps:\n" + "".join(patterns)
        yield text.encode()
        gap = "\n"


def as_csv(checked: Checked) -> Iterator[bytes]:
    yield csv_row(Alert._fields).encode()
    yield from (csv_row(alert).encode() for alert in checked.alerts())


def as_json(checked: Checked) -> Iterator[bytes]:
    """An array with an object for each row, which has the CSV's columns."""
    yield b"["
    for number, alert in enumerate(checked.alerts()):
        yield b"," * bool(number) + b"\n" + json.dumps(alert._asdict()).encode()
    yield b"\n]\n"


def as_seeds(checked: Checked) -> Iterator[bytes]:
    return (render([urls, b"\n"]) for urls in checked.seeds())
