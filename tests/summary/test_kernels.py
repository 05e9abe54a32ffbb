"""The kernels over cells and columns give what their Python twins give."""

import json
import random
import re
from pathlib import Path

import pytest

from cdxtally.native.columns import decoded, numbers_of
from cdxtally.summary import cells, columns, joining, relabelling
from cdxtally.summary.parsing import AS_WRITTEN
from cdxtally.urls import hosts, suffixes
from mime_counter import KEYS
from tests.twins import assert_twins_agree, stage_outcome

HOSTS = [
    *["a.lu", "a-b.lu", "m.a.lu", "xa.lu", "co.uk", "bbc.co.uk", "b.ck", "a.b.ck", "www.ck"],
    *[
        "lu",
        "A.LU",
        "m.bücher.lu",
        "192.0.2.1",
        "a..lu",
        ".lu",
        "a.lu.",
        "a._x",
        "m.a.test",
        "(unknown)",
    ],
]


def some_cells(seed):
    chance = random.Random(seed)
    names = chance.sample([*HOSTS, "x" * 9000 + ".a.lu"], chance.randint(1, 8))
    numbers = [0, 0, 1, 9, 10, 10**8, 10**18 - 1, *([2**64] if seed % 4 == 0 else [])]
    return sorted(
        f"{chance.choice(names)} {chance.choice([2019, 2020, 999])}:{chance.randrange(12)} "
        f"{chance.choice(numbers)} {chance.choice(numbers)}".encode()
        for _ in range(chance.choice([0, 1, 30, 200]))
    )


def plain(value):
    is_whole = isinstance(value, bytes | int | set | dict)
    return value if is_whole else [plain(item) for item in value]


def outcome(batch):
    table, kinds = columns.as_columns(batch, 2), relabelling.sift_hosts(batch)
    keys = [numbers_of(table.host_ids), numbers_of(table.period_ids)]
    return plain(
        [
            table,
            kinds,
            cells.fold(batch),
            cells.collapse(batch),
            [cells.drop_zeros(batch, count) for count in (1, 2)],
            columns.sum_by(keys, table.counters),
            columns.sum_by([], table.counters),
            columns.where_zero(*table.counters),
            columns.separated(b",", list(map(columns.decimals, table.counters)) * 40),
            [list(joining.join([batch], 12, 2, by_period)) for by_period in (False, True)],
            relabelling.with_periods(batch, lambda period: period[2:].replace(b"20:1", b"")),
        ]
    )


@pytest.mark.parametrize("rule", hosts.HOST_RULES)
def test_rows_by_the_batch_are_those_of_the_rule(rule):
    """Also at and below the rules of the suffix list."""
    text = Path(suffixes.list_path()).read_text(encoding="utf-8")
    listed = [name.lstrip("!*.") for name in re.findall(r"(?m)^[^/\s]\S*", text)]
    listed = listed[::7] + re.findall(r"(?m)^[!*]\.?(\S+)", text)
    names = HOSTS + [start + name for name in listed for start in ("", "a.", "b.a.", "c.b.a.")]
    kinds = relabelling.sift_hosts([f"{name} 2020 1".encode() for name in names])
    rows = [hosts.row_rule(rule)(hosts.normalize_host(name) or name) for name in names]
    assert decoded(relabelling.rows_of(kinds, rule)) == rows


@pytest.mark.parametrize("seed", range(60))
def test_twins_agree(seed):
    assert_twins_agree(outcome, some_cells(seed))


def test_a_join_cut_into_pieces_splits_no_host(monkeypatch):
    monkeypatch.setattr(joining, "_NUMBERS_AT_ONCE", 1)
    batch = [b"a.lu 2019:0 1", b"a.lu 2020:0 2", b"a.lu 2020:1 4", b"a.lu-x 2018:1 8"]
    assert plain(list(joining.join([batch], 2, 1))) == [
        [[b"a.lu"], [b"0"], bytes(4), [[0, 1]], bytes(4), [[2020], [2020]], [[[3]], [[4]]]],
        [[b"a.lu-x"], [b"0"], bytes(4), [[1]], bytes(4), [[0], [2018]], [[[0]], [[8]]]],
    ]


@pytest.mark.parametrize("seed", range(5))
def test_twins_agree_on_damage_far_from_the_end_of_a_block(seed):
    """There C reads counters by a quicker way."""
    chance = random.Random(seed)
    filler = f"z.lu {json.dumps({'2020': dict.fromkeys(KEYS, 1)})}\n".encode() * 3
    for _ in range(200):
        keys = [key for key in KEYS if chance.random() < 0.3 * (seed + 1)]
        counters = {key: chance.choice([0, 7, 10, 10**19, 10**25]) for key in keys}
        line = bytearray(f"a.lu {json.dumps({'2020': counters})}\n".encode())
        at = chance.randrange(len(line))
        line[at : at + chance.randrange(2)] = chance.choice([b"", b"0", b" ", b",", b"}", b"\n"])
        assert_twins_agree(stage_outcome, bytes(line) + filler, AS_WRITTEN, False)
