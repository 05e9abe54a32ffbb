"""What the page shows about one archive."""

import time
from collections.abc import Iterable, Sequence

from cdxtally.compare.tables import Table
from cdxtally.report import charts, units
from cdxtally.report.charts import Scale, Series
from cdxtally.report.panels import Headline, Panel, Section, rounded
from cdxtally.report.profiles import NO_TLD, Profile
from mime_counter import CATEGORIES, MimeCounter

# Ten colours in one bar cannot be told apart.
_MEDIA_GROUPS = (
    ("Web pages", ("html",), charts.BLUE),
    ("Images", ("image",), charts.ORANGE),
    ("PDF", ("pdf",), charts.GREEN),
    ("Video, audio", ("video", "audio"), charts.PINK),
    ("Code, fonts", ("js", "css", "json", "font"), charts.SKY),
    ("Other", ("other",), charts.GREY),
)


def archive_section(profile: Profile, title: str) -> Section:
    total = profile.total
    has_sizes = total["s_total"] > 0
    has_media = any(total[f"n_{name}"] for name in CATEGORIES)
    wanted = [
        (_captures, True),
        (_bytes, has_sizes),
        (_media_mix, has_media),
        (_media_by_year, has_media),
        (_mean_sizes, has_sizes and has_media),
        (_mean_size_by_year, has_sizes),
        (_https, units.https(total) is not None),
        (_turnover, True),
        (_top_domains, True),
        (_top_tlds, True),
    ]
    panels = [draw(profile) for draw, has_data in wanted if has_data]
    return Section("archive", title, panels, _headlines(profile))


def media_groups(counters: Sequence[MimeCounter]) -> list[Series]:
    """For each broad kind of media, its share of each counter's captures."""

    def share(counter: MimeCounter, names: Iterable[str]) -> float | None:
        return units.ratio(sum(counter[f"n_{name}"] for name in names), counter["n_total"])

    return [
        Series(title, [share(counter, names) for counter in counters], colour)
        for title, names, colour in _MEDIA_GROUPS
    ]


def media_table(first: str, rows: Iterable[tuple[str | int, MimeCounter]]) -> Table:
    keys = [f"n_{name}" for name in (*CATEGORIES, "total")]
    return Table(
        [first, *keys], [[name, *(counter[key] for key in keys)] for name, counter in rows]
    )


def _headlines(profile: Profile) -> list[Headline]:
    total, last = profile.total, profile.years[-1]
    return [
        Headline(units.count(total["n_total"]), "captures"),
        Headline(units.size(total["s_total"]) if total["s_total"] else "n/a", "stored"),
        Headline(units.count(profile.domains), "domains"),
        Headline(units.span(profile.years), "years of capture"),
        Headline(units.percent(units.https(profile.counters[last])), f"over HTTPS in {last}"),
    ]


def _by_year(profile: Profile, key: str) -> dict[int, int]:
    return {year: counter[key] for year, counter in profile.counters.items()}


def _captures(profile: Profile) -> Panel:
    counts = _by_year(profile, "n_total")
    peak = max(counts, key=counts.__getitem__)
    return Panel(
        "captures-per-year",
        "Captures per year",
        f"The busiest year was {peak}, with {units.counted(counts[peak], 'capture')}.",
        "Each bar counts the files captured in that year. A page captured twice counts twice.",
        Table(["year", "captures"], list(counts.items())),
        charts.year_bars(profile.years, [Series("", list(counts.values()))], Scale("Captures")),
    )


def _bytes(profile: Profile) -> Panel:
    sizes = _by_year(profile, "s_total")
    peak = max(sizes, key=sizes.__getitem__)
    bars = [Series("", list(sizes.values()), charts.ORANGE)]
    return Panel(
        "bytes-per-year",
        "Bytes per year",
        f"The archive grew most in {peak}, by {units.size(sizes[peak])}.",
        "Each bar is the space that the year's captures take as stored, usually compressed.",
        Table(["year", "bytes"], list(sizes.items())),
        charts.year_bars(profile.years, bars, Scale("Stored", "size")),
    )


def _media_mix(profile: Profile) -> Panel:
    total = profile.total
    names = [name for name in CATEGORIES if total[f"n_{name}"]]
    names.sort(key=lambda name: -total[f"n_{name}"])
    captures = [total[f"n_{name}"] / total["n_total"] for name in names]
    sizes = [units.ratio(total[f"s_{name}"], total["s_total"]) for name in names]
    bars = [Series("Captures", captures), Series("Bytes", sizes, charts.ORANGE)]
    finding = f"{units.MEDIA[names[0]]}: {units.percent(captures[0])} of captures."
    if total["s_total"]:
        largest = max(names, key=lambda name: total[f"s_{name}"])
        share = units.percent(sizes[names.index(largest)])
        finding += f" {units.MEDIA[largest]}: {share} of bytes."
    return Panel(
        "media-mix",
        "Media mix",
        finding,
        "Where the bar for bytes is the longer one, that type takes more than its share of space.",
        Table(
            ["category", "captures", "bytes"],
            [[name, total[f"n_{name}"], total[f"s_{name}"]] for name in names],
        ),
        charts.ranked_bars(
            [units.MEDIA[name] for name in names],
            bars if total["s_total"] else bars[:1],
            "Share of the archive",
            units.percent,
        ),
    )


def _media_by_year(profile: Profile) -> Panel:
    groups = media_groups(list(profile.counters.values()))
    scale = Scale("Share of captures", "share")
    types = sum(profile.total[f"n_{name}"] > 0 for name in CATEGORIES)
    inches = charts.HALF, max(3.0, charts.ranked_height(types, 2))  # as the chart beside it
    return Panel(
        "media-per-year",
        "Media mix per year",
        f"Web pages made up {units.trend(profile.years, groups[0].values)}.",
        "Each bar splits one year's captures by type. Code is JavaScript, JSON and style sheets.",
        media_table("year", profile.counters.items()),
        charts.year_bars(profile.years, groups, scale, inches=inches),
    )


def _mean_sizes(profile: Profile) -> Panel:
    total = profile.total
    means = {
        name: total[f"s_{name}"] / total[f"n_{name}"] for name in CATEGORIES if total[f"n_{name}"]
    }
    names = sorted(means, key=lambda name: -means[name])
    return Panel(
        "mean-sizes",
        "Mean size by type",
        f"The mean capture takes {units.size(total['s_total'] / total['n_total'])}.",
        "Each bar is a type's bytes divided by its captures. A few huge files can lift a mean.",
        Table(["category", "mean_bytes"], [[name, rounded(means[name], 1)] for name in names]),
        charts.ranked_bars(
            [units.MEDIA[name] for name in names],
            [Series("", [means[name] for name in names], charts.ORANGE)],
            "Stored size of a capture",
            units.size,
        ),
    )


def _mean_size_by_year(profile: Profile) -> Panel:
    def means(group: str) -> list[float | None]:
        counters = profile.counters.values()
        return [units.ratio(each[f"s_{group}"], each[f"n_{group}"]) for each in counters]

    lines = [
        Series("All captures", means("total"), charts.INK),
        Series("Web pages", means("html"), charts.BLUE),
        Series("Images", means("image"), charts.ORANGE),
    ]
    columns = ([rounded(mean, 1) for mean in line.values] for line in lines)
    return Panel(
        "mean-size-per-year",
        "Mean size per year",
        f"The mean was {units.trend(profile.years, lines[0].values, units.size)}.",
        "A rising line means that the same number of captures needs more storage.",
        Table(
            ["year", "mean_bytes", "mean_bytes_html", "mean_bytes_image"],
            list(zip(profile.years, *columns, strict=True)),
        ),
        charts.year_lines(profile.years, lines, Scale("Mean size", "size")),
    )


def _https(profile: Profile) -> Panel:
    shares = list(map(units.https, profile.counters.values()))
    rows = [
        [year, counter["n_http"], counter["n_https"], rounded(units.https(counter))]
        for year, counter in profile.counters.items()
    ]
    line = Series("", shares, charts.GREEN)
    return Panel(
        "https",
        "The move to HTTPS",
        f"HTTPS made up {units.trend(profile.years, shares)}.",
        "The line is the share of each year's captures that came over an encrypted connection.",
        Table(["year", "http", "https", "https_share"], rows),
        charts.year_lines(profile.years, [line], Scale("Share over HTTPS", "share")),
    )


def _turnover(profile: Profile) -> Panel:
    year, last = list(profile.turnover.items())[-1]
    new, returned, kept, lost = zip(*profile.turnover.values(), strict=True)
    stack = [
        Series("Kept", kept, charts.BLUE),
        Series("Returned", returned, charts.SKY),
        Series("New", new, charts.YELLOW),
    ]
    open_year = f" {year} is not over yet, so fewer may be lost in the end."
    return Panel(
        "domains-per-year",
        "Domains per year",
        f"In {year} there were {units.count(last.held)}, with {units.count(last.new)} new and "
        f"{units.count(last.lost)} lost.",
        "Above the line are the year's domains: kept from the year before, returned after a "
        "break, or new. Below it are those of the year before that were not captured again."
        + (open_year if year >= time.gmtime().tm_year else ""),
        Table(
            ["year", "domains", "new", "returned", "kept", "lost"],
            [[year, each.held, *each] for year, each in profile.turnover.items()],
        ),
        charts.year_bars(profile.years, stack, Scale("Domains"), Series("Lost", lost, charts.RED)),
    )


def _top_domains(profile: Profile) -> Panel:
    names, captures, _ = zip(*profile.top_domains, strict=True)
    share = units.percent(sum(captures) / profile.total["n_total"])
    return Panel(
        "top-domains",
        "Top domains",
        f"They make up {share} of all captures.",
        "The domains with the most captures, over all years.",
        Table(["domain", "captures", "bytes"], profile.top_domains),
        charts.ranked_bars(names, [Series("", captures)], "Captures", units.count),
    )


def _top_tlds(profile: Profile) -> Panel:
    names = [tld.name if tld.name == NO_TLD else f".{tld.name}" for tld in profile.top_tlds]
    domains = [tld.domains for tld in profile.top_tlds]
    share = units.percent(domains[0] / profile.domains)
    no_tld = f" IP addresses and names without a dot come under {NO_TLD}."
    return Panel(
        "top-tlds",
        "Top TLDs",
        f"{share} of the domains are under {units.shorten(names[0])}.",
        "The top-level domains with the most domains." + (no_tld if NO_TLD in names else ""),
        Table(["tld", "domains", "captures", "bytes"], profile.top_tlds),
        charts.ranked_bars(names, [Series("", domains)], "Domains", units.count),
    )
