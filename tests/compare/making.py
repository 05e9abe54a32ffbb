"""Small inputs for the tests of overlap, cdx-gaps and cdx-sketch."""

import base64
import hashlib
import json
from collections import Counter

from tests.support import run


def summary(rows):
    """From {host: {period: captures}}. Each capture has ten bytes."""
    lines = []
    for host, periods in rows.items():
        counters = {str(at): {"n_total": n, "s_total": 10 * n} for at, n in periods.items()}
        lines.append(f"{host} {json.dumps(counters)}\n")
    return "".join(lines)


def sha1(payload):
    return base64.b32encode(hashlib.sha1(str(payload).encode()).digest()).decode()


def line(page, date="2020", host="a.lu", digest=None, status=200):
    """An index line in seven columns."""
    key = ",".join(host.split(".")[::-1]) + f")/{page}"
    timestamp = str(date) + "20000615120000"[len(str(date)) :]
    return f"{key} {timestamp} http://{host}/{page} text/html {status} {digest or sha1(page)} 9\n"


def write(folder, **files):
    for name, content in files.items():
        text = content if isinstance(content, str | bytes) else "".join(content)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


def overlap(folder, *words, **options):
    return json.loads(run("overlap", *words, cwd=folder, **options).out)


def exactly(count):
    return {"estimate": count, "low": count, "high": count}


def brute_force(sets):
    """What overlap --by must give for {label: {(year, value), ...}}."""
    counts = Counter(
        (" AND ".join(label for label in sets if member in sets[label]), member[0])
        for member in set().union(*sets.values())
    )
    result = {}
    for (name, year), count in counts.items():
        result.setdefault(name, {})[year] = exactly(count)
    return result
