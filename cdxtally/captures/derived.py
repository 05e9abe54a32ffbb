"""Columns that follow from a record's fields. C takes the plain forms, and the rules the rest."""

import threading
from collections.abc import Callable
from functools import cache

from cdxtally import native
from cdxtally.native.columns import Column, Mask, both, decoded, replace, take
from cdxtally.native.groups import Memo
from cdxtally.native.texts import equals, fields, join, last_fields
from cdxtally.urls import hosts as host_rules


def hosts(keys: Column, urls: Column, wanted: Mask | None = None) -> tuple[Column, Mask]:
    """Each record's host or an empty text, and the rows where the rules had to be asked.

    Outside `wanted`, a host may be empty although there is one.
    """
    found, odd = _plain("plain_hosts", keys)
    if wanted is not None and 1 in odd:
        odd = both(odd, wanted)
    if 1 not in odd:
        return found, odd
    keys, urls = take(keys, odd), take(urls, odd)
    sites = join([fields(keys, b"/", 0, 1), b"/", fields(urls, b"/", 0, 3)])
    asked = _memos.sites.texts(sites)
    asked = _completed(asked, equals(asked, [b""]), _any_host, keys, urls)
    return replace(found, odd, asked), odd


def domains(names: Column, odd: Mask, rule: str) -> Column:
    if rule == "none":
        return names
    if rule != "lvl2":
        return _memos.domains[rule].texts(names)
    rows = last_fields(names, b".", 2)
    return replace(rows, odd, _memos.domains[rule].texts(take(names, odd))) if 1 in odd else rows


def url_keys(keys: Column, urls: Column) -> Column:
    from cdxtally.urls.keys import url_key

    return _completed(*_plain("plain_url_keys", keys, urls), url_key, keys, urls)


def surts(urls: Column) -> Column:
    from cdxtally.urls.surt import surt

    keys, declined = _plain("plain_surts", urls)
    if 1 not in declined:
        return keys
    # A URL that has no key stands for itself, stray bytes included.
    answers = map(surt, decoded(take(urls, declined)))
    return replace(keys, declined, [key.encode(errors="surrogateescape") for key in answers])


def digest_keys(digests: Column) -> Column:
    from cdxtally.captures.digests import canonical_digest

    def spelling(digest: str) -> str:
        return ":".join(canonical_digest(digest))

    return _completed(*_plain("plain_digests", digests), spelling, digests)


@cache
def table_of(chosen: frozenset[str], names: tuple[str, ...]) -> bytes:
    """For `bytes.translate`: 1 at the position of each chosen name."""
    return bytes(name in chosen for name in names).ljust(256, b"\0")


def _plain(kernel: str, *columns: Column) -> tuple[Column, Mask]:
    """What C makes of the rows, and those that it declines. Without C, that is all of them."""
    if extension := native.load():
        result: tuple[Column, Mask] = getattr(extension, kernel)(*columns)
        return result
    return [b""] * len(columns[0]), b"\1" * len(columns[0])


def _completed(found: Column, declined: Mask, rule: Callable[..., str], *columns: Column) -> Column:
    if 1 not in declined:
        return found
    answers = map(rule, *(decoded(take(column, declined)) for column in columns))
    return replace(found, declined, list(map(str.encode, answers)))


def _site_host(site: bytes) -> bytes:
    """The host, if the starts of the key and of the URL settle it."""
    key, _, url = site.decode(errors="surrogateescape").partition("/")
    host = host_rules.key_host(key) or (host_rules.url_host(url) and _any_host(key, url))
    return (host or "").encode()


def _any_host(key: str, url: str) -> str:
    return host_rules.capture_host(key, url) or ""


def _row_memo(rule: str) -> Memo[bytes]:
    to_row = host_rules.row_rule(rule)
    return Memo(lambda host: to_row(host.decode()).encode() if host else host)


class _Memos(threading.local):
    """A Dask worker runs tasks in threads."""

    def __init__(self) -> None:
        self.sites = Memo(_site_host)
        self.domains = {rule: _row_memo(rule) for rule in host_rules.HOST_RULES}


_memos = _Memos()
