"""cdx-summarize --update: adds to a summary the batches that it does not hold yet."""

import argparse
import os
import time
from collections.abc import Sequence
from typing import Any

from cdxtally import messages
from cdxtally.commands import summarizer
from cdxtally.errors import CdxtallyError, InputError
from cdxtally.execution.budget import usable_cores
from cdxtally.execution.sorting import Sorter
from cdxtally.io import guard
from cdxtally.io.outputs import drafting
from cdxtally.messages import some
from cdxtally.names import shown
from cdxtally.summary import batches, cells
from cdxtally.summary import ledger as ledgers
from cdxtally.summary.batches import Arrival
from cdxtally.summary.ledger import Batch, Ledger, Paths
from cdxtally.summary.merging import merge_sources
from cdxtally.summary.parsing import Periods
from cdxtally.summary.reading import Source
from cdxtally.summary.summary_file import format_rows
from cdxtally.summary.tally import Options, Tally
from cdxtally.urls import hosts, suffixes


def update_command(args: argparse.Namespace, names: Sequence[str]) -> int:
    paths = ledgers.paths_for(args.update)
    guard.plan_output(paths.summary)
    guard.plan_output(paths.ledger)
    guard.allow_rewriting(paths.summary)
    with ledgers.locked(paths), Tally(summarizer.tally_options(args)) as tally:
        ledger, changed = _open_ledger(paths, tally, args.adopt)
        unread = [name for name in names if not batches.is_unchanged(name, ledger)]
        new = _sort_out(unread, ledger, tally, count=not args.mark_seen)
        if not args.mark_seen:
            new = _count(new, ledger, tally)
        summarizer.write_stats(tally, args.stats)
        hosts_before = ledger.hosts
        if tally.account.counted or not os.path.exists(paths.summary):
            ledger.hosts = _write_draft(paths, tally, args.compact)
        if changed or len(unread) > len(tally.failed):
            ledgers.commit(paths, ledger)
    status = summarizer.capture_flags.conclude(tally.account)
    known = len(names) - len(new) - len(tally.failed)
    done = f"marked {some(len(new), 'batch', 'batches')} as seen"
    if not args.mark_seen:
        done = (
            f"added {some(len(new), 'batch', 'batches')}, "
            f"{some(tally.account.counted, 'capture')}, "
            f"{some(ledger.hosts - hosts_before, 'new domain')}"
        )
    messages.note(f"{args.update}: {done}; {known:,} already seen")
    return status


def _open_ledger(paths: Paths, tally: Tally, adopt: bool) -> tuple[Ledger, bool]:
    """The ledger that fits the summary and the options, and whether it must be written."""
    options, list_version = _counting_options(tally.options), suffixes.list_version()
    sha256 = ledgers.file_sha256(paths.summary)
    if os.path.exists(paths.ledger):
        ledger = ledgers.load(paths.ledger)
        _check_options(paths.summary, ledger.options, options)
        if sha256 is None:
            raise CdxtallyError(
                f"{paths.summary}: the summary is gone, but its ledger is there; "
                f"restore the summary, or delete {paths.ledger} to start again"
            )
        trouble = "has changed since its ledger was written; restore it, or accept it with --adopt"
    else:
        ledger = Ledger(options, list_version)
        adopt = adopt or sha256 is None or not os.path.getsize(paths.summary)
        trouble = (
            "has no ledger, so it may already hold these batches; if it does not, add --adopt, "
            "and if it does, add --adopt --mark-seen"
        )
    changed = sha256 is None or sha256 != ledger.summary_sha256
    if changed and not adopt:
        raise CdxtallyError(f"{paths.summary}: the summary {trouble}")
    if changed and sha256:
        if ledger.summary_sha256:
            messages.warn(f"{paths.summary}: adopting a summary that was changed by other hands")
        ledger.summary_sha256, ledger.hosts = sha256, _adopt(paths.summary, tally)
    if ledger.suffix_list_version != list_version and tally.options.host_rule == "publicsuffixlist":
        messages.warn(
            f"the suffix list has changed from {ledger.suffix_list_version} to {list_version}, "
            "so a few hosts may fall under other rows from now on"
        )
        changed = True
    ledger.suffix_list_version = list_version
    return ledger, changed


def _counting_options(options: Options) -> dict[str, Any]:
    return {
        "aggregatehosts": options.host_rule,
        "monthly": options.monthly,
        "include": sorted(options.include),
    }


def _check_options(summary: str, stored: dict[str, Any], given: dict[str, Any]) -> None:
    def as_flags(options: dict[str, Any]) -> str:
        rule = options["aggregatehosts"]
        flags = [
            "--monthly" if options["monthly"] else "",
            {"none": "--fullhost", "lvl2": ""}.get(rule, f"--aggregatehosts {rule}"),
            f"--include {','.join(options['include'])}" if options["include"] else "",
        ]
        return " ".join(filter(None, flags)) or "the default options"

    if stored != given:
        raise CdxtallyError(
            f"{summary}: it was counted with {as_flags(given | stored)}, which does not add up "
            f"with {as_flags(given)}; use the same options, or start another summary"
        )


def _adopt(summary: str, tally: Tally) -> int:
    """Check that a summary could have been made with these options, and count its hosts."""
    options, count = tally.options, 0
    to_row = hosts.row_rule(options.host_rule)
    sorter = Sorter(tally.sorter.folder, tally.sorter.memory)
    for batch in merge_sources([Source(summary, Periods())], sorter):
        widths = {len(cell.split(b" ", 2)[1]) for cell in batch}
        if (4 if options.monthly else 6) in widths:
            kind, fix = ("yearly", "leave out") if options.monthly else ("monthly", "add")
            raise CdxtallyError(f"{summary}: its periods are {kind}; {fix} --monthly")
        names = [host.decode() for host in dict.fromkeys(map(cells.host_of, batch))]
        if host := next((name for name in names if to_row(name) != name), None):
            raise CdxtallyError(
                f"{summary}: its row {host} does not fit --aggregatehosts {options.host_rule}; "
                "add --fullhost, or the --aggregatehosts that it was made with"
            )
        count += len(names)
    return count


def _sort_out(names: Sequence[str], ledger: Ledger, tally: Tally, count: bool) -> list[Arrival]:
    """Enter the inputs in the ledger, and return those that are new to it."""
    new, relatives = [], batches.Relatives(ledger)
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    jobs = tally.options.jobs or usable_cores()
    for name, arrival in batches.examine(names, relatives.samples(), tally.sorter.folder, jobs):
        try:
            if isinstance(arrival, InputError):
                raise arrival
            if arrival.content.sha256 not in ledger.batches:
                if count:
                    relatives.check(arrival)
                batch = Batch(arrival.content, arrival.place, now, count)
                ledger.batches[arrival.content.sha256] = batch
                relatives.add(batch)
                new.append(arrival)
        except InputError as error:
            tally.leave_out(name, error)
            continue
        if arrival.path == name:
            ledger.files[arrival.place] = (arrival.stamp, arrival.content.sha256)
    return new


def _count(new: list[Arrival], ledger: Ledger, tally: Tally) -> list[Arrival]:
    """Count the new batches. Those that fail are struck from the ledger, to be tried again."""
    tally.add_indexes([arrival.name for arrival in new if arrival.path == arrival.name])
    for arrival in new:
        if arrival.path != arrival.name:
            tally.add_copy(arrival.name, arrival.path)
    failed, counted = {*tally.failed}, []
    for arrival in new:
        if arrival.name in failed or arrival.place in failed:
            del ledger.batches[arrival.content.sha256]
        elif ledgers.stamp(arrival.path) == arrival.stamp:
            counted.append(arrival)
        else:
            raise CdxtallyError(
                f"{shown(arrival.name)}: the file changed while it was read; "
                "run again when it is finished"
            )
    ledger.files = {path: seen for path, seen in ledger.files.items() if seen[1] in ledger.batches}
    return counted


def _write_draft(paths: Paths, tally: Tally, compact: bool) -> int:
    """Write the old summary plus the new counts, and return the number of hosts."""
    old = [Source(paths.summary, Periods())] if os.path.exists(paths.summary) else []
    rows = 0
    with drafting(paths.summary, paths.summary_draft) as out:
        for batch in merge_sources(old, tally.sorter):
            text = format_rows(batch, compact)
            rows += text.count(b"\n")
            out.write(text)
    return rows
