"""What the page shows of how the summaries were made."""

from collections.abc import Sequence

from cdxtally.report.display import sheets, units, words
from cdxtally.report.display.panels import PageSection, Panel
from cdxtally.report.display.sheets import Entry, Heading, Sheet, Worded
from cdxtally.report.profiles import Profile
from cdxtally.report.sections import columns

_ROWS = {"none": "Whole hosts", "publicsuffixlist": "Registrable domains", "lvl2": "Two labels"}
_INCLUDED = {
    "revisit": "revisits",
    "no_status": "records with no status",
    "non_web": "non-web records",
}
_HEADER = [
    columns.ARCHIVE,
    Heading("Described as", "name", sheets.TEXT),
    Heading("Rows", "host_rule", sheets.TEXT),
    Heading("Counts", "include", sheets.TEXT),
    Heading("Covers", "periods"),
    Heading("Index lines", "read"),
    Heading("Counted", "counted"),
    Heading("Left out", "left_out"),
    Heading("Rejected", "rejected"),
    Heading("Size unknown", "size_unknown"),
]


def sources_section(profiles: Sequence[Profile]) -> PageSection:
    described = sum(profile.summary.description is not None for profile in profiles)
    header = list(_HEADER)
    if all(p.label == p.summary.description.name for p in profiles if p.summary.description):
        header[1] = header[1]._replace(title=None)
    panel = Panel(
        "summaries",
        "How the summaries were made",
        f"A description came with {described} of the {len(profiles)} summaries."
        if described < len(profiles)
        else "This is what was written down when they were made.",
        "Left out: redirects, errors and other records that are no successful capture. Rejected: "
        "lines that could not be read. These figures are for each whole summary.",
        Sheet(header, list(map(_row, profiles))),
        is_wide=True,
    )
    return PageSection("sources", "Sources", [panel])


def _row(profile: Profile) -> list[Entry]:
    about, rule = profile.summary.description, profile.survey.rule
    is_told = about is not None and about.host_rule is not None
    rows = Worded(rule, _ROWS[rule] + ("" if is_told else ", by their look")) if rule else None
    if about is None:
        return [profile.label, None, rows, *[None] * (len(_HEADER) - 3)]
    counts = None
    if about.include is not None:
        kinds = ["Successful captures", *(_INCLUDED.get(kind, kind) for kind in about.include)]
        counts = Worded(",".join(about.include), words.readable(words.listed(kinds)))
    ends = dict.fromkeys(filter(None, [about.first_period, about.last_period]))
    span = " to ".join(f"{end[:4]}-{end[4:]}".rstrip("-") for end in ends)
    covers = Worded(span, words.readable(span) or units.span([]))
    numbers = [profile.accounted(column.key or "") for column in _HEADER[5:]]
    return [profile.label, about.name, rows, counts, covers, *numbers]
