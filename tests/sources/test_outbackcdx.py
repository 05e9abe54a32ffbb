import json
from bisect import insort
from itertools import chain, cycle, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdxtally.errors import InputError
from cdxtally.net import retries
from cdxtally.net.http import Client
from cdxtally.sources.access_points import open_collection
from tests.servers import serve
from tests.sources.fakes import OutbackCDX, as_cdxj, folder_rows, make_rows, row
from tests.support import ROOT, real_files, run

ROWS = make_rows(300)
ODD_KEYS = [row("$x,odd)/", 20040203040506), row("~x,odd)/", 20040203040506)]
BIG_KEY = [row("lu,big)/a+b", f"2010010100{minute:02}00") for minute in range(40)]
ONE_SECOND = [row("lu,big)/", 20100101000000, offset=offset) for offset in range(6)]


def dump(server, prefixes=(b"",), timeout=60, name="demo"):
    with serve(server) as url, Client(timeout=timeout) as client:
        return b"".join(open_collection(client, f"{url}/{name}").blocks(prefixes))


def cdxj(lines):
    return b"".join(map(as_cdxj, lines))


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.001)


@pytest.mark.parametrize("flags", [[], ["--fullhost", "--monthly", "--compact", "--assume_unique"]])
@pytest.mark.parametrize("knows_cdxj", [True, False])
def test_all_collections_equal_the_file(outback, summary_of, tmp_path, flags, knows_cdxj):
    collections = {"a": ROWS, "b": make_rows(100, seed=2), "empty": []}
    with serve(OutbackCDX(collections, knows_cdxj=knows_cdxj, cap=70)) as url:
        done = outback(url + "/", *flags, "--stats", tmp_path / "stats")
    assert done.out == summary_of(chain(*collections.values()), *flags) != b""
    assert json.loads((tmp_path / "stats").read_text())["read"] == 400


def test_the_script_runs_by_itself(summary_of):
    with serve(OutbackCDX({"demo": ROWS})) as url:
        assert run(ROOT / "cdx_summarize_outbackcdx.py", url).stdout == summary_of(ROWS)


def test_collection_and_match(outback, summary_of):
    wanted = [line for line in ROWS if line.startswith((b"lu)", b"lu,"))]
    with serve(OutbackCDX({"a": ROWS, "b": ROWS}, cap=7)) as url:
        flags = ["--collection", "a", "--collection", "a", "--match", "*.lu", "--match", "bnl.lu"]
        assert outback(url, *flags).out == summary_of(wanted)


@pytest.mark.parametrize("cap", [None, 2, 3, 7, 40, 41, 342])
@pytest.mark.parametrize("decodes_twice", [False, True])
def test_every_row_once_under_any_cap(cap, decodes_twice):
    lines = sorted(ROWS + ODD_KEYS + BIG_KEY)
    assert dump(OutbackCDX({"demo": lines}, cap=cap, decodes_twice=decodes_twice)) == cdxj(lines)


@pytest.mark.parametrize("cap", [None, 3, 8])
def test_a_path_includes_its_own_page(outback, summary_of, cap):
    wanted, lines = folder_rows()
    with serve(OutbackCDX({"demo": lines}, cap=cap)) as url:
        assert outback(url, "--match", "bnl.lu/%7Een/*").out == summary_of(wanted)


def test_self_redirects_do_not_hide_what_follows():
    server = OutbackCDX({"demo": ROWS}, cap=20, self_redirects=ROWS[40:290])
    assert dump(server) == cdxj(ROWS)


@pytest.mark.parametrize("cap", [None, 7])
@pytest.mark.parametrize("hidden", [ROWS[40:290], ROWS[:250], ROWS[::2] + BIG_KEY[3:30]], ids=len)
def test_an_access_point_is_read_to_its_end(outback, summary_of, cap, hidden):
    lines = sorted(ROWS + BIG_KEY)
    with serve(OutbackCDX({"demo": lines}, cap=cap, hidden=set(hidden))) as url:
        done = outback(url, "--collection", "demo/ap/public")
    assert done.out == summary_of(line for line in lines if line not in hidden)
    assert "rows may be missing" not in done.err


@pytest.mark.parametrize(
    "cap, hidden, pattern, status, sure",
    [
        (None, ROWS[::2], "*.lt", 0, True),  # a later row proves the end
        (7, ROWS[::5], "*.lt", 0, True),
        (None, ROWS[::2], "*", 0, False),
        (20, ROWS[:100], "*", 0, False),
        (20, ROWS[40:], "*", 1, False),  # the cap has shown itself
    ],
)
def test_an_access_point_alone_proves_its_end_or_says_so(fetch, cap, hidden, pattern, status, sure):
    server = OutbackCDX({"demo": ROWS}, cap=cap, hidden=set(hidden), points_only=True)
    with serve(server) as url:
        done = fetch("server", f"{url}/demo/ap/public", pattern, status=status)
    assert ("rows may be missing" not in done.err) == sure
    if sure:
        assert done.out == cdxj(line for line in ROWS if line[:2] == b"lt" and line not in hidden)


def test_a_cap_of_one():
    lines = sorted(ROWS[:20] + BIG_KEY[:5])
    assert dump(OutbackCDX({"demo": lines}, cap=1)) == cdxj(lines)


@pytest.mark.parametrize("lines", [[], ROWS[:1], ONE_SECOND, ODD_KEYS[1:]], ids=len)
def test_a_tiny_collection_is_not_taken_for_a_capped_one(lines):
    assert dump(OutbackCDX({"demo": lines}, index_version=5)) == cdxj(lines)


@pytest.mark.parametrize("fault", ["drop", "warning", "cut-line", "exception", "html", 429, 500])
@pytest.mark.parametrize("cap", [None, 25])
def test_passing_faults_lose_and_double_nothing(fault, cap):
    lines = sorted(ROWS + BIG_KEY + ONE_SECOND)
    server = OutbackCDX({"demo": lines}, cycle([fault, fault, None]), cap=cap, index_version=5)
    assert dump(server) == cdxj(lines)


def test_a_stall():
    assert dump(OutbackCDX({"demo": ROWS}, [None, "stall"]), timeout=1) == cdxj(ROWS)


@pytest.mark.parametrize("fault", ["drop", "warning", "cut-line", "html", 429, 500, 403])
def test_a_lasting_fault_names_the_collection(outback, tmp_path, fault):
    (tmp_path / "old").write_text("old")
    with serve(OutbackCDX({"news": ROWS}, chain([None], repeat(fault)))) as url:
        assert outback(url, status=1).out == b""
        done = outback(url, "-o", tmp_path / "old", status=1)
    assert f"error: {url}/news: " in done.err
    assert done.err.count("\n") == 1
    assert (tmp_path / "old").read_text() == "old"


@pytest.mark.parametrize(
    "lines, server",
    [
        (ROWS + ONE_SECOND, {"cap": 4, "index_version": 5}),
        (ROWS[:5] + ONE_SECOND, {"cap": 1, "index_version": 5}),
        (ONE_SECOND, {"cap": 4, "index_version": 5}),
        ([row(f"~x)/{n}", 20100101000000) for n in range(9)], {"cap": 4}),
        (ROWS + BIG_KEY, {"cap": 9, "aliases": {b"lu,big)/a+b": b"lu,bnl)/"}}),
        (ROWS + BIG_KEY, {"cap": 9, "decodes_twice": True, "echoes": False}),
        (ROWS, {"unreadable": ROWS[150]}),
    ],
)
def test_rows_that_cannot_be_reached_fail(lines, server):
    with pytest.raises(InputError, match="/demo: rows may be missing"):
        dump(OutbackCDX({"demo": sorted(lines)}, **server))


def test_an_empty_start_is_not_the_end():
    first = next(line for line in ROWS if line.startswith(b"lu,bnl)"))
    with pytest.raises(InputError, match="cannot read on after"):
        dump(OutbackCDX({"demo": ROWS}, unreadable=first), [b"lu,bnl)"])


def test_a_server_that_rejects_from_fails_only_if_a_key_fills_its_cap():
    assert dump(OutbackCDX({"demo": ROWS}, cap=30, knows_from=False)) == cdxj(ROWS)
    with pytest.raises(InputError, match="/demo: the server rejects the query"):
        dump(OutbackCDX({"demo": sorted(ROWS + BIG_KEY)}, cap=30, knows_from=False))


def test_an_alias_adds_no_rows():
    aliases = {ROWS[-1].split()[0]: ROWS[0].split()[0]}
    assert dump(OutbackCDX({"demo": ROWS}, aliases=aliases)) == cdxj(ROWS)


def test_a_row_that_is_added_behind_us_doubles_nothing():
    lines = list(BIG_KEY)

    def faults():
        yield from [None, "drop"]
        insort(lines, row("lu,big)/a+b", 19990101000000))
        yield 503

    assert dump(OutbackCDX({"demo": lines}, faults())) == cdxj(BIG_KEY)


def test_keep_going_leaves_out_a_whole_collection(outback, summary_of):
    with serve(OutbackCDX({"a": sorted(ROWS + ONE_SECOND), "b": ROWS}, cap=4)) as url:
        done = outback(url, "--keep-going", status=3)
    assert f"{url}/a: " in done.err
    assert done.out == summary_of(ROWS)


def test_wrong_addresses(outback):
    with serve(OutbackCDX({"demo": ROWS})) as url:
        assert f"{url}/nope: " in outback(url, "--collection", "nope", status=1).err
        assert "--collection" in outback(f"{url}/nope", status=1).err
        outback(url, "--collection", "..", status=2)
        assert "no captures found" in outback(url, "--match", "*.fr").err
    with serve(OutbackCDX({}, points_only=True)) as url:
        assert "check the credentials" in outback(url, status=1).err
    outback("localhost:8080", status=2)


def test_a_pywb_is_no_empty_collection():
    with pytest.raises(InputError, match="answered 404"):
        dump(lambda request: request.reply("No Captures found for: x", 404))


@pytest.mark.parametrize("echoes, words", [(True, "took the key"), (False, "did not resume")])
def test_a_proxy_that_changes_keys_is_noticed(echoes, words):
    server = OutbackCDX({"demo": sorted(ROWS + BIG_KEY)}, cap=9, echoes=echoes)

    def respond(request):
        request.query["urlkey"] = request.query.get("urlkey", "").replace("+", "~")
        server(request)

    with pytest.raises(InputError, match=words):
        dump(respond)


def test_a_server_that_tells_nothing_of_itself_is_not_trusted():
    server = OutbackCDX({"demo": ROWS[:20]}, cap=1)

    def respond(request):
        server(request) if request.route == "/demo" else request.reply(status=403)

    with pytest.raises(InputError, match="fills the server's scan cap"):
        dump(respond)


def test_an_access_points_reply_that_breaks_off_is_carried_on():
    server = OutbackCDX({"demo": ROWS}, cycle([None, "drop", "drop"]), hidden=set(ROWS[::2]))
    assert dump(server, name="demo/ap/public") == cdxj(ROWS[1::2])


def test_a_filter_in_the_address_leaves_the_end_unproved(fetch):
    with serve(OutbackCDX({"demo": ROWS})) as url:
        assert "rows may be missing" in fetch("server", f"{url}/demo?filter=status:200", "*").err


@pytest.mark.parametrize("pattern", ["bnl.lu", "*bnl"])
def test_cdx_fetch_needs_a_pattern_that_keys_can_express(fetch, pattern):
    with serve(OutbackCDX({"demo": ROWS})) as url:
        assert "this is OutbackCDX" in fetch("server", f"{url}/demo", pattern, status=1).err


def test_a_rejected_query_is_not_repeated():
    seen = []

    def respond(request):
        seen.append(request.path)
        request.reply("java.lang.IllegalArgumentException: 'url' is required\n", 500)

    with pytest.raises(InputError, match="rejects the query"):
        dump(respond)
    assert len(seen) == 1


@pytest.mark.parametrize("name", ["10-dump-urlkey-empty-prefix", "37-v5-cdx14-dump"])
def test_recorded_dumps(outback, summary_of, name):
    recording = json.loads((real_files() / f"replies/outbackcdx/{name}.json").read_text())
    lines = recording["response"]["body"].encode().splitlines(keepends=True)
    with serve(OutbackCDX({"demo": lines}, cap=3, knows_cdxj=False)) as url:
        assert outback(url, "--fullhost").out == summary_of(lines, "--fullhost")


@settings(max_examples=60)
@given(
    places=st.lists(
        st.tuples(st.sampled_from(["", "a", "a!", "a%2", "b&", "c"]), st.integers(0, 5))
    ),
    cap=st.none() | st.integers(1, 8),
    faults=st.lists(st.sampled_from([None, None, "drop", "warning", 500]), max_size=12),
    prefix=st.sampled_from([b"", b"lu,x)/a", b"lu,x)/a "]),
    hidden_seconds=st.none() | st.sets(st.integers(0, 5)),
)
def test_all_rows_or_an_error(places, cap, faults, prefix, hidden_seconds):
    lines = sorted(row(f"lu,x)/{path}", 20100101000000 + second) for path, second in places)
    hidden = {line for line in lines if int(line.split()[1]) % 10 in (hidden_seconds or ())}
    server = OutbackCDX({"demo": lines}, faults, cap=cap, index_version=5, hidden=hidden)
    try:
        found = dump(server, [prefix], name="demo" if hidden_seconds is None else "demo/ap/public")
    except InputError:
        assert faults or (cap and cap <= max(map(lines.count, lines)))
    else:
        assert found == cdxj(x for x in lines if x.startswith(prefix) and x not in hidden)
