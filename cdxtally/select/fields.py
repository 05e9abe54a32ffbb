"""A record's fields as every output has them, whichever dialect it came in."""

import re

from cdxtally.captures import derived
from cdxtally.captures.batch import Batch
from cdxtally.captures.rules import Kind
from cdxtally.native.columns import Column, Mask, both, either, negated, replace, take
from cdxtally.native.spelling import plain_numbers
from cdxtally.native.texts import choose, contains, equals, fields, has_any, join, starts_with

_MISSING = [b"-", b""]


def is_missing(column: Column) -> Mask:
    return equals(column, _MISSING)


def or_else(column: Column, filler: bytes) -> Column:
    """With one spelling for what is missing."""
    others = equals(column, [text for text in _MISSING if text != filler])
    return choose(others, filler, column) if 1 in others else column


def keys_and_urls(batch: Batch) -> tuple[Column, Column]:
    """A SURT key stays, and any other is made as the surt package does."""
    keys, urls = batch.key, batch.url
    heads = fields(keys, b"/", 0, 1)
    remade = either(negated(has_any(heads, b")")), has_any(heads, b"(?"))
    if 1 not in remade:
        return keys, urls
    # Where a layout has the URL in its key alone, the scheme would be lost with that key.
    if 1 in (lacking := both(remade, is_missing(urls))):
        urls = choose(both(lacking, negated(has_any(keys, b")"))), keys, urls)
    some = batch.take(remade)
    sources = take(urls, remade)
    if 1 in (posted := contains(some.key, [b"__wb_method=", b"__wb_post_data="])):
        whole = choose(starts_with(some.key, [b"http://", b"https://"]), b"", b"http://")
        from_key = both(posted, negated(starts_with(some.key, [b"("])))
        sources = choose(from_key, join([whole, some.key]), sources)
    return replace(keys, remade, derived.surts(_completed(sources, some))), urls


def addresses(batch: Batch) -> Column:
    """Each record's URL. Where the index has none, it is the one that the key stands for."""
    return _completed(keys_and_urls(batch)[1] if 1 in is_missing(batch.url) else batch.url, batch)


def _completed(urls: Column, batch: Batch) -> Column:
    if 1 not in (lacking := is_missing(urls)):
        return urls
    keys = batch.take(lacking).url_key
    return replace(urls, lacking, choose(is_missing(keys), keys, join([b"http://", keys])))


def numbers(column: Column, filler: bytes) -> Column:
    """Whole numbers as JSON spells them, and the filler for all else."""
    if 0 not in (plain := plain_numbers(column)):
        return column
    found = choose(plain, column, filler)
    if 1 not in (odd := negated(either(plain, is_missing(column)))):
        return found
    texts = [text.lstrip(b"0") or b"0" if text.isdigit() else filler for text in take(column, odd)]
    return replace(found, odd, texts)


def unknown_sizes(batch: Batch) -> int:
    return equals(numbers(batch.length, b""), [b""]).count(1)


def status_number(kind: Kind) -> bytes:
    """`0200` is no 200 by the counting rules, and so must not become one."""
    status = kind.status or ""
    return status.encode() if re.fullmatch("0|-?[1-9][0-9]{0,8}", status) else b""


def lacks_status(kind: Kind) -> bool:
    return kind.status is None
