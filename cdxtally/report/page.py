"""The report as one HTML page, with no script and nothing to fetch."""

import os
from collections.abc import Iterator

import jinja2

from cdxtally import __version__
from cdxtally.compare.tables import Value
from cdxtally.messages import printable
from cdxtally.names import shown
from cdxtally.report import charts
from cdxtally.report.archive_panels import archive_section
from cdxtally.report.comparison_panels import overlap_section
from cdxtally.report.findings import Findings
from cdxtally.report.panels import Section
from cdxtally.report.side_by_side_panels import side_by_side_section
from cdxtally.report.url_panels import url_section

_DOMAIN_MEANINGS = {
    "none": "a row of the summary: the last two labels of a host name, unless the summary was "
    "made with another rule",
    "lvl2": "the last two labels of a host name, so that news.site.example counts as site.example",
    "publicsuffixlist": "the name that an owner registers, by the Public Suffix List",
}


def render(findings: Findings, title: str) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(cell=_cell, with_own_ids=charts.with_own_ids)
    with charts.house_style():
        sections = list(_sections(findings))
    return templates.get_template("page.html").render(
        title=title,
        findings=findings,
        sections=sections,
        domain_meaning=_DOMAIN_MEANINGS[findings.host_rule],
        # A page gets passed around, and the folders of whoever made it are nobody's business.
        files=[os.path.basename(shown(each.archive.name)) for each in findings.profiles],
        version=__version__,
    )


def _sections(findings: Findings) -> Iterator[Section]:
    ours = findings.profiles[0]
    comparison = findings.comparison if findings.years else None
    if comparison:
        yield overlap_section(findings.labels, comparison)
    if findings.urls and findings.urls.regions:
        yield url_section(findings.urls)
    if comparison:
        yield side_by_side_section(findings.profiles, comparison)
    if ours.years:
        yield archive_section(ours, f"Inside {ours.label}")


def _cell(value: Value, column: str) -> str:
    if value is None:
        return "–"
    if isinstance(value, str) or column.endswith("year"):
        return printable(str(value))
    return f"{value:,}"
