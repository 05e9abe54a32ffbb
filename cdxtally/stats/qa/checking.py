"""From one or two crawls to the hosts that need a look."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cdxtally.captures.account import Account
from cdxtally.captures.containers import Input
from cdxtally.captures.scan import ScanOptions, scan
from cdxtally.execution.budget import usable_cores
from cdxtally.execution.sorting import Sorter
from cdxtally.execution.workers import open_pool
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column, either, take, take_items
from cdxtally.native.groups import Dictionary, Memo, dictionary_of
from cdxtally.native.stretches import frequent, outweighs
from cdxtally.native.texts import changes, fields, join
from cdxtally.stats.lines import NO_DIGEST
from cdxtally.stats.qa.fates import ANSWERED, LOST, OLD, Fate, having, weights
from cdxtally.stats.qa.findings import (
    FEWEST_SAME,
    Finding,
    finding_for,
    may_need_a_look,
    needs_a_look,
)
from cdxtally.stats.qa.hosts import (
    Host,
    Marked,
    UrlCounts,
    by_host,
    details_of,
    hosts_of,
    small_host,
    urls_of,
)
from cdxtally.stats.qa.sink import CrawlSink

_MOST_SHARES = 8
_WORST = 10**15 - 1


class CrawlInputs(NamedTuple):
    new: Sequence[Input]
    old: Sequence[Input] | None = None


class Alert(NamedTuple):
    """A row of the result. Without an old crawl, two of its numbers are None."""

    host: str
    finding: str
    urls: int
    old_urls: int | None
    lost_urls: int | None
    evidence: str
    example_url: str


class Checked(NamedTuple):
    """Its rows can be read as long as the workspace lasts."""

    lines: Sorter  # a rank and a tab, and then an alert's fields or a seed
    findings: Counter[str]
    hosts: int  # that were checked
    has_old: bool

    def alerts(self) -> Iterator[Alert]:
        """The worst first."""
        for lines in self.lines.columns():
            for line in lines:
                _, host, finding, *numbers, evidence, url = line.decode().split("\t")
                urls, old, lost = map(int, numbers)
                if self.has_old:
                    yield Alert(host, finding, urls, old, lost, evidence, url)
                else:
                    yield Alert(host, finding, urls, None, None, evidence, url)

    def seeds(self) -> Iterator[Column]:
        return (fields(lines, b"\t", 2, 1) for lines in self.lines.columns())


class _Share(NamedTuple):
    lines: Sorter
    space: Workspace
    has_old: bool
    for_seeds: bool


def check_crawl(
    crawls: CrawlInputs,
    options: ScanOptions,
    space: Workspace,
    account: Account,
    for_seeds: bool = False,
) -> Checked:
    """With `for_seeds` the result has `seeds`, and otherwise `alerts`."""
    width = min(options.jobs or usable_cores(), _MOST_SHARES)
    has_old = crawls.old is not None
    sink = CrawlSink(space, width, options.include, for_seeds)
    scan(crawls.new, options, sink, account)
    if crawls.old is not None:
        old = CrawlSink(space, width, options.include, for_seeds, is_old=True)
        scan(crawls.old, options, old, account)
        sink.merge(old.finish())
    account.size_unknown = sink.size_unknown
    if not any(sorter.runs for sorter in sink.sorters):
        width = 1  # too little to be worth a process
    own = space._replace(memory=space.memory // width)
    shares = [_Share(sorter, own, has_old, for_seeds) for sorter in sink.sorters]
    if width > 1:
        shares = [share._replace(lines=share.lines.for_transport()) for share in shares]
    lines, findings, hosts = Sorter(space.folder, space.memory // 8), Counter[str](), 0
    with open_pool(width) as pool:
        for checked in pool.map(_check_share, shares):
            lines.absorb(checked.lines)
            findings += checked.findings
            hosts += checked.hosts
    return Checked(lines, findings, hosts, has_old)


def _check_share(share: _Share) -> Checked:
    out, findings = Sorter(share.space.folder, share.space.memory // 8), Counter[str]()
    screen, seen = Memo(lambda packed: needs_a_look(UrlCounts.unpack(packed))), 0
    for some in by_host(share.lines.columns(), share.space):
        if isinstance(some, Host):
            suspects, count = [some], int(bool(some.counts.answered or some.counts.old))
        else:
            suspects, count = _suspects(some, screen)
        seen += count
        alerts = []
        for host in suspects:
            if not (finding := finding_for(host)):
                continue
            findings[finding.name] += 1
            if not share.for_seeds:
                alerts.append(_alert_line(host, finding))
                continue
            for lines in host.lines(*LOST if share.has_old else (Fate.REFUSED, Fate.FAILED)):
                out.add(join([_start(host, finding).encode(), urls_of(lines)]))
        out.add(alerts)
    return Checked(out.for_transport(), findings, seen, share.has_old)


def _suspects(chunk: Marked, screen: Memo[bool]) -> tuple[list[Host], int]:
    """The hosts that Python must look at, and the number of all that have more than robots.txt."""
    hosts = hosts_of(chunk.lines)
    starts = changes(hosts)
    names = take(hosts, starts)
    repeating = _repeating(chunk, hosts).holds(names)
    sifted = either(may_need_a_look(starts, chunk.fates), repeating)
    counts = chunk.counts(starts, sifted)
    chosen = either(screen.codes(counts), take_items(repeating, sifted))
    pairs = zip(take(take(names, sifted), chosen), take(counts, chosen), strict=True)
    seen = outweighs(starts, chunk.fates, weights(*ANSWERED, *OLD), weights(), 0)
    return [
        small_host(chunk, name, UrlCounts.unpack(packed)) for name, packed in pairs
    ], seen.count(1)


def _repeating(chunk: Marked, hosts: Column) -> Dictionary:
    """The hosts that give one payload for many pages."""
    pages = having(chunk.fates, Fate.PAGE, Fate.REVISIT)
    pairs = join([take(hosts, pages), b" ", details_of(take(chunk.lines, pages))])
    repeated = (pair.split(b" ") for pair in frequent(pairs, FEWEST_SAME))
    return dictionary_of([host for host, digest in repeated if digest != NO_DIGEST])


def _start(host: Host, finding: Finding) -> str:
    """Sorts the worst first: the most URLs lost or in trouble, and then the largest."""
    harm = max(host.counts.lost, finding.affected)
    return f"{_WORST - harm}{_WORST - host.counts.held}\t{host.name}\t"


def _alert_line(host: Host, finding: Finding) -> bytes:
    counts = host.counts
    facts = (
        finding.name,
        counts.held,
        counts.old,
        counts.lost,
        finding.evidence,
        finding.example_url,
    )
    return (_start(host, finding) + "\t".join(map(str, facts))).encode()
