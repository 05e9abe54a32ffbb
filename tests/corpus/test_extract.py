"""cdx-corpus domains and urls."""

import gzip
import json
import os
import shutil
import subprocess
from itertools import chain, cycle
from types import SimpleNamespace
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cdxtally.execution import ranges
from tests.corpus.crawl import CRAWL, SCHEMA, host_of, make_urls, write_crawl, write_table
from tests.servers import Files, file_server, process, s3_server, serve, wait_until
from tests.support import environment, real_files, run, shell

CDX = """\
 CDX N b a m s k r M S V g
lu,bnl)/ 20200101000000 https://www.BnL.lu:443/ text/html 200 A - - 10 0 a.warc.gz
lu,bnl)/a 20200101000000 https://www.bnl.lu/a text/html 404 A - - 10 0 a.warc.gz
lu,bnl)/robots.txt 20200101000000 https://bnl.lu/robots.txt text/plain 200 A - - 10 0 a.warc.gz
uk,co,bbc)/ 20200101000000 <http://bbc.co.uk/> text/html 200 A - - 10 0 a.warc.gz
uk,co,bbc)/ 20200102000000 http://bbc.co.uk/ warc/revisit - A - - 10 0 a.warc.gz
dns:bnl.lu 20200101000000 dns:bnl.lu text/dns - A - - 10 0 a.warc.gz
junk
"""


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crawl")
    subsets = write_crawl(folder)
    pages = subsets["warc"]
    return SimpleNamespace(
        folder=folder,
        subsets=subsets,
        pages=pages,
        urls=list(chain(*pages.values())),
        size=sum((folder / path).stat().st_size for path in pages),
    )


def listed(verb, *words, **options):
    return run("cdx-corpus", verb, *words, **options).out.splitlines()


def from_server(server):
    return ["--crawl", CRAWL, "--base-url", server.url]


def hosts_in(urls):
    return sorted(set(map(host_of, urls)))


def test_the_test_files_have_the_official_schema():
    fields = json.loads((real_files() / "other/cc-index-schema-flat.json").read_text())["fields"]
    names = {"string": "string", "int32": "integer", "int16": "short"}
    ours = [(field.name, names.get(str(field.type), "timestamp")) for field in SCHEMA]
    in_the_path = [("crawl", "string"), ("subset", "string")]
    assert ours + in_the_path == [(field["name"], field["type"]) for field in fields]


def test_domains_fetches_under_a_fifth_of_the_bytes_from_a_busy_server(crawl):
    with file_server(crawl.folder, cycle([503] + [None] * 8)) as server:
        lines = listed("domains", *from_server(server), "--workers", 3)
    assert lines == [host for urls in crawl.pages.values() for host in hosts_in(urls)]
    assert server.sent < crawl.size / 5
    assert all(span for route, span in server.log if route.endswith(".parquet"))


def test_urls_keep_the_order_of_the_index_when_connections_break(crawl):
    with file_server(crawl.folder, [None] * 6 + ["drop", 503, None, "drop"]) as server:
        listing = f"{server.url}/crawl-data/{CRAWL}/cc-index-table.paths.gz"
        assert listed("urls", "--index-url", listing, "--base-url", server.url + "/") == crawl.urls
    assert server.sent < crawl.size / 2


@pytest.mark.parametrize("subset", ["crawldiagnostics", "robotstxt", "all"])
def test_a_subset_is_chosen_by_path(crawl, subset):
    files = [files for name, files in crawl.subsets.items() if subset in (name, "all")]
    expected = [url for some in files for urls in some.values() for url in urls]
    assert listed("urls", "--base-url", crawl.folder, "--subset", subset) == expected


def test_limits_count_the_selected_files_and_rows(crawl):
    first, second, _ = crawl.pages.values()
    limits = ["--base-url", crawl.folder, "--limit-files", 2, "--limit-rows", 100]
    assert listed("urls", *limits) == first[:100] + second[:100]
    assert listed("domains", *limits) == hosts_in(first[:100]) + hosts_in(second[:100])
    in_lu = [[url for url in urls if ".lu/" in url][:100] for urls in (first, second)]
    assert listed("urls", *limits, "--tld", "lu") == in_lu[0] + in_lu[1]


@pytest.mark.parametrize("which", [0, 1], ids=["new", "old"])
def test_a_tld_skips_the_row_groups_without_it(crawl, which):
    path, urls = list(crawl.pages.items())[which]
    with file_server(crawl.folder) as whole, file_server(crawl.folder) as part:
        assert listed("urls", f"{whole.url}/{path}") == urls
        done = run("cdx-corpus", "urls", f"{part.url}/{path}", "--tld", ".UK")
    wanted = [url for url in urls if ".uk/" in url]
    assert done.out.splitlines() == wanted
    assert f"5,000 lines read, {len(wanted):,} counted" in done.err
    assert part.sent < 0.8 * whole.sent


def test_several_endings(crawl):
    expected = [host for host in hosts_in(crawl.urls) if host.endswith((".co.uk", ".de", ".lu"))]
    endings = ["--tld", "co.uk,de", "--tld", "lu", "--tld", "om"]
    assert listed("domains", crawl.folder, "--unique", *endings) == expected


@pytest.mark.parametrize("memory", ["100K", "256M"])
def test_unique_over_more_files_than_one_merge_takes(crawl, tmp_path, memory):
    files = [crawl.folder / path for path in crawl.pages] * 4
    flags = ["--unique", "--memory", memory, "--tmp-dir", tmp_path, "-j", 2]
    assert listed("urls", *files, *flags) == sorted(crawl.urls)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("memory", ["100K", "256M"])
def test_workers_share_the_last_merge(crawl, command, monkeypatch, memory):
    monkeypatch.setattr(ranges, "SMALLEST_RANGE", 20_000)
    files = [crawl.folder / path for path in crawl.pages] * 2
    with mock.patch.object(ranges, "key_ranges", wraps=ranges.key_ranges) as cutting:
        done = command("corpus urls --unique -j 2 --tmp-dir . --memory", memory, *files)
    assert cutting.called
    assert done.out.splitlines() == sorted(crawl.urls)
    assert os.listdir() == []


def test_what_a_killed_run_left_half_written_is_removed(command, tmp_path):
    (tmp_path / "a.cdx").write_text(CDX)
    command("corpus urls a.cdx --tmp-dir temp --keep-temp")
    [folder] = (tmp_path / "temp").iterdir()
    for name in ("checkpoint.json", "0123456789abcdef.run.gz", "not ours"):
        (folder / f".{name}.0123abcd.tmp").touch()
    command("corpus urls a.cdx --tmp-dir temp")
    assert os.listdir(folder) == [".not ours.0123abcd.tmp"]


def test_the_latest_crawl_is_looked_up(crawl, tmp_path):
    (tmp_path / "collinfo.json").write_text(json.dumps([{"id": "CC-MAIN-2012"}, {"id": CRAWL}]))
    with file_server(tmp_path) as api:
        flags = ["--crawl", "latest", "--api", api.url, "--base-url", crawl.folder, "--unique"]
        assert listed("domains", *flags) == hosts_in(crawl.urls)


class Failing(Files):
    """Answers 503 for one file, or nothing at all."""

    broken, stalls = "4.gz.parquet", False

    def __call__(self, request):
        if not (self.broken and request.route.endswith(self.broken)):
            super().__call__(request)
        elif self.stalls:
            request.stall()
        else:
            self.log.append((request.route, "refused"))
            request.reply(status=503, headers={"Retry-After": 0})


@pytest.mark.parametrize("unique", [[], ["--unique"]])
def test_a_failed_run_resumes_with_the_files_that_are_left(crawl, tmp_path, unique):
    server, out, temp = Failing(crawl.folder), tmp_path / "urls.txt", tmp_path / "temp"
    out.write_text("before\n")
    with serve(server) as server.url:
        command = ["cdx-corpus", "urls", *from_server(server), "-o", out, *unique]
        command += ["--tmp-dir", temp, "--retries", 1, "--memory", "4M"]
        failed = run(*command, status=1)
        assert "4.gz.parquet: the server answered 503" in failed.err
        assert [span for _, span in server.log].count("refused") == 2
        assert out.read_text() == "before\n"
        assert "its --tld" in run(*command, "--resume", "--tld", "lu", status=1).err

        server.broken, server.log = None, []
        assert "15,000 lines read" in run(*command, "--resume").err
    assert {route[-12:] for route, span in server.log if span} == {"4.gz.parquet"}
    assert out.read_text().splitlines() == (sorted(crawl.urls) if unique else crawl.urls)
    assert list(temp.iterdir()) == []


@pytest.mark.parametrize("name", ["hosts.txt", "long" * 60])
def test_resume_after_a_kill_leaves_no_draft(crawl, tmp_path, name):
    server, out, temp = Failing(crawl.folder), tmp_path / name, tmp_path / "temp"
    server.stalls = True
    with serve(server) as server.url:
        command = ["cdx-corpus", "domains", *from_server(server), "-o", out, "--tmp-dir", temp]
        with process(*command):
            wait_until(lambda: list(temp.glob("*/checkpoint.json")))
            assert "another run" in run(*command, "--resume", status=1).err
        server.broken = None
        assert "resuming after" in run(*command, "--resume").err
    assert out.read_text().split() == [h for urls in crawl.pages.values() for h in hosts_in(urls)]
    assert sorted(tmp_path.rglob("*")) == [out, temp]


def test_a_failure_also_fails_the_next_command_of_a_pipe(crawl, tmp_path):
    server = Failing(crawl.folder)
    with serve(server) as server.url:
        done = shell(
            f"cdx-corpus domains --base-url {server.url} --retries 0 | cdx-corpus normalize -o out",
            cwd=tmp_path,
            env={"TMPDIR": str(tmp_path)},
            status=1,
        )
    assert "its producer failed" in done.err
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_arrives_damaged_is_fetched_again(tmp_path):
    urls = make_urls(1, 50)
    good = write_table(tmp_path / "good", urls)
    (tmp_path / "a.parquet").write_bytes(good.read_bytes()[:-100])
    files = Files(tmp_path)

    def mended_after_one_try(request):
        if len(files.log) == 2:
            shutil.copy(good, tmp_path / "a.parquet")
        files(request)

    with serve(mended_after_one_try) as url:
        assert listed("urls", f"{url}/a.parquet") == urls


def test_a_closed_pipe_leaves_nothing(crawl, tmp_path):
    done = shell(f"cdx-corpus urls -q {crawl.folder} --tmp-dir {tmp_path} | head -1", status=141)
    assert done.out == crawl.urls[0] + "\n"
    assert "error" not in done.err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("old", [False, True])
def test_a_table_outside_a_subset_folder_goes_by_status(tmp_path, old):
    urls = make_urls(1, 90)
    path = write_table(tmp_path / "table", urls, [200, 301, 206], old)
    successes = [url for number, url in enumerate(urls) if number % 3 != 1]
    assert listed("urls", path) == successes
    assert listed("urls", stdin=path.read_bytes()) == successes
    assert listed("urls", path, "--subset", "crawldiagnostics") == urls[1::3]
    assert listed("urls", path, "--subset", "all") == urls


@pytest.mark.parametrize("flags", [[], ["--include", "revisit"]], ids=["columns", "rows"])
def test_a_status_of_minus_one_is_no_status(tmp_path, flags):
    urls = make_urls(1, 40)
    path = write_table(tmp_path / "a.parquet", urls, [200, -1, 0, 404])
    done = run("cdx-corpus", "urls", path, *flags)
    assert done.out.split() == urls[::4]
    assert "records with no status are left out (20)" in done.err
    assert "(no_status 20, status 10)" in done.err
    assert len(listed("urls", path, "--include", "no_status")) == 30


def test_a_large_index_is_shared_among_workers(tmp_path):
    urls = [f"http://{'www.' * (n % 2)}h{n * 7 % 5000}.lu/{n:0200}" for n in range(40_000)]
    path = tmp_path / "big.cdx"
    path.write_text("".join(f"lu,h)/ 20200101000000 {url} text/html 200 A 1\n" for url in urls))
    assert listed("urls", path, "-j", 2) == urls
    assert listed("urls", path, path, "-j", 2, "--limit-rows", 3) == urls[:3] * 2
    assert listed("domains", path, path, "-j", 2) == hosts_in(urls) * 2
    done = run("cdx-corpus", "urls", path, path, "-o", tmp_path / "out", "--memory", "8M", "-j", 2)
    assert "80,000 counted, 0 left out, 0 rejected; 80,000 URLs written" in done.err
    assert (tmp_path / "out").read_text().split() == urls * 2


def test_hosts_in_any_spelling():
    urls = "HTTP://A.lu/ http://u:p@b.lu:8/ http://c..lu./ http://d.lu?x/y http://0x7f.1/ - http://é.lu"
    lines = "".join(f"lu,key)/ 20200101000000 {url} text/html 200 A 1\n" for url in urls.split())
    expected = "127.0.0.1 a.lu b.lu c.lu d.lu key.lu xn--9ca.lu"
    assert listed("domains", stdin=lines) == expected.split()
    assert "(no_url 1)" in run("cdx-corpus", "urls", stdin=lines).err


def test_the_input_format_can_be_named():
    line = "lu,a)/ 20200101000000 http://a.lu/ text/html 200 more\n"
    assert listed("urls", "--input-format", "cdxNbams", stdin=line) == ["http://a.lu/"]
    assert (
        "not a WARC" in run("cdx-corpus", "urls", "--input-format", "warc", stdin=CDX, status=1).err
    )


def test_an_export_with_a_subset_column_and_other_types(tmp_path):
    names = ["a.lu", "b.lu", "пример.рф"]
    columns = {
        "url": pa.array([f"http://{name}/" for name in names], pa.string_view()),
        "url_host_name": names,
        "url_host_tld": ["lu", "lu", "рф"],
        "fetch_status": [200] * 3,
        "subset": ["warc", "robotstxt", None],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "export.parquet", row_group_size=2)
    assert listed("urls", path, "--tld", "lu,рф") == ["http://a.lu/", "http://пример.рф/"]


def test_a_host_column_that_is_all_null(tmp_path):
    columns = {"url": ["http://a.lu/"], "url_host_name": [None], "fetch_status": [200]}
    pq.write_table(pa.table(columns), path := tmp_path / "export.parquet")
    assert "export.parquet:1: no_host" in run("cdx-corpus", "domains", path, status=None).err


def test_no_line_of_a_listing_is_lost_in_silence(tmp_path):
    (tmp_path / "a b.cdx").write_text(CDX)
    (tmp_path / "c.cdx").write_text(CDX)
    listing = tmp_path / "paths"
    listing.write_text(f"a b.cdx\nx/cluster.idx\n\n{tmp_path}/c.cdx\ncut.parq\n")
    done = run("cdx-corpus", "domains", "--index-url", listing, "--base-url", tmp_path)
    assert done.out.splitlines().count("bbc.co.uk") == 2
    assert "paths:5: 'cut.parq'" in done.err and "(1 in all)" in done.err


def test_odd_rows(tmp_path):
    names = ["WWW.Example.COM.", "[2001:DB8::1]", "bücher.de", None, "-", "a\n.lu", "ok.lu"]
    changes = {number: {"url_host_name": name} for number, name in enumerate(names)}
    changes[0]["url"] = "http://a.lu/x\r\ny"
    path = write_table(tmp_path / "odd.parquet", make_urls(1, len(names)), changes=changes)
    done = run("cdx-corpus", "domains", path)
    hosts = ["2001:db8::1", "a%0a.lu", "ok.lu", "www.example.com", "xn--bcher-kva.de"]
    assert done.out.splitlines() == hosts
    assert "odd.parquet:4: no_host" in done.err
    assert "2 rejected" in done.err
    assert "odd.parquet:4" in run("cdx-corpus", "domains", path, "--strict", status=1).err
    assert listed("urls", path)[0] == "http://a.lu/x%0D%0Ay"


def test_tables_that_lack_columns(tmp_path):
    urls = make_urls(1, 20)
    table = pq.read_table(write_table(tmp_path / "a.parquet", urls))
    pq.write_table(table.drop_columns(["url_host_name"]), tmp_path / "a.parquet")
    assert listed("domains", tmp_path / "a.parquet") == hosts_in(urls)
    pq.write_table(pa.table({"price": [1]}), tmp_path / "b.parquet")
    assert "not a capture index" in run("cdx-corpus", "urls", tmp_path / "b.parquet", status=1).err


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["domains"], "bbc.co.uk bnl.lu www.bnl.lu"),
        (["domains", "--tld", "uk"], "bbc.co.uk"),
        (["urls"], "https://www.BnL.lu:443/ https://bnl.lu/robots.txt http://bbc.co.uk/"),
        (["urls", "--limit-rows", 1], "https://www.BnL.lu:443/"),
        (["urls", "--tld", "uk", "--include", "revisit"], "http://bbc.co.uk/ http://bbc.co.uk/"),
        (["urls", "--tld", "uk", "--include", "revisit", "--unique"], "http://bbc.co.uk/"),
        (["urls", "--subset", "robotstxt"], "https://bnl.lu/robots.txt"),
        (["urls", "--subset", "crawldiagnostics", "--tld", "lu"], "https://www.bnl.lu/a"),
    ],
)
def test_text_indexes(words, expected):
    assert listed(*words, stdin=gzip.compress(CDX.encode())) == expected.split()


def test_every_line_of_a_text_index_is_accounted_for(tmp_path):
    done = run("cdx-corpus", "urls", "--tld", "lu", "--stats", tmp_path / "stats", stdin=CDX)
    assert "<stdin>:8: malformed" in done.err
    assert json.loads((tmp_path / "stats").read_text()) == {
        "read": 7,
        "counted": 2,
        "left_out": {"non_web": 1, "revisit": 1, "status": 1, "tld": 1},
        "rejected": {"malformed": 1},
    }
    assert "<stdin>:8" in run("cdx-corpus", "urls", "--strict", stdin=CDX, status=1).err


def test_real_indexes_give_the_rows_of_their_summary():
    folders = " ".join(str(real_files() / "indexes" / name) for name in ("cc", "cdx", "wacz"))
    ours = shell(f"cdx-corpus domains {folders} | cdx-corpus normalize").out.split()
    summary = shell(f"cdx-summarize --aggregatehosts publicsuffixlist {folders}").out
    assert ours == [line.split()[0] for line in summary.splitlines()]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["missing.cdx"], 1, "missing.cdx: No such file"),
        (["cut.parquet"], 1, "cut off or corrupt"),
        (["cut.parquet", "-o", "cut.parquet"], 2, "both an input and an output"),
        (["cut.parquet", "--base-url", "."], 2, "either index files"),
        (["--base-url", ".", "--index-url", "cut.parquet"], 1, "names no index files"),
        (["subset=robotstxt/a.parquet"], 1, "no file is in the subset warc"),
        (["--index-url", "paths", "--crawl", CRAWL, "--base-url", "."], 2, "either --crawl or"),
        (["--tld", "l u"], 2, "not an ending"),
        (["--base-url", ".", "--crawl", "../x"], 2, "not a crawl's id"),
    ],
)
def test_errors(tmp_path, words, status, message):
    (tmp_path / "cut.parquet").write_bytes(b"PAR1 and no more")
    assert message in run("cdx-corpus", "domains", *words, cwd=tmp_path, status=status).err


def test_a_terminal_is_not_waited_for():
    ours, theirs = os.openpty()
    with open(ours), open(theirs) as terminal:
        words = ["cdx-corpus", "urls"]
        done = subprocess.run(words, stdin=terminal, capture_output=True, env=environment())
    assert (done.returncode, b"name some index files" in done.stderr) == (2, True)


@pytest.mark.parametrize(("status", "message"), [(404, "no such listing"), (400, "answered 400")])
def test_a_listing_that_is_not_served(tmp_path, status, message):
    with file_server(tmp_path, [status]) as server:
        assert message in run("cdx-corpus", "urls", *from_server(server), status=1).err


def test_many_small_files_and_more_hosts_than_are_remembered(tmp_path):
    hosts = [f"h{number}.lu" for number in range(30_000)]
    lines = [f"lu,h)/ 20200101000000 http://{host}/ text/html 200 A 1\n" for host in hosts]
    assert listed("domains", "--memory", "1M", stdin="".join(lines * 2)) == sorted(hosts)
    for number in range(100):
        (tmp_path / f"{number}.cdx").write_text(lines[number // 2])
    assert listed("domains", tmp_path, "--unique", "--memory", "1M", "-j", 1) == sorted(hosts[:50])


def test_a_line_end_inside_a_url_is_escaped():
    line = 'lu,a)/ 20200101000000 {"url": "http://a.lu/x\\r\\ny", "status": "200"}\n'
    assert listed("urls", stdin=line) == ["http://a.lu/x%0D%0Ay"]


def test_a_table_from_cdx_select_gives_what_its_index_gives(tmp_path):
    run("cdx-select", "-o", tmp_path / "a.parquet", stdin=CDX)
    assert listed("domains", tmp_path / "a.parquet") == listed("domains", stdin=CDX)


def test_a_crawl_in_an_s3_bucket(crawl):
    with s3_server() as store:
        store.client.create_bucket(Bucket="crawls")
        for path in crawl.folder.rglob("*.*z*"):
            store.client.upload_file(str(path), "crawls", str(path.relative_to(crawl.folder)))
        flags = ["--base-url", "s3://crawls", "--unique", "-j", 1]
        assert listed("domains", *flags, env=store.env) == hosts_in(crawl.urls)
