"""A small crawl in Common Crawl's layout and Parquet schema."""

import base64
import gzip
import random
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq

CRAWL = "CC-MAIN-2025-13"
TLDS = ("com", "de", "fr", "lu", "co.uk")

_TYPES = {
    "url_port": pa.int32(),
    "fetch_time": pa.timestamp("ms", "UTC"),
    "fetch_status": pa.int16(),
    "warc_record_offset": pa.int32(),
    "warc_record_length": pa.int32(),
}
_NAMES = """
    url_surtkey url url_host_name url_host_tld url_host_2nd_last_part url_host_3rd_last_part
    url_host_4th_last_part url_host_5th_last_part url_host_registry_suffix
    url_host_registered_domain url_host_private_suffix url_host_private_domain
    url_host_name_reversed url_protocol url_port url_path url_query fetch_time fetch_status
    fetch_redirect content_digest content_mime_type content_mime_detected content_charset
    content_languages content_truncated warc_filename warc_record_offset warc_record_length
    warc_segment
"""
SCHEMA = pa.schema((name, _TYPES.get(name, pa.string())) for name in _NAMES.split())
ADDED_LATER = [
    "url_host_name_reversed",
    "fetch_redirect",
    "content_charset",
    "content_languages",
    "content_truncated",
]


def host_of(url):
    return urlsplit(url).hostname


def surt(url):
    labels = host_of(url).removeprefix("www.").split(".")
    return f"{','.join(labels[::-1])}){urlsplit(url).path}"


def make_urls(seed, count):
    """In SURT order. Different seeds share some hosts."""
    rng = random.Random(seed)
    hosts = [f"{rng.choice(['www.', 'blog.', ''])}site{n}.{TLDS[n % 5]}" for n in range(60)]
    urls = (f"https://{rng.choice(hosts)}/{rng.randbytes(12).hex()}" for _ in range(count))
    return sorted(urls, key=surt)


def _row(url, status, rng):
    host = host_of(url)
    return {
        "url_surtkey": surt(url),
        "url": url,
        "url_host_name": host,
        "url_host_tld": host.rpartition(".")[2],
        "url_host_name_reversed": ".".join(host.split(".")[::-1]),
        "url_protocol": "https",
        "url_path": urlsplit(url).path,
        "fetch_time": datetime(2025, 3, 15, tzinfo=UTC) + timedelta(seconds=rng.randrange(10**6)),
        "fetch_status": status,
        "content_digest": base64.b32encode(rng.randbytes(20)).decode(),
        "content_mime_type": "text/html",
        "warc_filename": f"crawl-data/{CRAWL}/segments/1/warc/{rng.randrange(900)}.warc.gz",
        "warc_record_offset": rng.randrange(1 << 30),
        "warc_record_length": rng.randrange(1 << 16),
        "warc_segment": "1",
    }


def write_table(path, urls, statuses=(200,), old=False, changes=None):
    """An old file lacks columns and statistics, and has Spark's INT96 times."""
    rng = random.Random(1)
    rows = [_row(url, statuses[n % len(statuses)], rng) for n, url in enumerate(urls)]
    for number, change in (changes or {}).items():
        rows[number] |= change
    table = pa.Table.from_pylist(rows, SCHEMA)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(
        table.drop_columns(ADDED_LATER) if old else table,
        path,
        compression="gzip",
        row_group_size=1000,
        store_schema=False,
        write_statistics=not old,
        use_deprecated_int96_timestamps=old,
    )
    return path


def write_crawl(folder):
    """Returns each subset's files, as a map from path to URLs. The second of `warc` is old."""
    subsets = {"crawldiagnostics": {}, "robotstxt": {}, "warc": {}}
    plan = [("crawldiagnostics", 404, 300), ("robotstxt", 200, 200), *[("warc", 200, 5000)] * 3]
    for number, (subset, status, count) in enumerate(plan):
        urls = make_urls(number, count)
        if old := number == 3:
            urls = urls[::2] + urls[1::2]  # two sorted runs
        path = f"cc-index/table/cc-main/warc/crawl={CRAWL}/subset={subset}/{number}.gz.parquet"
        write_table(folder / path, urls, [status], old)
        subsets[subset][path] = urls
    listing = folder / "crawl-data" / CRAWL / "cc-index-table.paths.gz"
    listing.parent.mkdir(parents=True)
    paths = "".join(f"{path}\n" for files in subsets.values() for path in files)
    listing.write_bytes(gzip.compress(paths.encode()))
    return subsets
