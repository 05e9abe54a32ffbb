"""Decides whether a new batch is too like a known one to be counted."""

from collections import defaultdict
from collections.abc import Mapping

from cdxtally.captures.fingerprint import END_LINES, prefix_hashes, search
from cdxtally.captures.samples import FEWEST_SHARED, LARGE_SHARE, Common
from cdxtally.errors import InputError
from cdxtally.messages import some
from cdxtally.names import shown
from cdxtally.summary.updates.arrivals import Arrival
from cdxtally.summary.updates.ledger import BatchSurvey, Ledger, LedgerEntry, Standing


class Relatives:
    """The batches that a new one must not repeat. It may take the place of a removed one."""

    def __init__(self, ledger: Ledger) -> None:
        self._files = dict(ledger.files)
        self._entries: dict[str, LedgerEntry] = {}
        self._by_line: dict[str, list[LedgerEntry]] = defaultdict(list)
        self._removed: dict[str, LedgerEntry] = {}
        for key, entry in ledger.batches.items():
            if entry.standing == Standing.REMOVED:
                self._removed[key] = entry
            else:
                self.add(entry)

    def add(self, entry: LedgerEntry) -> None:
        self._entries[entry.content.sha256] = entry
        for line in entry.content.ends:
            self._by_line[line].append(entry)

    def check(
        self, arrival: Arrival, survey: BatchSurvey, overlaps: Mapping[str, Common]
    ) -> str | None:
        """Refuse it, or else return the warning that it calls for, if any."""
        sharing = [
            (self._entries[key], common)
            for key, common in sorted(overlaps.items(), key=lambda item: -item[1].estimate)
            if key in self._entries and not _is_its_rest(arrival, self._entries[key])
        ]
        self._check_lines(arrival, survey, [entry for entry, _ in sharing])
        for entry, common in sharing:
            if common.is_large:
                raise _refusal(arrival, entry, f"holds records of {_named(entry)}{_amount(common)}")
        for entry, common in sharing:
            is_tiny = min(_captures(survey), _captures(entry.survey)) < FEWEST_SHARED
            if common.seen >= FEWEST_SHARED or (is_tiny and common.share == 1):
                return (
                    f"{shown(arrival.name)}: it shares about "
                    f"{some(round(common.estimate), 'capture')} with {_named(entry)}; that is too "
                    "few to refuse it, so they count twice unless you --remove one of the two"
                )
        for key, common in overlaps.items():
            if key in self._removed and common.is_large:
                return (
                    f"{shown(arrival.name)}: it brings back captures of the removed batch "
                    f"{_named(self._removed[key])}; if it should not, --remove it too"
                )
        return None

    def _check_lines(
        self, arrival: Arrival, survey: BatchSurvey, sharing: list[LedgerEntry]
    ) -> None:
        """By the text itself, which also serves for a batch with no sample or a few captures."""
        new = arrival.content
        held = arrival.holds | new.ends
        if tiny := [entry for entry in sharing if _captures(entry.survey) < FEWEST_SHARED]:
            held |= search(arrival.path, {line for each in tiny for line in each.content.ends})[1]
        alike = [entry for line in sorted(held) for entry in self._by_line.get(line, ())]
        _, last_here = self._files.get(arrival.place, ("", ""))
        if (before := self._entries.get(last_here)) and before.content.first:
            alike.append(before)
        known = {entry.content.sha256: entry for entry in alike}
        sizes = {entry.content.size for entry in alike if entry.content.size < new.size}
        if starts := [known[key] for key in prefix_hashes(arrival.path, sizes) if key in known]:
            entry = starts[-1]
            added = f"tail -c +{entry.content.size + 1} of its uncompressed content"
            relation = f"has grown since it was counted as {_named(entry)}"
            raise _refusal(arrival, entry, relation, added)
        for entry in known.values():
            old = entry.content
            if entry.standing == Standing.SKIPPED or _is_its_rest(arrival, entry):
                continue
            if new.size < old.size and new.first and new.first == old.first[: len(new.first)]:
                raise _refusal(arrival, entry, f"is a partial copy of {_named(entry)}")
            shared = len(held & old.ends)
            is_large = shared >= LARGE_SHARE * min(_captures(survey), _captures(entry.survey))
            is_most = _captures(entry.survey) < FEWEST_SHARED and 2 * shared > len(old.ends)
            if is_most or (is_large and shared >= END_LINES):
                raise _refusal(arrival, entry, f"holds records of {_named(entry)}")


def lines_to_look_for(ledger: Ledger) -> frozenset[str]:
    """Those of the batches that have no sample."""
    unsampled = (entry for entry in ledger.batches.values() if not entry.survey)
    return frozenset(line for entry in unsampled for line in entry.content.ends)


def _captures(survey: BatchSurvey | None) -> float:
    return survey.sample.captures if survey else 0


def _is_its_rest(arrival: Arrival, entry: LedgerEntry) -> bool:
    """The new end of a grown file may come after that file was marked as seen.

    Version 1 did not tell such a file from one that the summary holds whole.
    """
    new, old = arrival.content, entry.content
    is_end = new.size < old.size and new.last[:1] == old.last[:1] and new.first[:1] != old.first[:1]
    return is_end and entry.is_old and entry.standing == Standing.SEEN


def _named(entry: LedgerEntry) -> str:
    return f"{entry.name} ({entry.added})"


def _amount(common: Common) -> str:
    return f", {'all' if common.share == 1 else f'about {common.share:.0%}'} of the smaller batch"


def _refusal(
    arrival: Arrival, entry: LedgerEntry, relation: str, added: str = "if any"
) -> InputError:
    undo = "--remove" if entry.standing == Standing.COUNTED else "--forget"
    return InputError(
        f"{shown(arrival.name)}: it {relation}, so records would count twice; "
        f"add its new lines ({added}) as a batch of their own, then record it with --mark-seen, "
        f"or count it in place of the other with {undo}"
    )
