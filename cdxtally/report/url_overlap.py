"""Whether archives hold the same pages, estimated from their sketches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cdxtally import messages
from cdxtally.compare.estimates import Estimate, estimate_regions
from cdxtally.compare.labels import Archive
from cdxtally.compare.scope import Scope
from cdxtally.compare.sketch_file import read_sketch
from cdxtally.compare.sketches import URL, Sketch, merge_sketches
from cdxtally.errors import CdxtallyError
from cdxtally.report.comparison import largest_first


class Sides(NamedTuple):
    """One year's URLs or digests: the first archive's against those of all others together."""

    only_ours: Estimate
    shared: Estimate
    only_others: Estimate


@dataclass
class UrlOverlap:
    labels: list[str]
    tlds: dict[str, tuple[str, ...]]  # what each label's sketch was limited to
    regions: list[Estimate]  # of URLs, over all years, largest first
    urls: dict[int, Sides]
    digests: dict[int, Sides]  # without the years whose digests cannot be compared


def compare_sketches(archives: Sequence[Archive], scope: Scope) -> UrlOverlap:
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
    regions = [region for region in estimate_regions(sketches, labels, URL, False) if region.high]
    # Adding up regions would add up their bounds too, so the others are joined first.
    two = [sketches[0], merge_sketches(sketches[1:])]
    names = [labels[0], " + ".join(labels[1:])]
    try:
        digests = _by_year(two, names, "digest")
    except CdxtallyError:
        messages.warn("the sketches' digests are not comparable, so the report shows URLs only")
        digests = {}
    tlds = {label: sketch.tlds for label, sketch in zip(labels, sketches, strict=True)}
    return UrlOverlap(labels, tlds, largest_first(regions), _by_year(two, names, URL), digests)


def _by_year(two: Sequence[Sketch], names: Sequence[str], by: str) -> dict[int, Sides]:
    found = {(each.archives, each.period): each for each in estimate_regions(two, names, by)}

    def side(archives: tuple[int, ...], year: str) -> Estimate:
        return found.get((archives, year), Estimate(archives, year, 0, 0, 0))

    years = sorted({year for _, year in found if year})
    return {
        int(year): Sides(side((0,), year), side((0, 1), year), side((1,), year)) for year in years
    }
