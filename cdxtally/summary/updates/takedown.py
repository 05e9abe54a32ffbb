"""Takes the rows of excluded hosts out of a summary."""

from collections.abc import Iterator

from cdxtally.errors import CdxtallyError
from cdxtally.execution.sorting import Columns
from cdxtally.native.columns import Column, decoded, negated, take
from cdxtally.native.groups import dictionary_of
from cdxtally.summary.cells import count_hosts, hosts_of
from cdxtally.summary.updates.ledger import Ledger
from cdxtally.urls.host_sets import HostSet, as_host_set
from cdxtally.urls.hosts import row_rule


class Takedown:
    """The hosts that a ledger excludes, once those that a run names have joined them."""

    def __init__(self, ledger: Ledger, given: HostSet | None) -> None:
        listed = given.lines.decode().split() if given else []
        self.added = sorted(set(listed).difference(ledger.excluded_hosts))
        ledger.excluded_hosts = sorted(ledger.excluded_hosts + self.added)
        self.hosts = as_host_set(ledger.excluded_hosts) if ledger.excluded_hosts else None
        self.rows = 0  # that were taken out
        self._host_rule = ledger.options["aggregatehosts"]

    def applied(self, stream: Columns, summary: str) -> Iterator[Column]:
        """A folded stream of cells, without those of the hosts."""
        if not self.hosts:
            yield from stream
            return
        to_row = row_rule(self._host_rule)
        inside = {row: host for host in self.added if (row := to_row(host)) != host}
        shared_rows = dictionary_of([row.encode() for row in inside])
        for cells in stream:
            excluded = self.hosts.covers(hosts := hosts_of(cells))
            self.rows += count_hosts(take(cells, excluded))
            cells, hosts = take(cells, negated(excluded)), take(hosts, negated(excluded))
            for row in decoded(take(hosts, shared_rows.holds(hosts))):
                raise CdxtallyError(
                    f"{summary}: the row {row} does not tell {inside[row]} apart from its other "
                    f"hosts; exclude all of {row}, or count the batches into a new summary "
                    "with this --exclude-hosts"
                )
            yield cells
