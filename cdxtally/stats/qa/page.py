"""The result of a check as a page to look at."""

from collections.abc import Sequence

from cdxtally.report.display import charts, sheets, units
from cdxtally.report.display.charts import RankedBars, Scale, Series
from cdxtally.report.display.panels import Headline, PageDocument, PageSection, Panel
from cdxtally.report.display.sheets import Heading, Sheet
from cdxtally.stats.qa.checking import Alert, Checked
from cdxtally.stats.qa.findings import FINDINGS
from cdxtally.stats.qa.forms import in_brief, sheet_of

_MOST_ROWS, _SHOWN_ROWS = 2000, 50  # for each finding
# A title, what it means, and what to do.
_WORDS = {
    "blocked": (
        "Blocked",
        "mostly refused the crawler, or robots.txt shut it out",
        "Crawl more slowly, or ask the site's owner to let the crawler in.",
    ),
    "failing": (
        "Failing",
        "mostly answered with errors, or could not be reached",
        "Try the example in a browser, and crawl again if it works.",
    ),
    "moved": ("Moved", "mostly redirected", "See that the new address is among the seeds."),
    "lost": (
        "Lost",
        "had pages in the old crawl, and none in this one",
        "See whether the host is still among the seeds and in scope.",
    ),
    "same_page": (
        "Same page",
        "gave one page for most URLs",
        "Replay the example. It may be a CAPTCHA, a parked domain or an error page.",
    ),
    "trap": (
        "Traps",
        "led the crawler through very many URLs of one shape",
        "Look at the example, and exclude the pattern if it matches nothing of value.",
    ),
    "shrunk": (
        "Shrunk",
        "gave under half as many URLs as in the old crawl",
        "Look for a quota, a time limit or a redesign.",
    ),
}
_TERMS = [
    ("URLs", "distinct addresses that were captured with success or revisited, but for robots.txt"),
    ("Lost", "URLs that the old crawl holds and this one does not"),
    ("Order", "the hosts with the most URLs lost or in trouble come first"),
]


def as_document(checked: Checked, sources: Sequence[str], warnings: Sequence[str]) -> PageDocument:
    """`sources` names the crawl, and then any old one."""
    rows: dict[str, list[Alert]] = {name: [] for name in FINDINGS if checked.findings[name]}
    lost = 0
    for alert in checked.alerts():
        lost += alert.lost_urls or 0
        if len(rows[alert.finding]) < _MOST_ROWS:
            rows[alert.finding].append(alert)
    total = checked.findings.total()
    headlines = [
        Headline(units.count(checked.hosts), f"host{'s' * (checked.hosts != 1)} checked"),
        Headline(units.count(total), f"need{'s' * (total == 1)} a look"),
    ]
    if checked.has_old and total:
        headlines.append(Headline(units.count(lost), "URLs lost on these"))
    panels = [_overview(checked), *(_hosts(checked, *each) for each in rows.items())]
    limits = [] if checked.has_old else ["With no old crawl, lost and shrunk hosts cannot be found"]
    section = PageSection("check", "Findings", panels, headlines, limits)
    return PageDocument(
        "Crawl check", " against ".join(sources), [section], warnings, _TERMS, sources
    )


def _overview(checked: Checked) -> Panel:
    names = [name for name in FINDINGS if checked.has_old or name not in ("lost", "shrunk")]
    counts = {_WORDS[name][0]: checked.findings[name] for name in names}
    bars = RankedBars(list(counts), [Series("", list(counts.values()), charts.RED)], Scale("Hosts"))
    return Panel(
        "findings",
        "Hosts by finding",
        f"{in_brief(checked).partition(':')[0]}.",
        "A host has one finding at most: the first of these that fits.",
        Sheet(
            [Heading("Finding", "finding", sheets.TEXT), Heading("Hosts", "hosts")],
            list(counts.items()),
        ),
        bars if checked.findings else None,
        is_wide=True,
    )


def _hosts(checked: Checked, name: str, alerts: list[Alert]) -> Panel:
    (title, meaning, advice), count = _WORDS[name], checked.findings[name]
    columns, rows, _ = sheet_of(alerts, checked.has_old)
    columns = [each._replace(title=None) if each.key == "finding" else each for each in columns]
    limits = [f"The CSV has the worst {len(alerts):,}; --format csv gives all"] * (
        count > len(alerts)
    )
    finding = f"{units.counted(count, 'host')} {meaning}."
    sheet = Sheet(columns, rows, _SHOWN_ROWS)
    return Panel(name.replace("_", "-"), title, finding, advice, sheet, None, limits, is_wide=True)
