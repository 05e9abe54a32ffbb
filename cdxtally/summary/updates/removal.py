"""Takes batches out of a summary again, but only if they count now as they did then."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import sub

from cdxtally import messages
from cdxtally.captures.finding import find_indexes
from cdxtally.errors import CdxtallyError, InputError
from cdxtally.execution.sorting import Columns
from cdxtally.names import STDIN, is_url, shown
from cdxtally.native.columns import Column, negated, replace, take
from cdxtally.native.groups import dictionary_of
from cdxtally.native.texts import equals, fields
from cdxtally.summary.tally import Tally
from cdxtally.summary.updates import corrections
from cdxtally.summary.updates.arrivals import Arrival, examine
from cdxtally.summary.updates.ledger import Ledger, LedgerEntry, Standing
from cdxtally.summary.updates.surveying import survey
from mime_counter import GROUPS

ID_DIGITS = 12  # of a batch's SHA-256
_REBUILD = "count the other batches into a new summary"


def remove_batches(names: Sequence[str], ledger: Ledger, tally: Tally) -> list[LedgerEntry]:
    """Mark them as removed, and count into `tally` what must be subtracted."""
    chosen: dict[str, Arrival] = {}
    for name in names:
        for entry, arrival in _identify(name, ledger, tally):
            if entry.standing == Standing.REMOVED:
                messages.warn(f"{shown(name)}: it has been removed already")
            elif entry.standing != Standing.COUNTED:
                raise CdxtallyError(
                    f"{shown(name)}: it was only marked as seen, so the ledger cannot tell what "
                    f"the summary holds of it; undo the mark with --forget, or {_REBUILD}"
                )
            else:
                chosen[entry.content.sha256] = arrival or _find_copy(name, entry, ledger, tally)
    results = survey([arrival.opened() for arrival in chosen.values()], tally)
    for (key, arrival), result in zip(chosen.items(), results, strict=True):
        if isinstance(result, InputError):
            raise result
        entry = ledger.batches[key]
        _check_same_counts(entry, arrival, result.survey.checksum, tally)
        ledger.batches[key] = entry._replace(standing=Standing.REMOVED, survey=result.survey)
        arrival.note_in(ledger)
    tally.add_inputs([arrival.opened() for arrival in chosen.values()])
    for arrival in chosen.values():
        arrival.check_unchanged()
    return [ledger.batches[key] for key in chosen]


def forget_batches(names: Sequence[str], ledger: Ledger, tally: Tally) -> list[LedgerEntry]:
    """Strike out batches that were removed or marked, so that they can be counted."""
    chosen = {}
    for name in names:
        for entry, _ in _identify(name, ledger, tally):
            if entry.standing == Standing.COUNTED:
                raise CdxtallyError(
                    f"{shown(name)}: the summary counts it, and would do so twice; "
                    "take it out with --remove first"
                )
            chosen[entry.content.sha256] = entry
    ledger.forget(set(chosen))
    return list(chosen.values())


def _identify(name: str, ledger: Ledger, tally: Tally) -> list[tuple[LedgerEntry, Arrival | None]]:
    """By the content of a file, a folder or a URL, or else by a batch's id or its former path."""
    if not (name == STDIN or is_url(name) or os.path.exists(name)):
        is_id, path = re.fullmatch("[0-9a-f]{8,}", name), os.path.abspath(name)
        entries = [
            entry
            for key, entry in ledger.batches.items()
            if entry.name == path or (is_id and key.startswith(name))
        ]
        if len(entries) != 1:
            what = "several batches have" if entries else "no file and no batch has"
            raise CdxtallyError(f"{name}: {what} that name; give the id that --list shows")
        return [(entries[0], None)]
    found: list[tuple[LedgerEntry, Arrival | None]] = []
    for each, arrival in examine(find_indexes([name], input_format=tally.options.format), tally):
        if isinstance(arrival, InputError):
            raise arrival
        if not (entry := ledger.batches.get(arrival.content.sha256)):
            raise CdxtallyError(
                f"{shown(each)}: the ledger has no batch with this content; "
                "give the file as it was when it was added (--list shows the batches)"
            )
        found.append((entry, arrival))
    return found


def _find_copy(name: str, entry: LedgerEntry, ledger: Ledger, tally: Tally) -> Arrival:
    key = entry.content.sha256
    paths = [*ledger.copies({key}).values()] or [*filter(os.path.isfile, [entry.name])]
    for _, arrival in examine(paths, tally):
        if isinstance(arrival, Arrival) and arrival.content.sha256 == key:
            return arrival
    raise CdxtallyError(
        f"{name}: the batch's file ({entry.name}) is gone or has changed, and only that tells "
        f"what to subtract; give a copy of it, or {_REBUILD}"
    )


def _check_same_counts(entry: LedgerEntry, arrival: Arrival, checksum: str, tally: Tally) -> None:
    place = shown(arrival.name)
    if entry.old_suffix_list is not None:
        how = tally.scanning.opening, tally.options, entry.old_suffix_list
        if doubt := corrections.find_doubt(arrival.opened(), *how):
            raise CdxtallyError(
                f"{doubt}, so the older cdxtally that added this batch may have counted it "
                f"otherwise, and it cannot be subtracted; {_REBUILD}"
            )
    elif not entry.survey or entry.survey.checksum != checksum:
        raise CdxtallyError(
            f"{place}: it counts otherwise than when it was added, so it cannot be subtracted; "
            f"give the same file, --format and --encoding, or if the rules have changed, {_REBUILD}"
        )


def subtracted(stream: Columns, removed: Columns, summary: str) -> Iterator[Column]:
    """One folded stream of cells less another. Cells that come to nothing are dropped."""
    waiting = chain.from_iterable(removed)
    cell = next(waiting, None)
    for cells in filter(None, stream):
        last, parts = _key(cells[-1]), {}
        while cell and (key := _key(cell)) <= last:
            parts[key], cell = cell, next(waiting, None)
        if parts:
            mask = dictionary_of(list(parts)).holds(fields(cells, b" ", 0, 2))
            rests = [_rest(whole, parts.pop(_key(whole)), summary) for whole in take(cells, mask)]
            if parts:
                raise _not_held(summary, min(parts))
            cells = replace(cells, mask, rests)
            cells = take(cells, negated(equals(cells, [b""])))
        yield cells
    if cell:
        raise _not_held(summary, _key(cell))


def _key(cell: bytes) -> bytes:
    """The host and the period."""
    return b" ".join(cell.split(b" ", 2)[:2])


def _rest(whole: bytes, part: bytes, summary: str) -> bytes:
    counters = list(map(sub, *(map(int, cell.split(b" ")[2:]) for cell in (whole, part))))
    counts, sizes = counters[: len(GROUPS)], counters[len(GROUPS) :]
    if min(counters) < 0 or any(size and not n for n, size in zip(counts, sizes, strict=True)):
        raise _not_held(summary, _key(whole))
    return b" ".join([_key(whole), *(b"%d" % n for n in counters)]) if any(counters) else b""


def _not_held(summary: str, key: bytes) -> CdxtallyError:
    host, period = key.decode().split()
    return CdxtallyError(
        f"{summary}: what it has for {host} in {period} does not hold the batch's captures, "
        f"so the batch was counted otherwise or the summary was edited; {_REBUILD}"
    )
