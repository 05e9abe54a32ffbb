"""C and Python agree on ordinary, mutated and arbitrarily split input."""

import json
import random
from collections import Counter

import pytest

from cdxtally import native
from cdxtally.captures import splitting
from cdxtally.summary.tally import Options
from tests import twins
from tests.samples import LEGEND, Sample, some_samples
from tests.support import missing

ODD_LINES = [
    LEGEND,
    " CDX N b a m s k r V g\n",
    " CDX a b a m s k r M V g u\n",
    "\tCDX\tN\tb\ta\tm\ts\tS\n",
    "|CDX|N|b|a|m|s|S\n",
    "lu,a)/\t20200101000000\thttp://a.lu/\ttext/html; x=y\t200\t5\n",
    "lu,a)/|20200101000000|http://a.lu/{x|text/css|200|6\n",
    "http://www.a.lu/ 192.0.2.1 20200101000000 text/html 12 f.arc 34 abc\n",
    "www.a.lu/x 20200101000000 www.a.lu:80/x text/html 200 D - 5 f.arc\n",
    "4,2,0,192)/ 20200101000000 http://192.0.2.4/ text/html 200 D 1\n",
    "2001:db8::1)/ 20200101000000 <HTTPS://[2001:db8::1]/> text/html 200 D 1\n",
    "uk,co,b)/ 20200101000000 ftp://b.co.uk/ unk - D -\n",
    "dns:a.lu 20200101000000 dns:a.lu text/dns 200 D 999999999999999999\n",
    "lu,a)/ 20200101000000 http://a.lu/ warc/revisit - D 999999999999999999\n",
    "lu,bücher)/ 20200101000000 http://bücher.lu/ image/png 200 D 999999999999999999\n",
    'lu,a)/ 20200101000000 {"x":"\\u00e9\\"\\\\","uri":"http://a.lu/","hsc":200,"rle":0}\n',
    'lu,a)/ 20200101000000 {"url": "http://a.lu/", "mime": null, "status": "200", "x": [1]}\n',
    '(lu,a,)/ 2020-01-01T00:00:00Z response {"uri": "http://a.lu/", "hsc": 200}\n',
    "lu,a)/ 20200101000000 a.b://a.lu/ text/html 200 ab/c x/y - 5 6 f\n",
    "lu,a)/x y 20200101000000 http://a.lu/x y.html text/html 200 D - - 5 6 my (1).warc.gz \n",
    "lu,a)/ 20200101000000 http://a.lu/ text/html 200 D 5 0 20210101000000\n",
    "http://a.lu/ 1538387520 text/html 200 D 5 6 f.warc <urn:uuid:1>\n",
    "http://a.lu/ 20200101000000 http://a.lu/ text/html 200 D - - 6 f.warc <urn:uuid:1>\n",
    'lu,a)/\t2020-01-02 03:04:05\thttp://a.lu/ {"\ttext/html\t200\t5\n',
    'lu,a)/ 20200101000000 {"url": "http:\\/\\/a.lu\\/\\u00e9\\ud83d\\ude00", "status": -1.5} \n',
    'lu,a)/ 20200101000000 {"a": {"b": [1, "}", null, {}], "c": true}, "method": "POST"}\n',
    '(lu,a,)/ 2020-01-01T00:00:00.1Z revisit {"uri": "http://a.lu/", "ref": "warcfile:f#1"}\n',
    '{"key": "lu,a)/", "timestamp": "20200101000000", "status": "200", "unwritten": "size"}\n',
    "# a comment\n",
    "\n",
]
NOISE = [*b' \t\r\n\0"\\{}:,/.-)(@0129aZ\x7f\x80\xff']
COUNTINGS = [
    Options(),
    Options("none", monthly=True, include=frozenset(["revisit", "no_status", "non_web"])),
    Options("publicsuffixlist"),
]


@pytest.fixture(autouse=True)
def needs_extension():
    if not native.load():
        missing("the C extension is not built")


def mutated(rng, line):
    data = bytearray(line)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 4])):
        at = rng.randrange(len(data) + 1)
        start = rng.randrange(len(line))
        data[at : at + rng.choice([0, 1, 1, 9])] = rng.choice(
            [b"", *[bytes([rng.choice(NOISE)])] * 4, line[start : start + 30], b"7" * 300]
        )
    return bytes(data)


def mixed_text(rng):
    forms = [Sample.cdx7, Sample.cdx11, Sample.cdxj, Sample.reply]
    lines = [rng.choice(forms)(sample) for sample in some_samples(60, rng.random())]
    lines += rng.choices(ODD_LINES, k=60)
    rng.shuffle(lines)
    return b"".join(mutated(rng, line.encode()) for line in ["# start\n" * 3, *lines])


@pytest.mark.parametrize("form", [Sample.cdx7, Sample.cdx11, Sample.cdxj, Sample.reply])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_ordinary_lines_stay_on_the_fast_path(form, ending):
    text = "".join(map(form, some_samples(300))).replace("\n", ending).encode()
    twins.assert_twins_agree(twins.index_outcome, [text])
    _, account = twins.scan([text])
    assert account.fast == account.read == 300


def with_members(sample, **changes):
    return f"{sample.key} {sample.date} {json.dumps(sample.members() | changes)}\n"


def openwayback(sample):
    members = {"uri": sample.url, "mct": sample.mime, "hsc": int(sample.status), "rle": sample.size}
    key, time = "(" + sample.key.replace(")", ",)"), f"{sample.date[:4]}-01-02T03:04:05Z"
    return f"{key} {time} response {json.dumps(members | {'ref': 'warcfile:a.warc#1'})}\n"


UNTIDY = {
    "unicode escape": lambda sample: with_members(sample, url=sample.url + "é😀"),
    "escaped slash": lambda sample: sample.cdxj().replace("/", "\\/").replace(")\\/", ")/"),
    "null": lambda sample: with_members(sample, digest=None, note=None),
    "nested": lambda sample: with_members(sample, tags=["a", {"b": [1.5, False]}]),
    "openwayback": openwayback,
    "trailing space": lambda sample: sample.cdx11().replace("\n", " \n"),
    "space in a file name": lambda sample: sample.cdx11().replace("crawl.", "my crawl (2)."),
    "space in a URL": lambda sample: sample._replace(path=sample.path + " a b").cdx11(),
    "counters": lambda sample: sample.cdx7().replace("\n", " 0 3\n"),
}


@pytest.mark.parametrize("legend", ["", LEGEND])
@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_lines_stay_on_the_fast_path_too(form, legend):
    samples = some_samples(200)
    text = (legend * (form != "counters") + "".join(map(UNTIDY[form], samples))).encode()
    twins.assert_twins_agree(twins.every_field, [text])
    found, account = twins.scan([text])
    assert account.fast == account.read == 200
    assert found == twins.scan(["".join(map(Sample.cdx7, samples)).encode()])[0]


@pytest.mark.parametrize("counting", COUNTINGS)
def test_mutated_lines(counting):
    rng = random.Random(counting.host_rule)
    for _ in range(50):
        text = mixed_text(rng)
        twins.assert_twins_agree(twins.index_outcome, [text], counting)
        twins.assert_twins_agree(twins.every_field, [text])


@pytest.mark.parametrize(("legend", "delimiter"), [("", " "), (LEGEND, " "), (LEGEND, "\t")])
def test_fast_path_with_an_odd_line_at_any_place_among_plain_ones(legend, delimiter):
    """Plain lines are cut some dozens at a time."""
    rng, lines = random.Random(5), [legend.encode()]
    odd = [b"a\n" * 40, b"\n" * 70, b" " * 600 + b"\n", b"a b " * 20 + b"\n", b"x" * 9000 + b"\n"]
    for number, sample in enumerate(some_samples(1500)):
        line = sample._replace(path=sample.path + "x" * (number % 67)).cdx11().encode()
        if rng.random() < 0.04:
            halves = line.replace(b" 200 ", b" 200\n")  # together as wide as a line
            line = rng.choice([*odd, halves, line[:-1] + b"\r\n", *[mutated(rng, line)] * 7])
        lines.append(line)
    text = b"".join(lines).replace(b" ", delimiter.encode())
    assert len(twins.assert_twins_agree(twins.every_field, [text])) > 1500
    twins.assert_twins_agree(twins.index_outcome, [text])
    assert twins.scan([text])[1].fast > 1400


@pytest.mark.parametrize("counting", COUNTINGS[:2])
def test_fast_path_where_one_stretch_of_like_lines_meets_another(counting):
    """A stretch keeps the layout of its first line, and some layouts are equally wide."""
    rng = random.Random(7)
    forms = (Sample.cdx7, Sample.cdx11)
    lines = [form(sample) for sample in some_samples(20) for form in forms] + ODD_LINES
    lines += [line.replace(" 20", " 14", 1) for line in lines[:4]]  # a bad date, or Unix seconds
    for _ in range(10):
        stretches = (line * rng.choice([1, 2, 5, 60]) for line in rng.choices(lines, k=60))
        text = "".join(stretches).encode()
        twins.assert_twins_agree(twins.every_field, [text])
        twins.assert_twins_agree(twins.index_outcome, [text], counting)


def test_any_split_and_any_memory_give_the_same():
    rng = random.Random(2)
    for _ in range(20):
        text = b"#\n" + mixed_text(rng)
        step = rng.choice([1, 7, 64, 1000])
        pieces = [text[at : at + step] for at in range(0, len(text), step)]
        memory = rng.choice([0, 1 << 20])
        assert twins.index_outcome(pieces, Options(), memory) == twins.index_outcome([text])


@pytest.mark.parametrize("url", ["h{}.lu/", "h{}/x", "h_{}:x"])
def test_what_c_remembers_of_kinds_stays_small(monkeypatch, url):
    questions = Counter()  # each answer is an entry in the table of the splitter that asked

    def counting_splitter(first_bytes, field_count, ask_kind, ask_month):
        def counted(*kind):
            questions[ask_kind] += 1
            return ask_kind(*kind)

        return native.load().Splitter(first_bytes, field_count, counted, ask_month)

    monkeypatch.setattr(splitting, "Splitter", counting_splitter)
    monkeypatch.setattr(splitting, "_BOOK_LIMIT", 10_000)
    lines = [f"lu,a)/ 20200101000000 {url.format(n)} text/html 200 D 1\n" for n in range(20_000)]
    _, account = twins.scan(["".join(lines[at : at + 99]).encode() for at in range(0, 20_000, 99)])
    assert account.fast == 20_000 and max(questions.values()) < 5000


def test_sums_beyond_64_bits():
    text = Sample(size=10**18 - 1).cdx7() * 50 + Sample(size=10**30).cdx7()
    found, _ = twins.scan([text.encode()])
    assert int(found[0].split()[-1]) == 50 * (10**18 - 1) + 10**30


@pytest.mark.parametrize("keep", [0, 4, 6])
def test_mutated_summaries_and_totals(keep):
    rng = random.Random(keep)
    whole = 0
    for _ in range(300):
        counters = {key: rng.choice([0, 7, 10**18 - 1, 10**25]) for key in ("s_total", "n_css")}
        style = rng.choice([None, (",", ":")])
        row = json.dumps({"202001": counters, "201912": {"n_total": 1}}, separators=style)
        separator = rng.choice(" ;\t")
        totals = separator.join(["a.lu", "2020", *map(str, counters.values())])
        for is_totals, line in ((False, f"a.lu {row}\n".encode()), (True, f"{totals}\n".encode())):
            data = line * 20 + mutated(rng, line) + line
            result = twins.assert_twins_agree(twins.stage_outcome, data, keep, is_totals)
            whole += not isinstance(result, str)
    assert 50 < whole < 550
