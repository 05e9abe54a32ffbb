"""What limits a figure, in sentences for the reader who never saw the command run."""

import time
from collections.abc import Iterator, Sequence

from cdxtally.captures.rules import FIRST_YEAR
from cdxtally.report.comparison import ArchiveComparison
from cdxtally.report.display import units, words
from cdxtally.report.findings import Findings
from cdxtally.report.profiles import Profile
from cdxtally.summary import host_rules
from cdxtally.summary.host_rules import TWO_LABELS

_MUCH_OTHER = 0.2  # of the captures


def in_brief(findings: Findings) -> list[str]:
    """Those that standard error and the text form get too."""
    profiles = findings.profiles
    return [
        *of_everything(findings),
        *shared_rows(profiles),
        *(text for profile in profiles for text in sizes(profile)),
        *(findings.urls.limits if findings.urls else ()),
    ]


def of_everything(findings: Findings) -> list[str]:
    return [*_of_host_rules(findings), *of_rows(findings)]


def of_rows(findings: Findings) -> Iterator[str]:
    """Those that hold under any host rule, and so for the search too."""
    for asked, row in findings.widened.items():
        yield (
            f"The summaries cannot tell {words.host_name(asked)} from the rest of "
            f"{words.host_name(row)}, so the figures are for all of that"
        )
    dates = [("starts", findings.scope.start), ("ends", findings.scope.end)]
    for verb, date in dates:
        if date and len(date) > 4:
            yield (
                f"The count {verb} with {date[:4]}-{date[4:6]}, "
                f"but an input that goes by years counts all of {date[:4]}"
            )
    for profile in findings.profiles:
        if not profile.years:
            yield f"{profile.label}: there are no captures to report on"
        if profile.misdated:
            captures = units.counted(profile.misdated, "capture")
            dated = f"dated before {FIRST_YEAR} or after next year"
            yield f"{profile.label}: left out: {captures} {dated}"
        if filtered := profile.filtered:
            records = units.counted(filtered, "record")
            yield f"{profile.label}: a filter kept {records} out of its summary"


def _of_host_rules(findings: Findings) -> Iterator[str]:
    surveys, rule = [profile.survey for profile in findings.profiles], findings.host_rule
    if (evidence := host_rules.mismatch(surveys)) and not host_rules.mismatch(surveys, rule):
        how = "cut to two labels" if rule == TWO_LABELS else "taken by its registrable domain"
        yield (
            f"The summaries follow different host rules: {evidence}. "
            f"To compare them, every row is {how} (--aggregatehosts {rule})"
        )
    yield from host_rules.disagreements(surveys, rule)


def shared_rows(profiles: Sequence[Profile]) -> list[str]:
    if not (rows := sorted({row for profile in profiles for row in profile.lumped})):
        return []
    return [
        f"Many sites share {'endings' if rows[1:] else 'an ending'} such as "
        f"{words.listed(map(words.host_name, rows[:3]))}, but each such ending counts as one "
        "domain here (--aggregatehosts publicsuffixlist keeps them apart, if the summaries were "
        "made with it or with --fullhost)"
    ]


def sizes(profile: Profile) -> list[str]:
    amount = profile.amount()
    if amount.captures and not amount.size:
        return [f"{profile.label}: its index gave no sizes"]
    if profile.has_all_sizes:
        return []
    if profile.hidden_unsized:
        unsized = units.counted(profile.described_unsized, "capture")
        return [f"{profile.label}: its index gave no size for {unsized}, so bytes may be too low"]
    years = [year for year in profile.years if profile.amount(year=year).unsized]
    return [
        f"{profile.label}: its index gave no size for at least "
        f"{units.counted(amount.unsized, 'capture')} "
        f"({units.percent(amount.unsized / amount.captures)}), in {words.year_runs(years)}. "
        "They add nothing to the bytes"
    ]


def means(profile: Profile) -> list[str]:
    notes = []
    if profile.hidden_unsized:
        notes.append("Some captures of unknown size cannot be set apart, so means may be too low")
    elif unsized := profile.amount().unsized:
        notes.append(f"The means leave out {units.counted(unsized, 'capture')} of unknown size")
    if profile.has_revisits:
        notes.append("A revisit counts with the size of its own short record, not of the file")
    return notes


def types(profile: Profile) -> list[str]:
    total, description = profile.total, profile.summary.description
    if profile.has_revisits:
        return [
            f"{profile.label} counts revisits, which an index gives no type. They are mostly "
            "pages, images and so on, so the shares of those are too low"
        ]
    if total["n_other"] <= _MUCH_OTHER * total["n_total"]:
        return []
    start = f"{profile.label}: {units.percent(total['n_other'] / total['n_total'])} of captures"
    if description and description.include is not None:
        return [f"{start} have a rarer type, or none in the index"]
    return [
        f"{start} have a rarer type, or none in the index. If the summary includes revisits, "
        "they are among these, whatever they are a revisit of"
    ]


def schemes(profile: Profile) -> list[str]:
    total = profile.total
    if (rest := total["n_total"] - total["n_http"] - total["n_https"]) > 0:
        return [f"Left out: {units.counted(rest, 'capture')} with another scheme, or none"]
    return []


def ended(profiles: Sequence[Profile], last_year: int) -> list[str]:
    """Of the archives that stop before the report does."""
    early = [f"{p.label} ({p.years[-1]})" for p in profiles if p.years and p.years[-1] < last_year]
    start = f"The report runs to {last_year}, but the captures end sooner in"
    return [f"{start} {words.listed(early, most=3)}"] if early else []


def open_year(years: Sequence[int]) -> list[str]:
    if years[-1] < time.gmtime().tm_year:
        return []
    return [f"{years[-1]} was not over when this report was made"]


def gaps(ours: str, comparison: ArchiveComparison) -> Iterator[str]:
    if comparison.doubtful:
        yield (
            f"Counted as missing but not listed: {units.counted(comparison.doubtful, 'domain')} "
            f"that {ours} may hold inside a shared row, or that had no name"
        )
    if len(comparison.top_gaps) < comparison.missing - comparison.doubtful:
        yield f"The CSV has only the first {len(comparison.top_gaps):,} of {comparison.missing:,}"
