"""The hosts or URLs of one index, whatever its format."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import islice
from typing import IO, NamedTuple

from cdxtally.apps.corpus.outcomes import Outcomes
from cdxtally.apps.corpus.selection import EVERYTHING, SUCCESSES, Selection, on_one_line
from cdxtally.captures import rules
from cdxtally.captures.account import Account
from cdxtally.captures.capture import MISSING, Capture
from cdxtally.captures.containers import PARQUET, Opening
from cdxtally.captures.iterating import counted_captures, read_captures
from cdxtally.io import inputs
from cdxtally.names import is_url, shown
from cdxtally.sources.services import Patience
from cdxtally.urls import hosts

_BLOCK_LINES = 4096
_BUSY_WAIT = 1.0  # Common Crawl asks for a second's pause after a 503


class Access(NamedTuple):
    """How inputs are reached."""

    patience: Patience
    credentials: str | None  # the prefix of their variables; None for that of any input
    tmp_dir: str | None


def read_values(
    name: str, selection: Selection, access: Access, outcomes: Outcomes
) -> Iterator[bytes]:
    """Blocks of whole lines. `outcomes` is complete once they are read.

    URLs keep the index's order. Each block of hosts is sorted, and has no repeats.
    """
    with ExitStack() as stack:
        if file := _open_parquet(name, access, stack):
            from cdxtally.apps.corpus.columnar import Table

            table = Table(shown(name), file, selection)
            if table.has_shortcut():
                yield from table.blocks(outcomes)
                return
    with closing(_capture_values(name, selection, access, outcomes)) as values:
        limited = islice(values, selection.limit_rows)
        while lines := list(islice(limited, _BLOCK_LINES)):
            lines = lines if selection.wants_urls else sorted(set(lines))
            yield "\n".join([*lines, ""]).encode(errors="surrogateescape")


def looks_like_parquet(name: str) -> bool:
    return shown(name).lower().endswith(".parquet")


def _open_parquet(name: str, access: Access, stack: ExitStack) -> IO[bytes] | None:
    """The input, if it is Parquet and can be read out of order."""
    if is_url(name) and looks_like_parquet(name):
        from cdxtally.net import http, remote

        delay, retries, timeout = access.patience
        client = http.Client(
            interval=delay or 0,
            retries=retries,
            timeout=timeout,
            busy_wait=_BUSY_WAIT,
            credentials=access.credentials or remote.CREDENTIALS,
        )
        # With no buffer of ours, which would fetch the start of the next column too.
        size, read = remote.range_reader(name, stack.enter_context(client))
        return stack.enter_context(remote.RangeFile(name, size, read))  # type: ignore[return-value]
    if inputs.file_size(name):
        file = stack.enter_context(inputs.open_seekable(name))
        if file.read(len(PARQUET)) == PARQUET:
            return file
    return None


def _capture_values(
    name: str, selection: Selection, access: Access, outcomes: Outcomes
) -> Generator[str, None, None]:
    account, passed_over = Account(selection.strict), Outcomes()
    captures = _captures(name, selection, Opening(tmp_dir=access.tmp_dir), account)
    taken = 0
    try:
        for capture, row in captures:
            url = capture.url.removeprefix("<").removesuffix(">")
            needs_host = selection.tlds or not selection.wants_urls
            host = (url not in MISSING and hosts.url_host(url) if needs_host else None) or row
            if reason := _reason_against(capture, host, selection):
                passed_over.left_out[reason] += 1
            else:
                taken += 1
                yield on_one_line(url) if selection.wants_urls else host
    finally:  # also when --limit-rows ends the reading
        captures.close()
        outcomes.add(Outcomes.of_index(account, taken))
        outcomes.add(passed_over)


def _captures(
    name: str, selection: Selection, opening: Opening, account: Account
) -> Generator[tuple[Capture, str], None, None]:
    """Captures, each with the host that a summary counts it under, or an empty one."""
    if selection.subset == SUCCESSES:
        for capture, host, _ in counted_captures(name, account, selection.include, opening):
            yield capture, host
    else:
        for capture in read_captures(name, account, opening):
            yield capture, hosts.capture_host(capture.key, capture.url) or ""


def _reason_against(capture: Capture, host: str, selection: Selection) -> str | None:
    if selection.subset != SUCCESSES:
        scheme = rules.capture_scheme(capture)
        verdict = rules.verdict(rules.Kind(scheme, capture.mime, capture.status), selection.include)
        if verdict == "non_web" or not host:
            return "non_web"
        if selection.subset not in (EVERYTHING, _side_subset(capture, verdict)):
            return "subset"
    if not selection.has_tld(host):
        return "tld"
    return "no_url" if selection.wants_urls and capture.url in MISSING else None


def _side_subset(capture: Capture, verdict: str) -> str | None:
    """Where Common Crawl would file a capture, if not with the pages."""
    if "/robotstxt/" in capture.filename or capture.url.endswith("/robots.txt"):
        return "robotstxt"
    return None if verdict == rules.COUNTED else "crawldiagnostics"
