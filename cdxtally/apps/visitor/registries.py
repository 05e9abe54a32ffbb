"""The APIs of Crossref and DataCite: who registers DOIs, and a random few of each one's."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from cdxtally import messages
from cdxtally.apps.visitor.dois import parse_doi
from cdxtally.apps.visitor.settings import user_agent
from cdxtally.names import shown
from cdxtally.net.http import Client
from cdxtally.net.retries import HttpError

Value = TypeVar("Value")
Groups = dict[str, int | None]  # members or prefixes, with their number of DOIs if known

_PAGE_SIZE = 1000
_DURATION = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(ms|s|m|h|)")
_SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


class Registry(ABC):
    """Asks one thing at a time, which no concurrency limit forbids."""

    source: str
    group_name: str
    intervals: tuple[float, float]  # between requests, without and with a contact address

    def __init__(self, api: str, mailto: str | None) -> None:
        self.api, self._mailto = api.rstrip("/"), mailto
        self.client = Client(
            interval=self.intervals[bool(mailto)],
            busy_wait=2.0,
            headers={"User-Agent": user_agent(mailto)},
        )

    @abstractmethod
    def groups(self) -> Groups:
        """All that may have DOIs."""

    @abstractmethod
    def random_dois(self, group: str, count: int) -> list[str]:
        """At most `count` of a group's DOIs."""

    def _ask(self, route: str, query: dict[str, Any], read: Callable[[Any], Value]) -> Value:
        url = f"{self.api}/{route}"
        response = self.client.get(url, params={**query, "mailto": self._mailto})
        if (interval := stated_interval(response.headers)) is not None:
            self.client.rate.interval = interval
        # Counted from the reply, so that no delay on the way can bring two requests closer.
        self.client.rate.pause(self.client.rate.interval)
        try:
            return read(response.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            message = f"{shown(url)}: the reply is not what this API sends; check --api"
            raise HttpError(message, response.status_code) from None

    def _check_whole(self, listed: int, total: int, noun: str) -> None:
        if listed < total:
            messages.warn(
                f"{shown(self.api)} listed only {listed:,} of its {total:,} {noun}, so the others "
                f"are not sampled; name them with --{self.group_name}"
            )


class Crossref(Registry):
    source = "crossref-api"
    group_name = "member"
    intervals = (0.2, 0.1)

    def groups(self) -> Groups:
        members: Groups = {}
        while True:
            known = len(members)
            page, total = self._ask("members", {"rows": _PAGE_SIZE, "offset": known}, _members)
            members |= page
            if len(members) == known or (total and len(members) >= total):
                self._check_whole(len(members), total, "members")
                return {member: size for member, size in members.items() if size != 0}

    def random_dois(self, group: str, count: int) -> list[str]:
        query = {"filter": f"member:{group}", "sample": count, "select": "DOI"}
        return self._ask("works", query, lambda reply: _dois(reply["message"]["items"], "DOI"))


class DataCite(Registry):
    source = "datacite-api"
    group_name = "prefix"
    intervals = (300 / 500, 300 / 1000)  # its limits are for five minutes

    def groups(self) -> Groups:
        prefixes, total = self._listing({})
        if len(prefixes) < total:  # past 10,000 items it repeats a page, so come from the far end
            prefixes |= self._listing({"sort": "-name"})[0]
        self._check_whole(len(prefixes), total, "prefixes")
        return dict.fromkeys(prefixes.values())

    def _listing(self, order: dict[str, str]) -> tuple[dict[str, str], int]:
        """Each item's prefix, for as long as pages bring new items, and the stated total."""
        prefixes: dict[str, str] = {}
        number = 0
        while True:
            known, number = len(prefixes), number + 1
            query = {"page[size]": _PAGE_SIZE, "page[number]": number, **order}
            page, total = self._ask("prefixes", query, _prefixes)
            prefixes |= page
            if len(prefixes) == known or (total and len(prefixes) >= total):
                return prefixes, total

    def random_dois(self, group: str, count: int) -> list[str]:
        query = {"random": "true", "page[size]": count, "prefix": group, "disable-facets": "true"}
        return self._ask("dois", query, lambda reply: _dois(reply["data"], "id"))


def stated_interval(headers: Mapping[str, str]) -> float | None:
    """The seconds between requests that a reply's rate headers allow."""
    limit = headers.get("x-rate-limit-limit", "").strip()
    period = _DURATION.fullmatch(headers.get("x-rate-limit-interval", "").strip())
    if not period or not re.fullmatch(r"[1-9][0-9]{0,8}", limit):
        return None
    return float(period[1]) * _SECONDS[period[2]] / int(limit)


def _members(reply: Any) -> tuple[Groups, int]:
    members: Groups = {}
    for member in reply["message"]["items"]:
        size = (member.get("counts") or {}).get("total-dois")
        members[str(member["id"])] = None if size is None else int(size)
    return members, int(reply["message"].get("total-results") or 0)


def _prefixes(reply: Any) -> tuple[dict[str, str], int]:
    prefixes = {}
    for item in reply["data"]:
        # In a list of clients' prefixes, the item's own id is that of the pairing.
        related = item.get("relationships", {}).get("prefix", {}).get("data")
        prefixes[str(item["id"])] = str((related or item)["id"])
    return prefixes, int(reply.get("meta", {}).get("total") or 0)


def _dois(items: Any, field: str) -> list[str]:
    return [doi for item in items if (doi := parse_doi(item[field]))]
