"""The report's findings as the sections of a page."""

import os
from collections.abc import Iterator

from cdxtally.names import shown
from cdxtally.report import limits
from cdxtally.report.display.panels import PageDocument, PageSection
from cdxtally.report.display.words import readable
from cdxtally.report.findings import Findings
from cdxtally.report.sections.archive import archive_section
from cdxtally.report.sections.overlap import overlap_section
from cdxtally.report.sections.side_by_side import side_by_side_section
from cdxtally.report.sections.sources import sources_section
from cdxtally.report.sections.urls import url_section

_DOMAIN_MEANINGS = {
    "none": "a row of the summary",
    "lvl2": "the last two labels of a host name, so that news.site.example counts as site.example",
    "publicsuffixlist": "the name that an owner registers, by the Public Suffix List",
}
_ROW_MEANING = "a whole host name, so that news.site.example and site.example are two"
COMMON_TERMS = [
    (
        "Capture",
        "one stored copy of a page, an image or another file. Summaries count successful captures "
        "only: errors, redirects and revisits of unchanged files are left out, unless asked for",
    ),
    (
        "To hold",
        "to have one capture or more. Two archives that share a domain need not share its pages",
    ),
    (
        "Size",
        "that of the counted captures as stored, and so less than that of the archive's files. "
        "1 kB is 1,000 bytes. A capture whose index gave no size adds nothing. A summary does not "
        "show that where others of the same domain, year and type have a size",
    ),
]


def as_document(findings: Findings, title: str) -> PageDocument:
    return PageDocument(
        title,
        findings.coverage,
        list(_sections(findings)),
        limits.of_everything(findings),
        [("Domain", _domain_meaning(findings)), *COMMON_TERMS],
        # A page gets passed around, and the folders of whoever made it are nobody's business.
        [readable(os.path.basename(shown(each.summary.name))) for each in findings.profiles],
    )


def _domain_meaning(findings: Findings) -> str:
    rules = {profile.survey.rule or "none" for profile in findings.profiles}
    if findings.host_rule != "none" or len(rules) > 1:
        return _DOMAIN_MEANINGS[findings.host_rule]
    [rule] = rules
    return f"a row of the summary: {_ROW_MEANING if rule == 'none' else _DOMAIN_MEANINGS[rule]}"


def _sections(findings: Findings) -> Iterator[PageSection]:
    ours = findings.profiles[0]
    comparison = findings.comparison if findings.years else None
    if comparison:
        yield overlap_section(findings.profiles, comparison)
    if findings.urls and findings.urls.regions:
        yield url_section(findings.urls)
    if comparison:
        yield side_by_side_section(findings.profiles, comparison)
    if ours.years:
        yield archive_section(ours, findings.years[-1])
    if any(profile.summary.description for profile in findings.profiles):
        yield sources_section(findings.profiles)
