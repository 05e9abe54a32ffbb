"""The kernels over cells and columns give what their Python twins give."""

import json
import random

import pytest

from cdxtally.summary import cells, columns, joining, relabelling
from cdxtally.summary.parsing import AS_WRITTEN
from mime_counter import KEYS
from tests.twins import assert_twins_agree, stage_outcome

HOSTS = [
    *["a.lu", "a-b.lu", "m.a.lu", "xa.lu", "co.uk", "bbc.co.uk", "b.ck", "a.b.ck", "www.ck"],
    *["lu", "A.LU", "m.bücher.lu", "192.0.2.1", "a..lu", ".lu", "a.lu.", "a._x", "(unknown)"],
]


def some_cells(seed):
    chance = random.Random(seed)
    hosts = chance.sample([*HOSTS, "x" * 9000 + ".a.lu"], chance.randint(1, 8))
    numbers = [0, 0, 1, 9, 10, 10**8, 10**18 - 1, *([2**64] if seed % 4 == 0 else [])]
    return sorted(
        f"{chance.choice(hosts)} {chance.choice([2019, 2020, 999])}:{chance.randrange(12)} "
        f"{chance.choice(numbers)} {chance.choice(numbers)}".encode()
        for _ in range(chance.choice([0, 1, 30, 200]))
    )


def plain(value):
    return (
        [plain(item) for item in value] if isinstance(value, list | tuple | memoryview) else value
    )


def outcome(batch):
    table, kinds = columns.as_columns(batch, 2), relabelling.sift_hosts(batch)
    hosts = columns.take(table.hosts, table.host_ids)
    return plain(
        [
            table,
            kinds,
            cells.collapse(batch),
            [cells.drop_zeros(batch, count) for count in (1, 2)],
            columns.sum_by([table.host_ids, table.period_ids], table.counters),
            columns.sum_by([], table.counters),
            columns.render([b"%", b"", b",", b"\n"], [hosts, *table.counters]),
            [list(joining.join([batch], 12, 2, by_period)) for by_period in (False, True)],
            [relabelling.under_rule(batch, rule, kinds) for rule in ("lvl2", "publicsuffixlist")],
            relabelling.under_domains(batch, ["a.lu", "uk"]),
            relabelling.with_periods(batch, lambda period: period[2:].replace(b"20:1", b"")),
        ]
    )


@pytest.mark.parametrize("seed", range(60))
def test_twins_agree(seed):
    assert_twins_agree(outcome, some_cells(seed))


def test_a_join_cut_into_pieces_splits_no_host(monkeypatch):
    monkeypatch.setattr(joining, "_NUMBERS_AT_ONCE", 1)
    batch = [b"a.lu 2019:0 1", b"a.lu 2020:0 2", b"a.lu 2020:1 4", b"a.lu-x 2018:1 8"]
    assert plain(list(joining.join([batch], 2, 1))) == [
        [[b"a.lu"], [b"0"], [0], [[0, 1]], [0], [[2020], [2020]], [[[3]], [[4]]]],
        [[b"a.lu-x"], [b"0"], [0], [[1]], [0], [[0], [2018]], [[[0]], [[8]]]],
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
