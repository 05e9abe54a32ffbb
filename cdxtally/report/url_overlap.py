"""Whether archives hold the same pages, estimated from their sketches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cdxtally import messages
from cdxtally.captures.filters import Filters
from cdxtally.compare.estimates import Estimate, estimate_regions
from cdxtally.compare.labels import LabelledInput
from cdxtally.compare.sketch_file import read_sketch
from cdxtally.compare.sketches import URL, Sketch, merge_sketches
from cdxtally.errors import CdxtallyError
from cdxtally.report.comparison import largest_first
from cdxtally.report.display import words


class Sides(NamedTuple):
    """One year's URLs or digests: the first archive's against those of all others together."""

    only_ours: Estimate
    shared: Estimate
    only_others: Estimate


@dataclass
class UrlOverlap:
    labels: list[str]
    has_ours: bool  # as the first label; without it there are no sides
    regions: list[Estimate]  # of URLs, over all years, largest first
    urls: dict[int, Sides]
    digests: dict[int, Sides]  # without the years whose digests cannot be compared
    limits: list[str]


def compare_sketches(
    archives: Sequence[LabelledInput], named: Sequence[str], scope: Filters
) -> UrlOverlap:
    """`named` are the summaries' labels, with ours first."""
    labels = [archive.label for archive in archives]
    sketches = [
        read_sketch(archive.name, lambda year, _: scope.takes_period(year)) for archive in archives
    ]
    for label, sketch in zip(labels, sketches, strict=True):
        if scope.tlds and sketch.tlds != scope.tlds:
            raise CdxtallyError(
                f"{label}: --tld cannot cut a sketch; "
                f"make it with cdx-sketch --tld {','.join(scope.tlds)}, or leave the sketches out"
            )
    has_ours = labels[0] == named[0]
    urls: dict[int, Sides] = {}
    digests: dict[int, Sides] = {}
    with messages.withheld() as warnings:
        regions = [each for each in estimate_regions(sketches, labels, URL, False) if each.high]
        if has_ours:
            # Adding up regions would add up their bounds too, so the others are joined first.
            two = [sketches[0], merge_sketches(sketches[1:])]
            names = [labels[0], " + ".join(labels[1:])]
            urls = _by_year(two, names, URL)
            try:
                digests = _by_year(two, names, "digest")
            except CdxtallyError:
                warnings.append("The sketches' digests are not comparable, so only URLs are shown")
    limits = [*_limits(dict(zip(labels, sketches, strict=True)), named, scope), *warnings]
    return UrlOverlap(labels, has_ours, largest_first(regions), urls, digests, limits)


def _limits(sketches: Mapping[str, Sketch], named: Sequence[str], scope: Filters) -> Iterator[str]:
    if named[0] not in sketches:
        yield (
            f"{named[0]} has no sketch, so the URLs that it holds or lacks are not known "
            "(give its sketch the same LABEL= as its summary)"
        )
    if absent := [label for label in named[1:] if label not in sketches]:
        yield f"The URL figures leave out {words.listed(absent)}, for lack of a sketch"
    for label, sketch in sketches.items():
        if sketch.tlds != scope.tlds:
            yield f"{label}: its sketch covers only {words.endings(sketch.tlds)}"


def _by_year(two: Sequence[Sketch], names: Sequence[str], by: str) -> dict[int, Sides]:
    found = {(each.archives, each.period): each for each in estimate_regions(two, names, by)}

    def side(archives: tuple[int, ...], year: str) -> Estimate:
        return found.get((archives, year), Estimate(archives, year, 0, 0, 0))

    years = sorted({year for _, year in found if year})
    return {
        int(year): Sides(side((0,), year), side((0, 1), year), side((1,), year)) for year in years
    }
