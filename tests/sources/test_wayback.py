"""cdx-fetch server, against stand-ins for Wayback and the Common Crawl index server."""

import gzip
from itertools import chain, cycle, repeat

import pytest

from cdxtally.sources import wayback
from cdxtally.sources.services import Patience
from tests.servers import serve
from tests.sources.fakes import (
    CommonCrawlIndex,
    OutbackCDX,
    Wayback,
    as_cdx7,
    as_cdxj,
    folder_rows,
    in_dates,
    make_rows,
    row,
)
from tests.support import shell

# Every third row shares its key and second with the next.
ROWS = sorted(make_rows(240) + make_rows(240)[::3])
BLOCKED = "org.archive.wayback.exception.{}AccessControlException: Blocked Site Error"
FAULTS = ["drop", "warning", "cut-line", "exception", "html", 429, 500, 503, 504]
CRAWL = "/CC-MAIN-2024-30-index"


def cdx7(lines):
    return b"".join(map(as_cdx7, lines))


@pytest.mark.parametrize(
    "server, flags",
    [
        ({"cap": 60}, []),
        ({"cap": 60}, ["--page-size", 1]),
        ({"cap": 30}, []),
        ({"page_cap": 30}, []),
        ({}, ["--page-size", 10]),
        ({"page_blocks": 20}, ["--page-size", 25]),  # as many pages as at the server's own size
        ({"cap": 31}, ["--paging", "resume-keys"]),
        ({"cap": 32, "counts_pages": False}, []),
        ({"cap": 33, "counts_pages": False, "key_at_cap": False}, []),
        ({"counts_pages": False}, []),
    ],
)
def test_every_row_once(fetch, server, flags):
    with serve(Wayback(ROWS, **server)) as url:
        assert fetch("server", url, "*.lu", *flags).out == cdx7(ROWS)


@pytest.mark.parametrize("counts_pages", [True, False])
def test_an_empty_page_is_not_the_end(fetch, counts_pages):
    wanted = [line for line in ROWS if in_dates(line, {"from": "201003", "to": "2011"})]
    with serve(Wayback(ROWS, counts_pages=counts_pages)) as url:
        done = fetch("server", url, "*.lu", "--from", "2010-03", "--to", 2011, "--page-size", 1)
    assert done.out == cdx7(wanted) != b""


@pytest.mark.parametrize("dates", [{"from": "2020"}, {"to": "2001"}])
def test_the_cap_counts_rows_outside_the_dates(fetch, tmp_path, dates):
    wanted = cdx7(line for line in ROWS if in_dates(line, dates))
    flags = [f"--{name}={date}" for name, date in dates.items()]
    with serve(Wayback(ROWS, cap=8)) as url:
        for _ in "first", "from the folder":
            done = fetch(
                "server", url, "*.lu", "--paging=resume-keys", *flags, "--out-dir", tmp_path
            )
            assert done.out == wanted != b""


@pytest.mark.parametrize(
    "query, flags", [("filter=statuscode:200", ["--paging", "resume-keys"]), ("pageSize=9", [])]
)
def test_a_parameter_in_the_address_that_can_hide_rows_is_named(fetch, query, flags):
    with serve(Wayback(ROWS)) as url:
        done = fetch("server", f"{url}/?{query}", "*.lu", *flags)
    assert f"rows may be missing, as the address sets {query.partition('=')[0]}" in done.err


def test_a_page_as_large_as_the_cap_is_whole(fetch):
    lines = [row(f"lu,a)/{number:06}", 20100101000000) for number in range(150_001)]
    with serve(Wayback(lines, block_rows=3000, page_blocks=50, gives_keys=False)) as url:
        assert fetch("server", url, "*.lu").out == cdx7(lines)


@pytest.mark.parametrize("paging", ["auto", "resume-keys"])
def test_a_path_includes_its_own_page(fetch, paging):
    wanted, lines = folder_rows()
    with serve(Wayback(lines, cap=5, block_rows=1)) as url:
        assert fetch("server", url, "bnl.lu/%7Een/*", "--paging", paging).out == cdx7(wanted)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("counts_pages", [True, False])
def test_passing_faults(fetch, fault, counts_pages):
    with serve(Wayback(ROWS, cycle([fault, None]), cap=60, counts_pages=counts_pages)) as url:
        assert fetch("server", url, "*.lu").out == cdx7(ROWS)


def test_a_stall(fetch):
    with serve(Wayback(ROWS, [None, "stall"])) as url:
        assert fetch("server", url, "*.lu", "--timeout", 1).out == cdx7(ROWS)


@pytest.mark.parametrize("fault", FAULTS)
def test_lasting_faults(fetch, fault):
    with serve(Wayback(ROWS, chain([None], repeat(fault)))) as url:
        done = fetch("server", url, "*.lu", status=1)
    assert done.out.startswith(cdx7(ROWS[:50]) + b"!incomplete ")
    assert "blocked" not in done.err


def test_a_gateway_timeout_lowers_the_limit(fetch):
    server = Wayback(ROWS, [504], counts_pages=False)
    with serve(server) as url:
        fetch("server", url, "*.lu")
    assert int(server.queries[2]["limit"]) < wayback.STEP_ROWS


@pytest.mark.parametrize(
    "lines, server",
    [(ROWS, {"gives_keys": False}), ([row("lu,a)/", 20100101000000)] * 40, {})],
)
def test_rows_that_cannot_be_reached_fail(fetch, lines, server):
    with serve(Wayback(lines, cap=30, counts_pages=False, **server)) as url:
        assert "rows may be missing" in fetch("server", url, "*.lu", status=1).err


@pytest.mark.parametrize(
    "reply",
    [
        (BLOCKED.format("Administrative"), 403),
        (BLOCKED.format("Robot"), 200),
        (BLOCKED.format("Robot") + "\n", 200),
        (cdx7(ROWS[:2]).decode() + BLOCKED.format("Robot") + "\n", 200),
        ("", 500, {"X-Archive-Wayback-Runtime-Error": BLOCKED.format("Administrative")}),
        ("<html>This type of CDX query requires authorization.</html>", 403),
    ],
)
@pytest.mark.parametrize("counts", [False, True])
def test_blocked_is_neither_retried_nor_empty(fetch, reply, counts):
    seen = []

    def respond(request):
        seen.append(request.path)
        request.reply(*(["1"] if counts and "showNumPages" in request.query else reply))

    with serve(respond) as url:
        assert ": blocked, " in fetch("server", url, "a.lu", status=1).err
    assert len(seen) == len(set(seen)) <= 2


def test_a_captured_page_about_an_exception_is_a_row(fetch):
    lines = [row("lu,a)/RobotAccessControlException:", 20100101000000)]
    with serve(Wayback(lines)) as url:
        assert fetch("server", url, "*.lu").out == cdx7(lines)


def test_gzip_encoded_replies(fetch):
    def respond(request):
        body = b"1\n" if "showNumPages" in request.query else cdx7(ROWS)
        request.reply(gzip.compress(body), 200, {"Content-Encoding": "gzip"})

    with serve(respond) as url:
        assert fetch("server", url, "*.lu").out == cdx7(ROWS)


@pytest.mark.parametrize("server", [Wayback([]), CommonCrawlIndex([]), CommonCrawlIndex(ROWS)])
def test_no_captures(fetch, server):
    with serve(server) as url:
        done = fetch("server", url + CRAWL, "*.lu", "--to", 1995)
    assert (done.out, done.err) == (b"", "cdx-fetch: warning: no captures match\n")


@pytest.mark.parametrize("fault", [None, *FAULTS])
def test_common_crawl_server(fetch, fault):
    with serve(CommonCrawlIndex(ROWS, cycle([fault, None]))) as url:
        assert fetch("server", url + CRAWL, "*.lu").out == b"".join(map(as_cdxj, ROWS))


def test_a_paged_server_that_ignores_limits_is_named(fetch):
    server = CommonCrawlIndex(ROWS)

    def respond(request):
        request.query |= {"limit": 10**6, "sort": ""}
        server(request)

    with serve(respond) as url:
        done = fetch("server", url + CRAWL, "*.lu")
    assert done.out == b"".join(map(as_cdxj, ROWS))
    assert done.err.count("ignores limit") == 1


def test_another_404_is_a_wrong_address(fetch):
    with serve(CommonCrawlIndex(ROWS)) as url:
        assert "404" in fetch("server", f"{url}/nope", "*.lu", status=1).err


@pytest.mark.parametrize(
    "body, words",
    [
        ("Welcome\n", "not index lines"),
        ("<html>Welcome</html>", "not index lines"),
        ("x" * (17 << 20), "longer than the limit"),
    ],
    ids=len,
)
@pytest.mark.parametrize("counts", [False, True])
def test_another_service_is_no_empty_index(fetch, body, words, counts):
    def respond(request):
        request.reply("1" if counts and "showNumPages" in request.query else body)

    with serve(respond) as url:
        done = fetch("server", url, "*.lu", "--retries", 0, status=1)
    assert (words if counts else "not index lines") in done.err


@pytest.mark.parametrize("route", ["/", "/all/cdx"])
@pytest.mark.parametrize("count", [("No Captures found", 404), ("", 200), ("1", 200)])
def test_a_404_that_says_so_is_no_captures(fetch, route, count):
    def respond(request):
        request.reply(*(count if "showNumPages" in request.query else ("No Captures found", 404)))

    with serve(respond) as url:
        assert "no captures match" in fetch("server", url + route, "*.lu").err
        fetch("server", url, " ", status=2)


def test_a_server_that_ignores_its_resume_key_is_not_asked_for_ever(fetch):
    server = Wayback(ROWS, cap=30, counts_pages=False)

    def respond(request):
        request.query.pop("resumeKey", None)
        server(request)

    with serve(respond) as url:
        assert "ignores its resume key" in fetch("server", url, "*.lu", status=1).err


def test_a_row_that_goes_between_two_requests_is_noticed(fetch):
    def faults():
        server.lines = server.lines[1:]  # once the first reply is made
        yield None

    lines = [row(f"lu,a)/{path}", 20100101000000) for path in "abcc"]
    with serve(server := Wayback(lines, faults(), counts_pages=False)) as url:
        assert "changed while it was read" in fetch("server", url, "*.lu", status=1).err


def test_outbackcdx_is_recognised(fetch):
    lines = make_rows(300)
    wanted = [
        line for line in lines if line.startswith(b"lu,bnl)") and in_dates(line, {"to": "2010"})
    ]
    with serve(OutbackCDX({"demo": lines}, cap=9)) as url:
        done = fetch("server", f"{url}/demo", "bnl.lu/*", "--to", 2010)
    assert done.out == b"".join(map(as_cdxj, wanted))


def test_the_pipe_gives_the_files_summary_or_fails(summary_of):
    pipe = "cdx-fetch server {} '*.lu' --retries 0 | cdx-summarize; exit ${{PIPESTATUS[1]}}"
    with serve(Wayback(ROWS)) as url:
        assert shell(pipe.format(url)).stdout == summary_of(ROWS)
    with serve(Wayback(ROWS, [None, "drop"])) as url:
        assert shell(pipe.format(url), status=1).stdout == b""


@pytest.mark.parametrize(
    "url, interval",
    [
        ("https://web.archive.org/cdx/search/cdx", 2.5),
        ("https://index.commoncrawl.org/x", 1),
        ("https://webarchive.org", 0),
    ],
)
def test_public_services_get_their_pace(url, interval):
    assert Patience().client(url).rate.interval == interval
    assert Patience(delay=9).client(url).rate.interval == 9
