"""Opens the ledger of a summary, and sees that summary, ledger and options fit together."""

import os
import shlex
from typing import Any

from cdxtally import messages
from cdxtally.captures.account import Account
from cdxtally.errors import CdxtallyError
from cdxtally.execution.sorting import Sorter
from cdxtally.io.scratch import scratch_folder
from cdxtally.summary import cells
from cdxtally.summary.merging import merge_sources
from cdxtally.summary.parsing import Periods
from cdxtally.summary.reading import Source
from cdxtally.summary.tally import Options
from cdxtally.summary.updates.committing import Paths, current_ledger, sha256_if_any
from cdxtally.summary.updates.ledger import Ledger
from cdxtally.urls import hosts, suffixes


def open_ledger(paths: Paths, options: Options, adopt: bool, adds: bool) -> tuple[Ledger, bool]:
    """The ledger that fits the summary, and whether it must be written.

    Only a run that `adds` batches may start a summary.
    """
    list_version, sha256 = suffixes.list_version(), sha256_if_any(paths.summary)
    if ledger := current_ledger(paths):
        if sha256 is None:
            raise CdxtallyError(
                f"{paths.summary}: the summary is gone, but its ledger is there; "
                f"restore the summary, or delete {paths.ledger} to start again"
            )
        trouble = "has changed since its ledger was written; restore it, or accept it with --adopt"
    else:
        if sha256 is None and not adds:
            raise CdxtallyError(f"{paths.summary}: there is no such summary; check the path")
        ledger = Ledger(stored_options(options), list_version)
        if sha256 is None or not os.path.getsize(paths.summary):
            adopt, ledger.account = True, Account().as_dict()
        trouble = (
            "has no ledger, so it may already hold these batches; if it does not, add --adopt, "
            "and if it does, add --adopt --mark-seen"
            if adds
            else "has no ledger; add --adopt, with the options that it was made with"
        )
    changed = sha256 is None or sha256 != ledger.summary_sha256
    if changed and not adopt:
        raise CdxtallyError(f"{paths.summary}: the summary {trouble}")
    if changed and sha256:
        if ledger.summary_sha256:
            messages.warn(f"{paths.summary}: adopting a summary that was changed by other hands")
            ledger.account = None
        ledger.summary_sha256 = sha256
        ledger.hosts = _adopt(paths.summary, as_stored(options, ledger.options))
    uses_list = ledger.options["aggregatehosts"] == "publicsuffixlist"
    if ledger.suffix_list_version != list_version and uses_list:
        messages.warn(
            f"the suffix list has changed from {ledger.suffix_list_version} to {list_version}, "
            "so a few hosts may fall under other rows from now on"
        )
        changed = True
    ledger.suffix_list_version = list_version
    return ledger, changed


def stored_options(options: Options) -> dict[str, Any]:
    """Those that must stay the same. Excluded hosts may grow, and so are kept apart."""
    return {
        "aggregatehosts": options.host_rule,
        "monthly": options.monthly,
        "include": sorted(options.include),
        "filters": options.filters._replace(excluded_hosts=None).description(),
    }


def as_stored(options: Options, stored: dict[str, Any]) -> Options:
    """With the ledger's way of counting, but for --hosts-from, of which it has only a hash."""
    named = stored["filters"]
    filters = options.filters._replace(
        tlds=tuple(named.get("tld", ())),
        start=named.get("from"),
        end=named.get("to"),
        matches=tuple(named.get("match", ())),
        statuses=tuple(named.get("status", ())),
        mimes=tuple(named.get("mime", ())),
        no_robots=named.get("no-robots", False),
    )
    return options._replace(
        host_rule=stored["aggregatehosts"],
        monthly=stored["monthly"],
        include=frozenset(stored["include"]),
        filters=filters,
    )


def says_how_to_count(options: Options) -> bool:
    """Whether any of the flags was given that `as_stored` can do without."""
    without_list = options._replace(filters=options.filters._replace(hosts=None))
    return stored_options(without_list) != stored_options(Options())


def check_options(summary: str, stored: dict[str, Any], options: Options) -> None:
    if stored != (given := stored_options(options)):
        raise CdxtallyError(
            f"{summary}: it was counted with {as_flags(stored)}, which does not add up "
            f"with {as_flags(given)}; use the same options, or start another summary"
        )


def as_flags(stored: dict[str, Any]) -> str:
    rule = stored["aggregatehosts"]
    flags = [
        "--monthly" if stored["monthly"] else "",
        {"none": "--fullhost", "lvl2": ""}.get(rule, f"--aggregatehosts {rule}"),
        f"--include {','.join(stored['include'])}" if stored["include"] else "",
    ]
    for name, value in stored["filters"].items():
        if isinstance(value, dict):
            size = messages.some(value["hosts"], "host")
            flags.append(f"--{name} (a list of {size} with the hash {value['sha256'][:8]})")
        elif isinstance(value, list):
            flags += [f"--{name} {shlex.quote(word)}" for word in value]
        else:
            flags.append(f"--{name}" if value is True else f"--{name} {value}")
    return " ".join(filter(None, flags)) or "the default options"


def _adopt(summary: str, options: Options) -> int:
    """Check that a summary could have been made with these options, and count its hosts."""
    count, to_row = 0, hosts.row_rule(options.host_rule)
    with scratch_folder(options.tmp_dir) as folder:
        sorter = Sorter(folder, options.memory // 2)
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
