"""cdx-summarize --update: from its flags to an update, and what the user is told of it."""

import argparse
import os
import stat
from collections.abc import Iterable, Iterator, Sequence

from cdxtally import messages
from cdxtally.captures.finding import find_indexes
from cdxtally.cli.capture_flags import conclude
from cdxtally.commands import summarizer
from cdxtally.errors import CdxtallyError
from cdxtally.io.outputs import defuse, open_text_output
from cdxtally.messages import some
from cdxtally.names import STDIN
from cdxtally.summary.updates import committing
from cdxtally.summary.updates.ledger import LedgerEntry, Standing
from cdxtally.summary.updates.opening import as_flags
from cdxtally.summary.updates.removal import ID_DIGITS
from cdxtally.summary.updates.update import UpdateOrder, UpdateResult, update

_TITLES = ("id", "state", "added", "captures", "first_day", "last_day", "name")


def run_update(args: argparse.Namespace) -> int:
    if args.list:
        return _list(args.update)
    flags = {name: getattr(args, name) for name in UpdateOrder._fields[2:]}
    order = UpdateOrder(args.update, _inputs(args), **flags)
    options = summarizer.tally_options(args)
    result = update(order, options, lambda tally: summarizer.write_stats(tally, args.stats))
    status = 0 if order.inputs is None else conclude(result.account)
    if order.dry_run:
        _print(_plan(result))
    if order.remove and order.inputs and (known := _known(order, result)):
        messages.warn(
            f"{some(known, 'other input')} stayed as before; --remove takes one batch, "
            "so repeat it for each"
        )
    start = "dry run, nothing was written; it would have " if order.dry_run else ""
    messages.note(f"{order.summary}: {start}{'; '.join(_deeds(order, result))}")
    return status


def _inputs(args: argparse.Namespace) -> list[str] | None:
    """A run that mends the summary does not wait for standard input."""
    if args.files or args.files_from or not (args.remove or args.forget or args.exclude_hosts):
        return find_indexes(args.files, args.files_from, True, args.input_format)
    if STDIN not in (*args.remove, *args.forget, *(args.exclude_hosts or ())) and _is_piped():
        messages.warn("standard input is not counted in this run; to add it, name it as -")
    return None


def _is_piped() -> bool:
    try:
        mode = os.fstat(0).st_mode
    except OSError:
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)


def _known(order: UpdateOrder, result: UpdateResult) -> int:
    return len(order.inputs or ()) - len(result.added) - len(result.account.failed)


def _deeds(order: UpdateOrder, result: UpdateResult) -> Iterator[str]:
    if order.remove:
        yield f"removed {_batches(result.removed)}, {some(result.removed_captures, 'capture')}"
    if order.forget:
        yield f"struck {_batches(result.forgotten)} from the ledger"
    only_excludes = order.inputs is None and not (order.remove or order.forget)
    if result.excluded_hosts or result.excluded_rows or only_excludes:
        hosts = some(len(result.excluded_hosts), "more host")
        yield f"excluded {hosts}, which had {some(result.excluded_rows, 'row')}"
    if order.inputs is not None:
        if order.mark_seen:
            yield f"marked {_batches(result.added)} as seen"
        else:
            captures = some(result.account.counted, "capture")
            rows = some(result.new_rows, "new domain")
            yield f"added {_batches(result.added)}, {captures}, {rows}"
        yield f"{_known(order, result):,} already seen"


def _batches(entries: Sequence[LedgerEntry]) -> str:
    return some(len(entries), "batch", "batches")


def _plan(result: UpdateResult) -> Iterator[Sequence[str]]:
    yield from (("remove", entry.name) for entry in result.removed)
    yield from (("forget", entry.name) for entry in result.forgotten)
    yield from (("exclude", host) for host in result.excluded_hosts)
    for entry in result.added:
        yield "add" if entry.standing == Standing.COUNTED else "mark", entry.name
    yield from (("leave out", name) for name in result.account.failed)


def _list(summary: str) -> int:
    paths = committing.paths_for(summary)
    with committing.looking(paths):
        ledger = committing.current_ledger(paths)
    if not ledger:
        raise CdxtallyError(f"{paths.ledger}: there is no such ledger; check the summary's path")
    _print([_TITLES, *map(_listed, ledger.batches.values())])
    excluded = some(len(ledger.excluded_hosts), "excluded host")
    messages.note(f"{summary}: counted with {as_flags(ledger.options)}; {excluded}")
    return 0


def _listed(entry: LedgerEntry) -> Sequence[str]:
    facts = ["", "", ""]
    if survey := entry.survey:
        facts = [str(survey.counted), survey.first_day, survey.last_day]
    return [entry.content.sha256[:ID_DIGITS], entry.standing, entry.added, *facts, entry.name]


def _print(rows: Iterable[Sequence[str]]) -> None:
    with open_text_output(None) as out:
        for row in rows:
            print(*(defuse(messages.printable(cell)) for cell in row), sep="\t", file=out)
