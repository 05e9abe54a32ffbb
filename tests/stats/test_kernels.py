"""The kernels that reduce columns, in C and in Python."""

import random

import pytest

from cdxtally.native import stretches
from cdxtally.native.columns import as_ids
from tests.twins import assert_twins_agree


def answer(name, *arguments):
    result = getattr(stretches, name)(*arguments)
    return result if isinstance(result, bytes | dict) else list(result)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (("stretch_ids", b"\0\0\1\1\0"), as_ids([0, 0, 1, 2, 2])),
        (("least", b"\1\0\0\1", [b"b", b"a", b"a", b"z"]), b"\0\1\0\1"),
        (("count_codes", b"\1\0\0\1", b"\1\7\1\0", 2), [as_ids([0, 2]), as_ids([1, 0])]),
        (("outweighs", b"\1\0\1\0", b"\3\0\2\1", bytes(range(256)), b"\1" * 256, 0), b"\1\1"),
        (("outweighs", b"\1\0\1\0", b"\2\0\2\1", bytes(range(256)), b"\1" * 256, 0), b"\0\1"),
        (("frequent", [b"a", b"", b"b", b"a", b""], 2), {b"a": 2, b"": 2}),
        (("excess", [b"1000", b"007", b"5"], [b"1", b"7", b"10"]), [b"999", b"0", b"0"]),
        (("buckets", [b"a", b"a", b"b", b""], 2), b"\1\1\0\0"),
    ],
)
def test_examples(call, expected):
    assert assert_twins_agree(answer, *call) == expected


def test_twins_agree_on_random_columns():
    rng = random.Random(1)

    def column(letters, rows, shortest=0):
        sizes = rng.choices([shortest, 1, 2, 3, 17, 40], k=rows)
        return [bytes(rng.choices(letters, k=size)) for size in sizes]

    for rows in [0, 1, 2, *rng.choices(range(200), k=60)]:
        starts, texts = bytes(rng.choices([0, 0, 1], k=rows)), column(b"a\0\xff", rows)
        assert_twins_agree(answer, "stretch_ids", starts)
        assert_twins_agree(answer, "least", starts, texts)
        assert_twins_agree(answer, "count_codes", starts, bytes(rng.choices(range(9), k=rows)), 7)
        weighing = rng.randbytes(rows), rng.randbytes(256), rng.randbytes(256), rng.randint(-9, 9)
        assert_twins_agree(answer, "outweighs", starts, *weighing)
        assert_twins_agree(answer, "frequent", texts, rng.randint(0, 4))
        assert_twins_agree(answer, "excess", column(b"0019", rows, 1), column(b"0019", rows, 1))
        assert_twins_agree(answer, "buckets", texts, rng.randint(1, 256))
