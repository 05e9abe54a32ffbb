"""One update: takes out, adds and excludes what it is asked to, and commits all of it or none."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from cdxtally import messages
from cdxtally.captures.account import Account
from cdxtally.captures.filters import Filters
from cdxtally.execution.sorting import Columns, Sorter
from cdxtally.io import guard
from cdxtally.io.outputs import drafting, remove_drafts
from cdxtally.summary import cells, describing
from cdxtally.summary.description import description_path, read_description
from cdxtally.summary.merging import merge_sources
from cdxtally.summary.parsing import Periods
from cdxtally.summary.reading import Source
from cdxtally.summary.summary_file import format_rows
from cdxtally.summary.tally import Options, Tally
from cdxtally.summary.updates import committing, opening, removal
from cdxtally.summary.updates.adding import add_batches
from cdxtally.summary.updates.committing import Paths
from cdxtally.summary.updates.ledger import Ledger, LedgerEntry, Standing
from cdxtally.summary.updates.takedown import Takedown
from cdxtally.urls.host_sets import as_host_set


class UpdateOrder(NamedTuple):
    """What to do to a summary, under the names of the flags."""

    summary: str
    inputs: Sequence[str] | None  # None: the run only mends the summary
    remove: Sequence[str] = ()
    forget: Sequence[str] = ()
    adopt: bool = False
    mark_seen: bool = False
    dry_run: bool = False
    compact: bool = False
    describe: str | None = None


class UpdateResult(NamedTuple):
    account: Account  # of the lines of the added batches
    added: list[LedgerEntry]
    removed: list[LedgerEntry]
    forgotten: list[LedgerEntry]
    removed_captures: int
    excluded_hosts: list[str]  # those that are new to the ledger
    excluded_rows: int
    new_rows: int


def update(
    order: UpdateOrder, options: Options, when_counted: Callable[[Tally], None]
) -> UpdateResult:
    """`when_counted` is called before anything is written, and may still fail the run."""
    paths = committing.paths_for(order.summary)
    guard.plan_output(paths.summary)
    guard.plan_output(paths.ledger)
    guard.allow_rewriting(paths.summary, description_path(paths.summary))
    with (committing.looking if order.dry_run else committing.locked)(paths):
        adds = order.inputs is not None
        ledger, must_commit = opening.open_ledger(paths, options, order.adopt, adds)
        is_described = _take_description(paths.summary, ledger, order.describe)
        takedown = Takedown(ledger, options.filters.excluded_hosts)
        options = _fitting_options(order, options, ledger)
        options = options._replace(filters=options.filters._replace(excluded_hosts=takedown.hosts))
        if order.remove:
            options = options._replace(memory=options.memory // 2)
        lenient = options._replace(strict=False, keep_going=False, rejects=None)
        with Tally(options, warn_of_doubles=False) as plus, Tally(lenient, False) as minus:
            had_rows = ledger.hosts > 0 or bool(ledger.batches)
            removed = removal.remove_batches(order.remove, ledger, minus)
            forgotten = removal.forget_batches(order.forget, ledger, minus)
            unread = [name for name in order.inputs or () if not ledger.is_unchanged(name)]
            standing = Standing.SEEN if order.mark_seen else Standing.COUNTED
            added = add_batches(unread, ledger, plus, standing, order.adopt)
            when_counted(plus)
            new_rows = 0
            # An adopted summary may have rows of hosts that were excluded before.
            if rewrites := bool(
                plus.account.counted
                or minus.account.counted
                or takedown.added
                or (takedown.hosts and order.adopt)
                or not os.path.exists(paths.summary)
            ):
                ledger.compact = order.compact or (ledger.compact and not adds)
                new_rows = _write_draft(paths, ledger, plus, minus, takedown, order.dry_run)
        if takedown.rows or (takedown.added and had_rows):
            ledger.account = None  # no one knows how many lines those hosts had
        _book(ledger, plus.account, minus.account)
        if not order.dry_run:
            is_news = removed or forgotten or len(unread) > len(plus.failed)
            if must_commit or rewrites or is_news or not is_described:
                committing.commit(paths, ledger)
            if rewrites or added or removed or not is_described:
                _describe(paths.summary, ledger, len(plus.failed))
    counts = minus.account.counted, takedown.added, takedown.rows, new_rows
    return UpdateResult(plus.account, added, removed, forgotten, *counts)


def _fitting_options(order: UpdateOrder, options: Options, ledger: Ledger) -> Options:
    """A run that adds nothing need not repeat the options."""
    if order.inputs is None and not opening.says_how_to_count(options):
        options = opening.as_stored(options, ledger.options)
        if not order.remove:
            return options
    opening.check_options(order.summary, ledger.options, options)
    return options


def _write_draft(
    paths: Paths, ledger: Ledger, plus: Tally, minus: Tally, takedown: Takedown, dry_run: bool
) -> int:
    """Write the new summary, and return how many rows the added batches brought."""
    sources = [Source(paths.summary, Periods())] if os.path.exists(paths.summary) else []
    kept = 0

    def old_cells() -> Columns:
        nonlocal kept
        stream = merge_sources(sources, Sorter(plus.space.folder, plus.sorter.memory))
        rest = takedown.applied(stream, paths.summary)
        for batch in removal.subtracted(rest, minus.cells(), paths.summary):
            kept += cells.count_hosts(batch)
            yield batch

    ledger.hosts = 0
    with nullcontext() if dry_run else drafting(paths.summary, paths.summary_draft) as out:
        for batch in cells.folded(plus.sorter.columns(old_cells())):
            ledger.hosts += cells.count_hosts(batch)
            if out:
                out.write(format_rows(batch, ledger.compact))
    return ledger.hosts - kept


def _book(ledger: Ledger, added: Account, removed: Account) -> None:
    def negative(counts: Mapping[str, Any]) -> dict[str, Any]:
        return {key: negative(n) if isinstance(n, dict) else -n for key, n in counts.items()}

    if ledger.account is not None:
        parts = [ledger.account, added.as_dict(), negative(removed.as_dict())]
        ledger.account = describing.add_accounts(parts)
        del ledger.account["fast_path"]


def _take_description(summary: str, ledger: Ledger, name: str | None) -> bool:
    """Let the ledger learn from --describe and the description. True if none need be written."""
    found = None
    if os.path.isfile(summary) and os.path.isfile(description_path(summary)):
        # One that the ledger can make again is no cause for a warning.
        with messages.withheld() if ledger.archive or name else nullcontext():
            found = read_description(summary)
    if found and found.account and not ledger.archive and ledger.account is None:
        ledger.account = dict(found.account)
    known, ledger.archive = ledger.archive, name or (found.name if found else ledger.archive)
    return ledger.archive is None or (found is not None and found.name == known == ledger.archive)


def _describe(summary: str, ledger: Ledger, failed: int) -> None:
    if ledger.archive is not None:
        how = opening.as_stored(Options(), ledger.options)
        known = describing.of_counting(
            ledger.archive, how.host_rule, how.monthly, how.include, {}, failed
        )
        excluded = as_host_set(ledger.excluded_hosts) if ledger.excluded_hosts else None
        filters = ledger.options["filters"] | Filters(excluded_hosts=excluded).description()
        remove_drafts(description_path(summary))
        describing.describe(summary, known._replace(account=ledger.account, filters=filters))
