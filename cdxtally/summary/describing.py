"""Works out what a summary's description says, once the summary is written."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from cdxtally.io import guard
from cdxtally.summary.cells import periods_of, with_captures
from cdxtally.summary.columns import encode
from cdxtally.summary.description import Description, write_description
from cdxtally.summary.host_rules import REGISTRABLE, HostSurvey, shared_rules
from cdxtally.summary.parsing import Periods
from cdxtally.summary.reading import Source, read_source
from cdxtally.urls import suffixes

Value = TypeVar("Value")


def describe(summary: str, known: Description) -> None:
    """Write the description of a finished file, with the range of dates that its rows have."""
    periods: set[bytes] = set()
    with guard.only_looking():
        for block in read_source(Source(summary, Periods(), ["n_total"])):
            periods.update(encode(periods_of(with_captures(block.cells)))[0])
    if dates := sorted(period.decode() for period in periods if len(period) in (4, 6)):
        monthly = len(dates[0]) == 6
        known = known._replace(monthly=monthly, first_period=dates[0], last_period=dates[-1])
    write_description(summary, known)


def of_counting(
    name: str,
    host_rule: str,
    monthly: bool,
    include: Iterable[str],
    account: Mapping[str, Any],
    failed_inputs: int = 0,
) -> Description:
    """For a summary of indexes. `account` is as `Account.as_dict` gives it."""
    lines = {key: value for key, value in account.items() if key != "fast_path"}
    kinds = tuple(sorted(include))
    return Description(
        name, host_rule, monthly, kinds, lines, failed_inputs, suffixes.list_version()
    )


def of_sum(name: str, parts: Sequence[HostSurvey], applied_rule: str) -> Description:
    """For the sum of summaries that have been read. It claims only what holds for all of them."""
    described = [part.description or Description("") for part in parts]
    accounts = [about.account for about in described if about.account]
    suffix_list = _agreed(about.suffix_list for about in described)
    return Description(
        name,
        host_rule=_agreed(shared_rules(parts, applied_rule)),
        include=_agreed(about.include for about in described),
        account=add_accounts(accounts) if len(accounts) == len(parts) else None,
        failed_inputs=sum(about.failed_inputs for about in described),
        suffix_list=suffixes.list_version() if applied_rule == REGISTRABLE else suffix_list,
    )


def add_accounts(accounts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    total: dict[str, Any] = {}
    for account in accounts:
        for key, value in account.items():
            if isinstance(value, Mapping):
                total[key] = add_accounts([total.get(key, {}), value])
            else:
                total[key] = total.get(key, 0) + value
    return total


def _agreed(values: Iterable[Value]) -> Value | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
