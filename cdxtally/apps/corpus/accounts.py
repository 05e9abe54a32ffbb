"""The account of a run, as cdx-corpus writes it for --stats and keeps it in a checkpoint."""

import json
import re
from typing import Any

from cdxtally.captures.account import Account, Reject
from cdxtally.captures.rules import COUNTED, REJECTED
from cdxtally.io.outputs import open_text_output

_REJECT = re.compile(rf"(.*?):(\d+): ({'|'.join(REJECTED)}), (.*)", re.DOTALL)


def write_stats(account: Account, path: str | None) -> None:
    if path:
        with open_text_output(path) as out:
            print(json.dumps(_counts(account) | {"read": account.read}, sort_keys=True), file=out)


def to_json(account: Account) -> dict[str, Any]:
    rejects = [f"{bad.place}:{bad.number}: {bad.cause}" for bad in account.first_rejects]
    return _counts(account) | {"first_rejects": rejects, "warnings": account.warnings}


def from_json(saved: dict[str, Any]) -> Account:
    account = Account()
    for outcome, count in {
        COUNTED: saved["counted"],
        **saved["left_out"],
        **saved["rejected"],
    }.items():
        account.book(outcome, int(count))
    for found in filter(None, map(_REJECT.fullmatch, saved["first_rejects"])):
        account.first_rejects.append(Reject(found[1], int(found[2]), found[3], "", found[4]))
    account.warnings = dict(saved["warnings"])
    return account


def _counts(account: Account) -> dict[str, Any]:
    left_out, rejected = (
        {reason: count for reason in reasons if (count := account.outcomes[reason])}
        for reasons in (account.left_out, REJECTED)
    )
    return {"counted": account.counted, "left_out": left_out, "rejected": rejected}
