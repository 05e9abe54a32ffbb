"""Each kernel over columns gives what its twin gives."""

import random
import re
import sys
from array import array
from itertools import chain

import pytest

from cdxtally import native
from cdxtally.captures import derived
from cdxtally.compare.hashing import HashSample, hashes_below, library
from cdxtally.compare.sketches import union
from cdxtally.execution.sorting import Sorter, unique
from cdxtally.native import columns, texts
from cdxtally.native.groups import Dictionary, Memo, Sums
from tests import twins
from tests.support import ROOT, missing

URL_PIECES = [
    *"/ // /. /.. ? & = # %2F %3f %26 %23 %25 %2e %C3%A9 %20 %zz %4 a Z é \\ ( ; _ --".split(),
    *[" ", "\x7f", "\udcff", "/(abcdefghijklmnopqrstuvwx)/", ";jsessionid=1", "sid=" + "a" * 32],
    *["a" * 15, "id=1", "cfid=1&cftoken=2", "/docs", "?b=2&a=1", "__wb_method=post"],
]
AUTHORITIES = [
    *"a.lu A.LU www.a.lu www2.WWW.a.lu www.lu www4711.com wwwx.a.lu a.lu. a..lu a_b.lu".split(),
    *"a.lu:80 a.lu:443 a.lu:8080 a.lu:080 a.lu: a.lu:123456 u@a.lu 1.2.3.4 01.2.3.4 a.1x".split(),
    *["[::1]", "localhost", "bücher.lu", "xn--bcher-kva.lu", "a" * 60 + ".lu", "a" * 61 + ".lu"],
]
KEYS = [
    *"lu,a)/ lu,a,www)/ (lu,a,)/ (lu,a,:81)/ lu,a:8080)/ lu,a):8080/ lu)/ lu,)/ lu,,a)/".split(),
    *"- a.lu/ 4,3,2,1)/ lu,a) lu,xn--bcher-kva)/ lu,a)/%c3%a9 lu,a)/?x lu,A)/ l_u,a)/".split(),
    *["", "lu," + "a" * 60 + ")/", "lu," + "a" * 61 + ")/", "dns:a.lu", "http://a.lu/"],
]


@pytest.fixture(autouse=True)
def needs_extension():
    if not native.load():
        missing("the C extension is not built")


def some_texts(rng, count):
    sizes = [0, 1, 2, 3, 7, 8, 15, 16, 17, 31, 33, 70]
    starts = [bytes(rng.choices(b"ab .\0\xff", k=rng.choice(sizes))) for _ in range(4)]
    return [rng.choice(starts) + bytes(rng.choices(b"ab .\0", k=i % 9)) for i in range(count)]


def plainly(function, *arguments):
    result = function(*arguments)
    return result if isinstance(result, bytes) else list(result)


def test_text_kernels():
    rng = random.Random(1)
    for _ in range(150):
        count = rng.choice([0, 1, 5, 40])
        a, b, few = (some_texts(rng, size) for size in (count, count, 3))
        few += [text[at : at + 3] for text in a[:2] for at in (0, 9)] + a[:1]
        mask = bytes(rng.choices([0, 1], k=count))
        ids = columns.as_ids(rng.choices(range(3), k=count))
        at, size = rng.randint(-20, 20), rng.randint(1, 3)
        for function, *arguments in [
            *((test, a, few[at:]) for test in (texts.equals, texts.starts_with, texts.ends_with)),
            *((test, a, few[at:]) for test in (texts.contains, texts.ranks)),
            (texts.has_any, a, bytes(rng.sample(range(256), rng.choice([0, 3, 90])))),
            (texts.changes, sorted(a)),
            (texts.cut, a, at),
            (texts.cut, a, at, rng.randint(-20, 20)),
            (texts.fields, a, b" ", rng.randrange(3), size),
            (texts.last_fields, a, b".", size),
            (texts.choose, mask, a, b"-"),
            (texts.choose, mask, b"", b),
            (texts.escape, a, {32: b"%20", 0: b"", 255: b"\xff\xff"}),
            (texts.escape, a, {}),
            (texts.join, [b"<", a, b" " * 40, b]),
            (texts.gathered, mask, a),
            (texts.render, [a, b, b"\n"]),
            (columns.lines_of, [b"\n".join(a), b"", b"\n".join(b) + b"\n"]),
            (columns.chained, [a, [], b]),
            (columns.decoded, sorted(a)),
            (columns.to_list, sorted(a)),
            (columns.take, a, mask),
            (columns.take_items, ids, mask),
            (columns.take_items, mask, mask),
            (columns.replace, a, mask, b[: sum(mask)]),
            (columns.pick, ids, few),
            (columns.look_up, ids, b"xyz"),
            (columns.both, mask, mask[::-1]),
            (columns.either, mask, mask[::-1]),
            (columns.sort, a),
            (columns.merge_sorted, sorted(a), sorted(few)),
        ]:
            twins.assert_twins_agree(plainly, function, *arguments)


def test_a_column_is_a_sequence():
    listed = some_texts(random.Random(2), 30)
    column = columns.chained([listed])
    assert (column[3], column[-1], len(column)) == (listed[3], listed[-1], 30)
    assert list(column[2::3][1:-2]) == listed[2::3][1:-2]
    assert list(columns.sort(column[1::2])) == sorted(listed[1::2])
    with pytest.raises(IndexError):
        column[30]
    with pytest.raises(ValueError, match="differ in length"):
        texts.join([column, column[1:]])


@pytest.mark.parametrize("memory", [0, 20_000, 1 << 24])
def test_the_sort(tmp_path, memory):
    rng = random.Random(memory)
    nested = [b"a" * size + b"b" for size in range(600)]
    parts = [some_texts(rng, 400) for _ in range(12)] + [nested, sorted(some_texts(rng, 5000))]
    sorter = Sorter(str(tmp_path), memory)
    for part in parts:
        sorter.add(part)
    expected = sorted(chain.from_iterable(parts))
    assert list(chain.from_iterable(sorter.sorted())) == expected
    assert list(chain.from_iterable(unique(sorter.columns()))) == sorted(set(expected))


def grouped(batches):
    known, sums, results = Dictionary(), Sums(3, [b"", b"\0\2", b"\1"]), []
    for names, labels, codes, sizes in batches:
        results += [known.holds(names), *map(list, known.encode(names))]
        results.append(sums.add(names, labels, codes, sizes))
    return results, list(sums.drain()), list(sums.drain())


def test_groups():
    rng = random.Random(3)
    sizes = [b"0", b"7", b"123456789", b"9" * 18, b"9" * 19, b"-", b"", b"1x"]
    batches = [
        (
            [*some_texts(rng, 299), b"x" * 300],
            rng.choices([b"", b"2020", b"202001", b"123456789"], k=300),
            bytes(rng.choices(range(3), k=300)),
            rng.choices(sizes, [9, 9, 9, 1, 1, 1, 1, 1], k=300),
        )
        for _ in range(5)
    ]
    twins.assert_twins_agree(grouped, batches)


def test_groups_with_long_stretches_of_one_name():
    rng = random.Random(4)
    names = [b"", b"a.lu", b"b" * 24, b"b" * 25, b"c" * 300]
    labels = [b"", b"\0", b"1988", b"2020", b"202001", b"202002", b"123456789"]
    sizes = [b"0", b"7", b"123456789", b"9" * 18, b"-"]
    ids = [rng.randrange(5) for _ in range(30)]
    ids = array("I", [each for each in ids for _ in range(rng.choice([1, 31, 32, 33, 90]))])
    facts = rng.choices(labels, k=len(ids)), bytes(rng.choices(range(3), k=len(ids)))
    facts += (rng.choices(sizes, k=len(ids)),)

    def stretches():
        rows = texts.last_fields(columns.pick(ids.tobytes(), names), b".", 2)
        return grouped([(rows, *facts)] * 2)

    assert len(twins.assert_twins_agree(stretches)[1]) == 24


def test_a_memo_asks_once_and_stays_small():
    asked = []
    memo = Memo(lambda text: asked.append(text) or text[::-1])
    assert list(memo.texts([b"ab", b"cd", b"ab"])) == [b"ba", b"dc", b"ba"]
    assert list(memo.texts([b"cd"])) == [b"dc"]
    assert asked == [b"ab", b"cd"]
    for start in range(0, 6000, 100):
        long = [b"%d" % number + b"x" * 1000 for number in range(start, start + 100)]
        assert list(memo.texts(long)) == [text[::-1] for text in long]
    assert sum(map(sys.getsizeof, memo._answers)) < 5 << 20


def test_hosts_and_url_keys():
    rng = random.Random(4)
    urls = [
        rng.choice(["http://"] * 4 + ["https://"] * 4 + ["HTTP://", ""])
        + rng.choice(AUTHORITIES + ["a.lu/"] * 30)
        + "".join(rng.choices(URL_PIECES, k=rng.randrange(6)))
        for _ in range(8000)
    ]
    keys = [key.encode() for key in rng.choices(KEYS, k=len(urls))]
    urls = [url.encode(errors="surrogateescape") for url in urls]
    for derive in (derived.url_keys, lambda *both: derived.hosts(*both)[0]):
        in_c = list(derive(keys, urls))
        with twins.in_python():
            pairs = zip(keys, urls, in_c, derive(keys, urls), strict=True)
            assert [each for each in pairs if each[2] != each[3]] == []
    assert native.load().plain_url_keys(keys, urls)[1].count(0) > 2000


def test_digests():
    values = [b"A2" * 16, b"a2" * 16, b"A1" * 16, b"0f" * 32, b"0F" * 32, b"A2" * 32, b"-", b""]
    labels = [b"", b"sha1:", b"sha256:", b"sha-256:", b"SHA1:", b"md5:"]
    digests = [label + value + end for label in labels for value in values for end in (b"", b"=")]
    twins.assert_twins_agree(plainly, derived.digest_keys, digests)


def test_a_sample_of_hashes_is_the_librarys_sketch():
    rng = random.Random(5)
    words = [b"%x" % rng.getrandbits(4 * rng.randrange(1, 70)) for _ in range(3000)] + [b""]

    def sampled(count):
        sample = HashSample(256)
        for at in range(0, count, 100):
            sample.add(words[at : min(count, at + 100)] * 2)
        return sample.stored()

    for count in (0, 1, 2, 9, 255, 262, 270, len(words)):
        theirs = library().update_theta_sketch(8)
        for word in words[:count]:
            theirs.update(word.decode())
        assert twins.assert_twins_agree(sampled, count) == union([theirs], 8).serialize(
            compress=True
        )


def test_hashes_are_the_same_on_every_machine():
    hashes = hashes_below([b"a.lu/", b"example.lu/a-path-of-more-than-32-bytes"], 2**63 - 1, 9001)
    assert list(memoryview(hashes).cast("Q")) == [483957331385118355, 6006428251640461255]


def test_every_kernel_has_a_twin_or_a_stub():
    package = ROOT / "cdxtally"
    sources = "".join(path.read_text() for path in package.rglob("*.py"))
    twinned = re.findall(r"(?m)^@kernel\n(?:def|class) (\w+)", sources)
    stubbed = re.findall(r"(?m)^def (\w+)", (package / "_native.pyi").read_text())
    built = {name for name in dir(native.load()) if not name.startswith("_")} - {"Column"}
    assert sorted(twinned + stubbed) == sorted(built)
