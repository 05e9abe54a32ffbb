"""The part of the web and the span of time that a comparison is limited to."""

import argparse
from typing import NamedTuple

from cdxtally import messages
from cdxtally.captures.dates import within
from cdxtally.cli.options import check_dates
from cdxtally.urls.hosts import is_under


class Scope(NamedTuple):
    tlds: tuple[str, ...] = ()  # normalised, such as `lu` or `co.uk`; none means all
    start: str | None = None  # 4 to 14 digits, inclusive
    end: str | None = None

    @property
    def has_dates(self) -> bool:
        return bool(self.start or self.end)

    def takes_host(self, host: str) -> bool:
        return not self.tlds or is_under(host, self.tlds)

    def takes_period(self, period: str) -> bool:
        """Whether a year or month touches the span. One that sticks out draws a warning."""
        if not within(period, self.start, self.end):
            return False
        first, last = (period + "0101000000"[len(period) - 4 :], _last_second(period))
        if not (within(first, self.start, self.end) and within(last, self.start, self.end)):
            text = f"the input cannot be cut finer than {period}, so all of that period counts"
            messages.warn(text, once=text)
        return True


EVERYTHING = Scope()


def scope_from(args: argparse.Namespace) -> Scope:
    """From --tld, and from --from and --to where the command has them."""
    start, end = getattr(args, "start", None), getattr(args, "end", None)
    check_dates(start, end)
    return Scope(tuple(sorted(set(args.tld))), start, end)


def _last_second(period: str) -> str:
    from calendar import monthrange

    month = (period + "12")[:6]
    days = monthrange(int(month[:4]), int(month[4:]))[1] if "01" <= month[4:] <= "12" else 31
    return f"{month}{days}235959"
