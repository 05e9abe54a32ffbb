"""The kernels of the writers, in C and in Python."""

import random
from datetime import UTC, datetime

import pytest

from cdxtally.native.arrow import arrow_buffers
from cdxtally.native.spelling import as_json, as_utf8, numbered, plain_numbers
from tests.twins import assert_twins_agree, in_python

PIECES = [
    *(bytes([byte]) for byte in b'a09"\\/\0\b\t\n\f\r\x1f\x7f\x80\xbf\xc0\xc2\xe0\xed\xf4\xff'),
    *(letter.encode() for letter in "é߿ࠀ\ud7ff\ue000\uffff𝄞\U0010ffff"),
    *(b"\xed\xa0\x80", b"\xe0\x9f\xbf", b"\xf4\x90\x80\x80", b"\xf0\x9f\x98", b"plain text " * 2),
]


def digits(rng, most):
    return "".join(rng.choices("0001123456789", k=rng.randint(0, most))).encode()


@pytest.mark.parametrize("kernel", [as_json, as_utf8, plain_numbers])
def test_spelling(kernel):
    rng = random.Random(1)
    texts = [b"".join(rng.choices(PIECES, k=rng.randrange(6))) for _ in range(3000)]
    texts += [digits(rng, 21) + rng.choice([b"", b"", b"x"]) for _ in range(1000)]
    assert_twins_agree(lambda: list(kernel(texts)))


def test_known_spellings():
    assert list(as_json(['é"\n𝄞'.encode() + b"\xe9"])) == [rb"\u00e9\"\n\ud834\udd1e%E9"]
    numbers = assert_twins_agree(lambda: list(numbered(2**32 - 1, 2)))
    assert numbers == [b"00000000ffffffff", b"0000000100000000"]


@pytest.mark.parametrize("count", [0, 1, 8, 9, 2000])
def test_arrow_buffers(count):
    rng = random.Random(count)

    def line():
        month = b"%04d%02d" % (rng.choice([0, 1, 1900, 1969, 2000, 2023, 2024]), rng.randrange(14))
        numbers = (rng.choice([b"", b"-", b"x"]) + digits(rng, most) for most in (11, 20))
        time = (month + digits(rng, 13))[: rng.choice([5, 30, 30, 30])] + rng.choice([b"", b"Z1"])
        return b"\t".join([digits(rng, 70), time, *numbers, digits(rng, 2)]) + b"\n"

    block = b"".join(line() for _ in range(count))
    assert assert_twins_agree(arrow_buffers, block, b"tdilt")[0] == count


def test_a_time_stays_in_its_month():
    _, [(_, values)] = arrow_buffers(b"20240231256199\n202312\n20230102030405678\n", b"d")
    times = [datetime.fromtimestamp(each / 1000, UTC) for each in memoryview(values).cast("q")]
    assert [time.isoformat()[:23].removesuffix("+00:") for time in times] == [
        "2024-02-29T23:59:59",
        "2023-12-01T00:00:00",
        "2023-01-02T03:04:05.678",
    ]


@pytest.mark.parametrize("block", [b"a\n", b"a\tb", b"a\tb\tc\n", b"a\nb\t", b"a\tb\nc"])
def test_lines_of_another_width(block):
    with pytest.raises(ValueError, match="wrong number"):
        arrow_buffers(block, b"tt")
    with in_python(), pytest.raises(ValueError, match="wrong number"):
        arrow_buffers(block, b"tt")
