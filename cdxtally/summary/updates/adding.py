"""Enters inputs in the ledger, and counts those that are new to it."""

import time
from collections.abc import Sequence

from cdxtally import messages
from cdxtally.errors import InputError
from cdxtally.names import shown
from cdxtally.summary.tally import Tally
from cdxtally.summary.updates.arrivals import Arrival, examine
from cdxtally.summary.updates.ledger import Ledger, LedgerEntry, Standing
from cdxtally.summary.updates.overlaps import find_overlaps
from cdxtally.summary.updates.relatives import Relatives, lines_to_look_for
from cdxtally.summary.updates.surveying import NO_CAPTURES, Surveyed, survey


def add_batches(
    names: Sequence[str], ledger: Ledger, tally: Tally, standing: Standing, adopting: bool
) -> list[LedgerEntry]:
    """The new entries, which are COUNTED or else only marked as SEEN."""
    arrivals = []
    for name, arrival in examine(names, tally, lines_to_look_for(ledger)):
        if isinstance(arrival, InputError):
            tally.leave_out(name, arrival)
        else:
            arrivals.append(arrival)
    new: dict[str, Arrival] = {}
    for arrival in arrivals:
        if arrival.content.sha256 in ledger.batches:
            arrival.note_in(ledger)
        else:
            new.setdefault(arrival.content.sha256, arrival)
    if new:
        _survey_old_batches(ledger, tally)
    entered = _enter(new, ledger, tally, standing, adopting)
    if standing == Standing.COUNTED:
        entered = _count(entered, ledger, tally)
    for arrival in arrivals:
        key = arrival.content.sha256
        if key in ledger.batches:
            arrival.note_in(ledger)
        elif arrival is not new[key]:
            tally.leave_out(
                arrival.name, InputError(f"{shown(arrival.name)}: a copy of {shown(new[key].name)}")
            )
    for arrival in entered:
        arrival.check_unchanged()
    return [ledger.batches[arrival.content.sha256] for arrival in entered]


def _survey_old_batches(ledger: Ledger, tally: Tally) -> None:
    """Those of version 1 get their samples, if their files are still there."""
    copies = ledger.copies({key for key, entry in ledger.batches.items() if not entry.survey})
    if copies:
        count = messages.some(len(copies), "batch", "batches")
        messages.note(f"reading {count} once more, since the ledger has no sample of them yet")
    for key, result in zip(copies, survey(list(copies.values()), tally), strict=True):
        if isinstance(result, Surveyed):
            ledger.batches[key] = ledger.batches[key]._replace(survey=result.survey)


def _enter(
    new: dict[str, Arrival], ledger: Ledger, tally: Tally, standing: Standing, adopting: bool
) -> list[Arrival]:
    """In their order, so that of two relatives the later is refused."""
    counts, surveys = standing == Standing.COUNTED, {}
    results = survey([arrival.opened() for arrival in new.values()], tally)
    for (key, arrival), result in zip(new.items(), results, strict=True):
        if isinstance(result, Surveyed):
            surveys[key] = result
        elif counts:
            tally.leave_out(arrival.name, result)
        else:  # marking it is the way to be rid of a batch that cannot be counted
            surveys[key] = Surveyed(NO_CAPTURES)
    is_checked = counts or not adopting
    overlaps = find_overlaps(surveys if is_checked else {}, ledger, tally)
    relatives, entered = Relatives(ledger), []
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    for key, surveyed in surveys.items():
        arrival = new[key]
        entry = LedgerEntry(arrival.content, arrival.place, now, standing, surveyed.survey)
        try:
            if is_checked:
                warning = relatives.check(arrival, surveyed.survey, overlaps[key])
                if warning and counts:
                    messages.warn(warning)
        except InputError as refusal:
            if counts:
                tally.leave_out(arrival.name, refusal)
                continue
            entry = entry._replace(standing=Standing.SKIPPED)
        if counts:
            relatives.add(entry)
        ledger.batches[key] = entry
        entered.append(arrival)
    return entered


def _count(new: list[Arrival], ledger: Ledger, tally: Tally) -> list[Arrival]:
    """Those that fail are struck from the ledger, to be tried again."""
    before = len(tally.failed)
    tally.add_inputs([arrival.opened() for arrival in new])
    failed = set(tally.failed[before:])
    ledger.forget({each.content.sha256 for each in new if failed & {each.name, each.place}})
    return [arrival for arrival in new if arrival.content.sha256 in ledger.batches]
