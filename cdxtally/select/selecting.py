"""Writes the chosen records of some inputs as lines: as they come, sorted, or without repeats."""

from collections.abc import Iterator, Sequence

from cdxtally.captures.account import Account
from cdxtally.captures.scan import ScanOptions, scan
from cdxtally.execution.sorting import Sorter
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column
from cdxtally.native.texts import render
from cdxtally.select.repeats import without_repeats
from cdxtally.select.sinks import Gaps, LineSink, Selection, SortedLineSink, Write

_SORTER_SHARE = 0.5  # of the memory, beside the search for repeats


def write_selection(
    names: Sequence[str],
    selection: Selection,
    options: ScanOptions,
    space: Workspace,
    write: Write,
    account: Account,
) -> int:
    """Returns the number of lines. `write` gets them in chunks that may end anywhere."""
    if selection.unique:
        gaps, stream = _unique(names, selection, options, space, account)
    elif selection.sort:
        gaps, stream = _sorted(names, selection, options, space, account)
    else:
        scan(names, options, sink := LineSink(space, selection, write), account)
        _book(sink.spooled.gaps, selection, account)
        return account.counted
    _book(gaps, selection, account)
    count = 0
    for lines in filter(None, stream):
        write(render([lines, b"\n"]))
        count += len(lines)
    return count


def _sorted(
    names: Sequence[str],
    selection: Selection,
    options: ScanOptions,
    space: Workspace,
    account: Account,
) -> tuple[Gaps, Iterator[Column]]:
    from cdxtally.select.presorted import find_sorted

    merged, streams = find_sorted(names, selection, options, space.memory * 3 // 4)
    sink = SortedLineSink(space._replace(memory=space.memory // 3) if merged else space, selection)
    for file in merged:
        account.add(file.account)
        sink.gaps.add(file.gaps)
    positions = {file.position for file in merged}
    scan([name for at, name in enumerate(names) if at not in positions], options, sink, account)
    return sink.gaps, sink.sorter.columns(*streams)


def _unique(
    names: Sequence[str],
    selection: Selection,
    options: ScanOptions,
    space: Workspace,
    account: Account,
) -> tuple[Gaps, Iterator[Column]]:
    scan(names, options, sink := LineSink(space, selection), account)
    lines, identities, gaps = sink.spooled
    stream = without_repeats(lines.drain(), identities.drain(), space)
    if not selection.sort:
        return gaps, stream
    sorter = Sorter(space.folder, int(space.memory * _SORTER_SHARE))
    for some in stream:
        sorter.add(some)
    return gaps, sorter.columns()


def _book(gaps: Gaps, selection: Selection, account: Account) -> None:
    account.size_unknown += gaps.sizes
    if gaps.statuses and selection.form != "urls":
        account.warnings["status"] = (
            f"records from a layout with no status column get none ({gaps.statuses:,}); "
            "a summary of the output counts them only with --include no_status"
        )
