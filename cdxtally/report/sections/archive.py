"""What the page shows about one archive."""

from cdxtally.report import limits
from cdxtally.report.display import charts, sheets, units, words
from cdxtally.report.display.charts import RankedBars, Scale, Series, YearBars, YearLines
from cdxtally.report.display.panels import Headline, PageSection, Panel
from cdxtally.report.display.sheets import Heading, Sheet, Worded
from cdxtally.report.profiles import NO_TLD, Profile, https_share
from cdxtally.report.sections import columns, media
from mime_counter import CATEGORIES

_TYPE = Heading("Type", "category", sheets.TEXT)
_MEAN = Heading("Mean size", "mean_bytes", sheets.SIZE)


def archive_section(profile: Profile, last_year: int) -> PageSection:
    """`last_year` is that of the whole report."""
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
        (_https, https_share(total) is not None),
        (_turnover, True),
        (_top_domains, True),
        (_top_tlds, True),
    ]
    panels = [draw(profile) for draw, has_data in wanted if has_data]
    notes = [*limits.ended([profile], last_year), *limits.sizes(profile)]
    notes += limits.shared_rows([profile])
    return PageSection("archive", f"Inside {profile.label}", panels, _headlines(profile), notes)


def _headlines(profile: Profile) -> list[Headline]:
    amount, last = profile.amount(), profile.years[-1]
    size = units.size(amount.size) if amount.size else units.UNKNOWN
    bound = "or more " if amount.size and not profile.has_all_sizes else ""
    included = profile.summary.description and profile.summary.description.include
    return [
        Headline(units.count(amount.captures), "captures" if included else "successful captures"),
        Headline(size, f"{bound}in these captures" if amount.size else "size of these captures"),
        Headline(units.count(profile.domains), "domains"),
        Headline(units.span(profile.years), "years of capture"),
        Headline(units.percent(https_share(profile.counters[last])), f"over HTTPS in {last}"),
    ]


def _captures(profile: Profile) -> Panel:
    counts = {year: counter["n_total"] for year, counter in profile.counters.items()}
    peaks = words.leaders(counts)
    return Panel(
        "captures-per-year",
        "Captures per year",
        f"The busiest {'years were' if peaks[1:] else 'year was'} {words.listed(peaks)}, "
        f"with {units.counted(counts[peaks[0]], 'capture')}{words.each(peaks)}.",
        "Each bar counts the files captured in that year. A page captured twice counts twice.",
        Sheet([columns.YEAR, columns.CAPTURES], list(counts.items())),
        YearBars(profile.years, [Series("", list(counts.values()))], Scale("Captures")),
        limits.open_year(profile.years),
    )


def _bytes(profile: Profile) -> Panel:
    amounts = {year: profile.amount(year=year) for year in profile.years}
    doubtful = [year for year, amount in amounts.items() if amount.unsized]
    peaks = words.leaders({year: amount.size for year, amount in amounts.items()})
    finding = (
        f"The captures of {words.listed(peaks)} take the most space, "
        f"{amounts[peaks[0]].size_text}{words.each(peaks)}."
    )
    if not profile.has_all_sizes:
        known = units.size(profile.amount().size)
        finding = f"The known sizes add up to {known}. They cannot tell which year is the largest."
    bars = Series("", [amount.size for amount in amounts.values()], charts.ORANGE)
    return Panel(
        "bytes-per-year",
        "Bytes per year",
        finding,
        "Each bar is the space that the year's counted captures take, usually compressed. "
        "The archive's files are larger, since they hold requests, errors and redirects too."
        + (" A question mark means that sizes are missing." if doubtful else ""),
        Sheet(
            [columns.YEAR, columns.SIZE, columns.unsized(bool(doubtful))],
            [[year, amount.size_entry, amount.unsized] for year, amount in amounts.items()],
        ),
        YearBars(profile.years, [bars], Scale("Size", units.size), doubtful=doubtful),
        limits.sizes(profile),
    )


def _media_mix(profile: Profile) -> Panel:
    total, titles = profile.amount(), media.names(profile.has_revisits)
    found = [(name, profile.amount(name)) for name in CATEGORIES if profile.total[f"n_{name}"]]
    amounts = dict(sorted(found, key=lambda item: -item[1].captures))
    captures = {name: amount.captures / total.captures for name, amount in amounts.items()}
    bars = [Series("Captures", list(captures.values()))]
    finding = _largest_share(captures, titles, "captures")
    if total.size:
        noun = "bytes" if profile.has_all_sizes else "known bytes"
        sizes = {name: each.size / total.size for name, each in amounts.items() if each.size}
        bars.append(Series(noun.capitalize(), list(map(sizes.get, amounts)), charts.ORANGE))
        finding += f" {_largest_share(sizes, titles, noun)}" if sizes else ""
    return Panel(
        "media-mix",
        "Media mix",
        finding,
        "Where the bar for bytes is the longer one, that type takes more than its share of space."
        if profile.has_all_sizes
        else "Each bar is a type's share of the archive.",
        Sheet(
            [_TYPE, columns.CAPTURES, columns.SIZE],
            [[Worded(n, titles[n]), each.captures, each.size_entry] for n, each in amounts.items()],
        ),
        RankedBars([titles[name] for name in amounts], bars, charts.share_scale("Share of all")),
        [*limits.types(profile), *limits.sizes(profile)],
    )


def _largest_share(shares: dict[str, float], titles: dict[str, str], noun: str) -> str:
    largest = words.leaders(shares)
    names = words.listed(titles[name] for name in largest)
    return f"{names}: {units.percent(shares[largest[0]])} of {noun}{words.each(largest)}."


def _media_by_year(profile: Profile) -> Panel:
    groups = media.groups(list(profile.counters.values()), profile.has_revisits)
    besides = ", not counting revisits of them" if profile.has_revisits else ""
    return Panel(
        "media-per-year",
        "Media mix per year",
        f"Web pages made up {words.trend(profile.years, groups[0].values)}{besides}.",
        "Each bar splits one year's captures by type. Code is JavaScript, JSON and style sheets.",
        media.sheet(columns.YEAR, profile.counters.items(), profile.has_revisits),
        YearBars(profile.years, groups, charts.share_scale("Share of captures")),
        limits.types(profile),
    )


def _mean_sizes(profile: Profile) -> Panel:
    titles = media.names(profile.has_revisits)
    means = {name: profile.amount(name).mean for name in CATEGORIES if profile.total[f"n_{name}"]}
    names = sorted(means, key=lambda name: -(means[name] or 0))
    bars = Series("", [means[name] for name in names], charts.ORANGE)
    which = "" if profile.has_all_sizes else " of known size"
    bound = "at least " if profile.hidden_unsized else ""
    return Panel(
        "mean-sizes",
        "Mean size by type",
        f"The mean capture{which} takes {bound}{units.size(profile.amount().mean or 0)}.",
        "Each bar is a type's bytes divided by its captures. A few huge files can lift a mean.",
        Sheet([_TYPE, _MEAN], [[Worded(name, titles[name]), means[name]] for name in names]),
        RankedBars(
            [titles[name] for name in names], [bars], Scale("Size of a capture", units.size)
        ),
        limits.means(profile),
    )


def _mean_size_by_year(profile: Profile) -> Panel:
    kinds = [
        ("total", "All captures", "mean_bytes", charts.INK),
        ("html", "Web pages", "mean_bytes_html", charts.BLUE),
        ("image", "Images", "mean_bytes_image", charts.ORANGE),
    ]
    lines = [
        Series(title, [profile.amount(kind, year).mean for year in profile.years], colour)
        for kind, title, _, colour in kinds
    ]
    mean = sheets.SIZE._replace(blank="–")
    return Panel(
        "mean-size-per-year",
        "Mean size per year",
        f"The mean was {words.trend(profile.years, lines[0].values, units.size)}.",
        "A rising line means that the same number of captures needs more storage.",
        Sheet(
            [columns.YEAR, *(Heading(title, key, mean) for _, title, key, _ in kinds)],
            list(zip(profile.years, *(line.values for line in lines), strict=True)),
        ),
        YearLines(profile.years, lines, Scale("Mean size", units.size)),
        limits.means(profile),
    )


def _https(profile: Profile) -> Panel:
    shares = list(map(https_share, profile.counters.values()))
    share = Heading("Share of HTTPS", "https_share", sheets.SHARE)
    rows = [
        [year, counter["n_http"], counter["n_https"], https_share(counter)]
        for year, counter in profile.counters.items()
    ]
    line = Series("", shares, charts.GREEN)
    return Panel(
        "https",
        "The move to HTTPS",
        f"HTTPS made up {words.trend(profile.years, shares)}.",
        "The line is the share of each year's captures that came over an encrypted connection.",
        Sheet([columns.YEAR, Heading("HTTP", "http"), Heading("HTTPS", "https"), share], rows),
        YearLines(profile.years, [line], charts.share_scale("Share over HTTPS")),
        limits.schemes(profile),
    )


def _turnover(profile: Profile) -> Panel:
    year, last = list(profile.turnover.items())[-1]
    new, returned, kept, lost = zip(*profile.turnover.values(), strict=True)
    stack = [
        Series("Kept", kept, charts.BLUE),
        Series("Returned", returned, charts.SKY),
        Series("New", new, charts.YELLOW),
    ]
    kinds = [Heading(name.capitalize(), name) for name in last._fields]
    return Panel(
        "domains-per-year",
        "Domains per year",
        f"In {year} it captured {units.counted(last.held, 'domain')}, "
        f"with {units.count(last.new)} new and {units.count(last.lost)} lost.",
        "Above the line are the year's domains: kept from the year before, returned after a "
        "break, or new. Below it are those of the year before that were not captured again. "
        f"Nothing before {profile.years[0]} is counted, so all domains of that year are new.",
        Sheet(
            [columns.YEAR, columns.DOMAINS, *kinds],
            [[year, each.held, *each] for year, each in profile.turnover.items()],
        ),
        YearBars(profile.years, stack, Scale("Domains"), Series("Lost", lost, charts.RED)),
        limits.open_year(profile.years),
    )


def _top_domains(profile: Profile) -> Panel:
    top = profile.top_domains
    names, captures = list(top), [amount.captures for amount in top.values()]
    share = units.percent(sum(captures) / profile.total["n_total"])
    return Panel(
        "top-domains",
        "Top domains",
        f"These {len(top)} of {units.count(profile.domains)} domains have {share} of all captures."
        if len(top) < profile.domains
        else f"The archive has {units.counted(len(top), 'domain')} in all.",
        "The domains with the most captures, over all years. Equal ones go by name.",
        Sheet(
            [columns.DOMAIN, columns.CAPTURES, columns.SIZE, columns.in_letters(names)],
            [[n, each.captures, each.size_entry, words.in_letters(n)] for n, each in top.items()],
        ),
        RankedBars(
            list(map(sheets.HOST.show, names)),
            [Series("", captures)],
            Scale("Captures", units.count),
        ),
        limits.shared_rows([profile]),
    )


def _top_tlds(profile: Profile) -> Panel:
    top = profile.top_tlds
    names = [tld.name if tld.name == NO_TLD else sheets.HOST.show(f".{tld.name}") for tld in top]
    domains = [tld.domains for tld in top]
    largest = words.leaders(dict(zip(names, domains, strict=True)))
    share = units.percent(domains[0] / profile.domains)
    which = f"The {len(top)} of {profile.tlds:,}" if len(top) < profile.tlds else "All"
    no_tld = f" IP addresses and names without a dot come under {NO_TLD}."
    first = Heading("Top-level domain", "tld", sheets.TEXT)
    letters = columns.in_letters([tld.name for tld in top])
    rows = [
        [Worded(name, title), count, amount.captures, amount.size_entry, words.in_letters(name)]
        for title, (name, count, amount) in zip(names, top, strict=True)
    ]
    return Panel(
        "top-tlds",
        "Top TLDs",
        f"{share} of the domains are under {'each of ' * (len(largest) > 1)}"
        f"{words.listed(largest) if len(largest) < len(top) or which == 'All' else 'these'}.",
        f"{which} top-level domains, by their number of domains."
        + (no_tld if NO_TLD in names else ""),
        Sheet([first, columns.DOMAINS, columns.CAPTURES, columns.SIZE, letters], rows),
        RankedBars(names, [Series("", domains)], Scale("Domains", units.count)),
    )
