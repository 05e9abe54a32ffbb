"""Single fields: the kernels over columns, URLs, and what people type as flags and queries."""

from contextlib import suppress
from functools import cache
from urllib.parse import parse_qs

from cdxtally import native, values
from cdxtally.apps.lookup import search
from cdxtally.apps.lookup.storage import rows, urls
from cdxtally.apps.lookup.web.cdx_query import parse_query
from cdxtally.captures import dates, derived, filters
from cdxtally.captures.capture import Capture
from cdxtally.native import arrow, columns, groups, samples, spelling, stretches, texts
from cdxtally.urls import matching, patterns
from cdxtally.warc import heads
from fuzz.feeding import as_text
from tests import twins


def url(data):
    """What is derived from a key and a URL."""
    key, _, url = data.partition(b"\n")

    def derive():
        made = derived.url_keys([key], [url]), derived.hosts([key], [url])[0], derived.surts([url])
        return list(map(list, (*made, derived.digest_keys([key]))))

    twins.assert_twins_agree(derive)


def store_row(data):
    url, *facts = [*data.split(b"\n"), *[b"-"] * 7][:8]
    domains, depths = _domains()
    made, declined = native.load().plain_store_rows([url], tuple([f] for f in facts), b"", depths)
    timestamp, *others = map(as_text, facts)
    _row_maker().add(Capture("-", timestamp, as_text(url), *others), expected := [], "", "")
    assert declined[0] or list(made) == expected
    assert rows.parse_row(expected[0], "x").url
    with suppress(search.BadQuery):
        search.parse_target(url.decode(errors="replace"), domains)


@cache
def _domains():
    domains = urls.Domains("lu\nuk\nco.uk\n*.ck\n!www.ck\n")
    return domains, domains.suffix_depths()


@cache
def _row_maker():
    return rows.RowMaker(_domains()[0])


def kernel(data):
    """Three bytes choose a kernel and its numbers, and each line of the rest is a row."""
    choice, number, size = data[:3].ljust(3)
    a = data[3:].split(b"\n")
    b, few, at, size = a[::-1], a[: size % 4], number - 128, 1 + size % 4
    mask = bytes(len(text) & 1 for text in a)
    codes = bytes(sum(text) % 3 for text in a)
    ids = columns.as_ids(list(codes))
    hashes = data[: len(data) & -samples.HASH_SIZE]
    digits = [text for text in a if text.isdigit()]
    calls = [
        *((test, a, few) for test in (texts.equals, texts.starts_with, texts.ends_with)),
        *((test, a, few) for test in (texts.contains, texts.ranks)),
        *((spell, a) for spell in (spelling.as_json, spelling.as_utf8, spelling.plain_numbers)),
        *((change, a) for change in (texts.changes, columns.sort, columns.decoded)),
        (texts.has_any, a, b[0]),
        (texts.cut, a, at, size - 3),
        (texts.fields, a, b" ", number % 4, size),
        (texts.last_fields, a, b".", size),
        (texts.choose, mask, a, b[0]),
        (texts.escape, a, {number: b[0][:6], 0: b""}),
        (texts.join, [a, b[0], b]),
        (texts.render, [a, b[0], b]),
        (texts.gathered, mask, a),
        (columns.lines_of, [data, *few]),
        (columns.chained, [a, [], few]),
        (columns.take, a, mask),
        (columns.take_items, ids, mask),
        (columns.replace, a, mask, b[: sum(mask)]),
        (columns.pick, ids, (a * 3)[:3]),
        (columns.merge_sorted, sorted(a), sorted(few)),
        (stretches.least, mask, a),
        (stretches.count_codes, mask, codes, size),
        (stretches.frequent, a, size),
        (stretches.excess, digits, digits[::-1]),
        (stretches.buckets, a, 1 + number),
        (samples.smallest, hashes, number),
        (samples.row_hashes, a, b, a),
        (samples.quick_hashes, a, b, a, b, number << 56),
        (_grouped, a, b, codes),
        (_as_arrow, a),
    ]
    twins.assert_twins_agree(_plainly, *calls[choice % len(calls)])


def _grouped(a, b, codes):
    ids, added = (known := groups.Dictionary()).encode(a[1:])
    sums = groups.Sums(3, [b"", b"\0\2", b"\1"])
    return ids, list(added), known.holds(b), sums.add(a, b, codes, b), list(sums.drain())


def _as_arrow(rows):
    try:
        return arrow.arrow_buffers(b"\n".join([*rows, b""]), b"tdil")
    except ValueError:
        return ()


def _plainly(function, *arguments):
    result = function(*arguments)
    return result if isinstance(result, bytes | dict) else list(result)


def flag(data):
    """Each reader gives a value, or a ValueError that quotes the text for the user."""
    read, text = _READERS[sum(data[:1]) % len(_READERS)], as_text(data[1:])
    try:
        read(text)
    except ValueError as error:
        assert "'" in str(error) and type(error) is ValueError and "int()" not in str(error)


_READERS = [
    values.byte_size,
    values.date_digits,
    values.seconds,
    values.server_url,
    filters.statuses,
    filters.media_types,
    patterns.endings,
    patterns.key_prefixes,
    lambda text: matching.targets({matching.match_pattern(text)} - {"*"}),
]
_TYPED = ["1.5GiB", "2020-03-31T10:00:00Z", "0.5", "http://u:p@a.lu:80/", "2xx,-1", "image/*,pdf"]
_TYPED += ["lu,.be,http://www.a.lu/x,y", "a.lu/en/*", "https://*.bücher.lu/*"]


def date(data):
    text = as_text(data)
    digits = heads.timestamp(text)
    assert not digits or (len(digits) == 14 and digits.isdigit())
    assert dates.from_unix(dates.from_iso(text)) or not text.strip("-T: Z")


def cdx_query(data):
    given = parse_qs(data[1:].decode(errors="replace"), keep_blank_values=True)
    with suppress(search.BadQuery):
        query = parse_query(given, wayback=data[:1] == b"w")
        for ask in (*query.filters, *query.collapses):
            ask(("lu,a)/",) * 12)


_URLS = [
    "https://www.A.lu:8080/X/%C3%A9/../y/?b=2&a=1#z",
    "http://a.co.uk/(abcdefghijklmnopqrstuvwx)/a;jsessionid=1?sid=1&cfid=2",
    "http://0x7f.1/bücher",
    "http://m.a.b.ck/a/b?c=1",
]
_KEYS = ["lu,a)/x?a=1&b=2", "(lu,a,)/", "sha1:" + "A2" * 16, "sha256:" + "0f" * 32]
_ROWS = b'\x82\x02a.lu 2020\n17\nm.a.lu \xc3\xa9"\n' + b"b" * 40 + b"\n009"

CHECKS = {
    url: list(map("\n".join, zip(_KEYS, _URLS, strict=True))),
    store_row: [f"{each}\n20200101000000\ntext/html\n200\nD\n1\n2\nf.warc" for each in _URLS],
    kernel: [*(bytes([n]) + _ROWS for n in range(36)), b"$  a\t20240229101010\t-1\t17"],
    flag: [chr(number) + text for number, text in enumerate(_TYPED)],
    date: ["2020-1-5 9:05", "2020-01-01T00:00:00.1+02:00", "1538387520", "202001011230"],
    cdx_query: [
        "wurl=a.lu/*&from=2020&filter=!statuscode:2..&collapse=timestamp:8&showResumeKey=true",
        "purl=*.lu&closest=20200101&sort=closest&limit=-5&fl=url,mime&filter=~url:a%2B&page=1",
    ],
}
