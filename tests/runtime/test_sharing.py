"""How work is cut up for workers: inputs into tasks, and sorted lines into ranges."""

import gzip
import os
import random
from itertools import chain, pairwise
from unittest import mock

import pytest

from cdxtally import Options, summarize
from cdxtally.captures import planning
from cdxtally.captures.containers import Opening
from cdxtally.execution import ranges, sorting
from cdxtally.io import inputs
from tests.samples import Sample, expected, parsed, some_samples


@pytest.mark.parametrize("width", [2, 3, 16])
def test_tasks_cover_the_inputs_and_shrink_toward_the_end(tmp_path, monkeypatch, width):
    monkeypatch.setattr(planning, "SMALLEST_TASK", 1000)
    monkeypatch.setattr(planning, "_FILE_COST", 0)
    (path := tmp_path / "a.cdx").write_text("".join(map(Sample.cdx11, some_samples(5000))))
    size = path.stat().st_size
    parts = list(chain(*planning.plan([str(path)], width, Opening(), size // 5)))
    assert [(parts[0].start, parts[-1].end)] == [(0, size)]
    assert all(before.end == part.start for before, part in pairwise(parts))
    sizes = [part.end - part.start for part in parts]
    assert max(sizes) < size / 4.9 and max(sizes[-2:]) < size / (16 * width)
    assert len(parts) < 8 * width


@pytest.mark.usefixtures("forked_workers")
def test_the_last_big_file_is_inflated_ahead_and_counts_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "SMALLEST_TASK", 1000)
    samples, names = some_samples(3000), [str(tmp_path / f"{at}.gz") for at in range(3)]
    for at, name in enumerate(names):
        with gzip.open(name, "wt") as file:
            file.writelines(map(Sample.cdx11, samples[at::3]))
    tasks = planning.plan(names, 2, Opening())
    assert len(tasks) == 3 and not planning.stragglers(tasks, 2)
    monkeypatch.setattr(planning, "_STRAGGLER", 1000)
    assert planning.stragglers(tasks, 2) == {tasks[-1]} and not planning.stragglers(tasks, 1)

    def noted(chunks, read_ahead=inputs.read_ahead):
        with open(tmp_path / "threads", "a") as file:
            file.write("1")
        return read_ahead(chunks)

    monkeypatch.setattr(inputs, "read_ahead", noted)
    summarize(names, tmp_path / "out", Options(jobs=2))
    assert parsed((tmp_path / "out").read_text()) == expected(samples)
    assert (tmp_path / "threads").read_text() == "1"


def filled_sorter(folder, lines, memory):
    sorter = sorting.Sorter(str(folder), memory)
    for at in range(0, len(lines), 50):
        sorter.add(lines[at : at + 50])
    return sorter


def some_lines(count):
    rng = random.Random(count)
    return [b"%d %d" % (rng.paretovariate(0.3) % 997, rng.randrange(50)) for _ in range(count)]


@pytest.mark.parametrize(("most", "jobs"), [(2, 1), (3, 2), (7, 3), (19, 4), (20, 2)])
def test_merging_surplus_runs_loses_no_line_and_leaves_no_file(tmp_path, most, jobs):
    sorter = filled_sorter(tmp_path, lines := some_lines(1000), 1)
    sorter.shrink(most, jobs)
    assert len(os.listdir(tmp_path)) == len(sorter.runs) <= most
    assert list(chain(*sorter.columns())) == sorted(lines)


def test_every_state_on_the_way_holds_every_line_once(tmp_path):
    """A checkpoint records each of them, and may be resumed from any."""
    sorter, states = filled_sorter(tmp_path, lines := some_lines(1000), 1), []

    def merged(runs):
        return sorting.merge(list(map(sorting.read_run, runs)))

    def take_up(runs):
        for state in (states[-1] if states else sorter.runs, runs):
            assert list(chain(*merged(state))) == sorted(lines)
        states.append(runs)

    sorting.merge_surplus(
        sorter.runs, 3, 1, lambda runs: sorting.write_run(str(tmp_path), merged(runs)), take_up
    )
    assert len(states) > 5 and len(states[-1]) == 3


def as_one_item(stream):
    yield os.getpid(), list(chain(*stream))


@pytest.mark.parametrize("memory", [1, 20_000])
def test_ranges_keep_each_key_together(tmp_path, monkeypatch, memory):
    monkeypatch.setattr(ranges, "SMALLEST_RANGE", 500)
    sorter = filled_sorter(tmp_path, lines := some_lines(3030), memory)
    with ranges.in_ranges(sorter, as_one_item, 2, b" ") as items:
        processes, found = zip(*items, strict=True)
    assert os.getpid() not in processes and len(found) > 8
    assert list(chain(*found)) == sorted(lines)
    keys = [{line.split()[0] for line in some} for some in found]
    assert sum(map(len, keys)) == len(set().union(*keys))
    assert sorted(map(str, tmp_path.iterdir())) == sorted(sorter.runs)


def test_workers_end_with_a_reader_that_stops_early(tmp_path, monkeypatch):
    monkeypatch.setattr(ranges, "SMALLEST_RANGE", 500)
    sorter = filled_sorter(tmp_path, some_lines(3000), 20_000)
    with ranges.in_ranges(sorter, as_one_item, 2, b" ") as items:
        worker, _ = next(items)
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def index_of(urls):
    return "".join(f"- 20200101000000 {url} text/html 200 - 9\n" for url in urls)


@pytest.fixture
def indexes(tmp_path, monkeypatch):
    """Two that overlap, and are large enough to be merged in ranges."""
    monkeypatch.setattr(ranges, "SMALLEST_RANGE", 2000)
    urls = [f"http://{'a.' * (n % 2)}site{n % 7}.lu/{n}" for n in range(3000)]
    for name, some in (("a.cdx", urls[:2000] * 2), ("b.cdx", urls[1500:])):
        (tmp_path / name).write_text(index_of(some))


def test_overlap_in_ranges(indexes, command):
    words = "overlap", "--by", "url", "a.cdx", "b.cdx", "--memory", "100K"
    shared = command(*words, "-j", 3).out
    assert shared == command(*words, "-j", 1).out
    assert all(f'"estimate": {count},' in shared for count in (1500, 500, 1000))


def test_a_summary_merged_in_ranges(tmp_path, monkeypatch, command):
    monkeypatch.setattr(ranges, "SMALLEST_RANGE", 2000)
    urls = [f"http://site{n % 1000}.lu/{n}" for n in range(3000)]
    for number in range(3):
        (tmp_path / f"{number}.cdx").write_text(index_of(urls[1000 * number :][:1000]))
    with mock.patch.object(ranges, "key_ranges", wraps=ranges.key_ranges) as cutting:
        rows = command("cdx-summarize", ".", "--memory", "100K", "-j", 3).out.splitlines()
    assert cutting.called and len(rows) == 1000 and rows == sorted(rows)
    assert all('"n_total": 3,' in row and '"s_total": 27}' in row for row in rows)
