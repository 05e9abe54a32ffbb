"""Works out which captures new batches share with each other and with those of a ledger."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from cdxtally.captures import planning
from cdxtally.captures.samples import FEWEST_SHARED, Common, in_common
from cdxtally.native.columns import numbers_of, take
from cdxtally.native.groups import Dictionary
from cdxtally.native.samples import Hashes, hash_column
from cdxtally.summary.tally import Tally
from cdxtally.summary.updates.ledger import BatchSurvey, Ledger, Standing
from cdxtally.summary.updates.surveying import Surveyed, survey

_ENOUGH_TO_COMPARE = 48  # captures of a small batch that a big one's sample should reach
_SECOND_LOOK_BYTES = 1 << 30  # of counted files to read again in one run


class _SampleIndex:
    """Tells whose samples hold a hash. Batches are known by their SHA-256."""

    def __init__(self, surveys: Mapping[str, BatchSurvey]) -> None:
        self._known, self._owners = Dictionary(), list(surveys)
        self._starts = [0]  # the first id that each owner brought
        self._later_owners: dict[int, list[str]] = defaultdict(list)
        for owner, each in surveys.items():
            ids, added = self._known.encode(hash_column(each.sample.hashes))
            if len(added) < each.sample.size:
                for number in filter(self._starts[-1].__gt__, numbers_of(ids)):
                    self._later_owners[number].append(owner)
            self._starts.append(self._starts[-1] + len(added))

    def count(self, chunks: Iterable[Hashes]) -> Counter[str]:
        """How much of each sample is among these hashes."""
        found: set[int] = set()
        for column in map(hash_column, chunks):
            found.update(numbers_of(self._known.encode(take(column, self._known.holds(column)))[0]))
        counts = Counter(self._owners[bisect_right(self._starts, number) - 1] for number in found)
        for number in found & self._later_owners.keys():
            counts.update(self._later_owners[number])
        return counts


def find_overlaps(
    new: Mapping[str, Surveyed], ledger: Ledger, tally: Tally
) -> dict[str, dict[str, Common]]:
    """For each new batch, the others that it was seen to share captures with."""
    overlaps: dict[str, dict[str, Common]] = defaultdict(dict)
    surveys = {key: each.survey for key, each in new.items() if each.survey.sample.size}
    if not surveys:
        return overlaps
    first_day = min(each.first_day for each in surveys.values())
    last_day = max(each.last_day for each in surveys.values())
    held = {
        key: entry.survey
        for key, entry in ledger.batches.items()
        if entry.standing != Standing.SKIPPED
        and entry.survey
        and entry.survey.meets(first_day, last_day)
    }
    read = {**new, **_second_look(held, surveys.values(), ledger, tally)}
    index = _SampleIndex(surveys := held | surveys)
    for key, surveyed in read.items():
        for other, seen in index.count(surveyed.hashes()).items():
            # Each side's sample gives an answer, and the smaller batch's sees the most.
            if other != key and seen > overlaps[key].get(other, Common(0, 0, 0)).seen:
                common = in_common(surveys[other].sample, seen, surveyed.survey.sample)
                overlaps[key][other] = overlaps[other][key] = common
    return overlaps


def _second_look(
    held: Mapping[str, BatchSurvey], new: Iterable[BatchSurvey], ledger: Ledger, tally: Tally
) -> dict[str, Surveyed]:
    """Reads batches again whose samples are too thin for some small new batch of the same days."""
    candidates = [each for each in new if each.sample.size >= FEWEST_SHARED]
    candidates.sort(key=lambda each: each.sample.captures)
    wanted = set()
    for key, old in held.items():
        too_few = 0 if old.sample.is_whole else _ENOUGH_TO_COMPARE / old.sample.rate
        for each in candidates:
            if each.sample.captures >= min(too_few, old.sample.captures / 2):
                break
            if each.meets(old.first_day, old.last_day):
                wanted.add(key)
                break
    chosen, budget = {}, _SECOND_LOOK_BYTES
    for key, path in sorted(ledger.copies(wanted).items(), key=lambda at: planning.weight(at[1])):
        if (budget := budget - planning.weight(path)) >= 0:
            chosen[key] = path
    results = zip(chosen, survey(list(chosen.values()), tally), strict=True)
    return {key: result for key, result in results if isinstance(result, Surveyed)}
