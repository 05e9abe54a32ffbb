"""A store is the same when workers share its merge."""

from itertools import chain

from cdxtally.apps.lookup.storage.segments import Segment
from cdxtally.execution import ranges
from tests.lookup.archive import index_of


def test_a_store_built_in_ranges(command, tmp_path, monkeypatch):
    monkeypatch.setattr(ranges, "SMALLEST_RANGE", 2000)
    urls = [f"http://{'a.' * (n % 2)}site{n % 7}.lu/{n}" for n in range(3000)]
    for name, some in (("a.cdx", urls[:2000] * 2), ("b.cdx", urls[1500:])):
        (tmp_path / name).write_text(index_of(some))
    for jobs in (1, 3):
        words = "cdx-lookup", "build", f"store{jobs}", "--crawl", "a", "--memory", "1M", "-j", jobs
        assert "2,000 captures added" in command(*words, "a.cdx").err
        assert "1,000 captures added; crawl a has 3,000" in command(*words, "b.cdx").err
    for pattern, count in (("*.sqlite", 4500), ("*.keys", 3000)):
        one, three = (stored_rows(tmp_path / f"store{jobs}", pattern) for jobs in (1, 3))
        assert one == three and len(one) == count


def stored_rows(store, pattern):
    [path] = store.glob(pattern)
    return list(chain(*Segment(str(path)).columns()))
