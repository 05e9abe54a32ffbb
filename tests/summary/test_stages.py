"""The stages after summarising: combine-summary, host-year-total, summary2csv, and their input."""

import csv
import json
import os
import random
import select
import subprocess
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdxtally import (
    InputError,
    MimeCounter,
    Options,
    Row,
    find_overlap,
    read_summary,
    write_summary,
)
from cdxtally import summarize as summarize_files
from cdxtally.summary import reading
from mime_counter import KEYS
from tests.samples import Sample, expected, parsed, some_samples
from tests.support import ROOT, environment, run, shell


def row(host, **periods):
    counters = {name[1:]: {"n_total": n, "s_total": 10 * n} for name, n in periods.items()}
    return f"{host} {json.dumps(counters)}\n"


@settings(max_examples=25)
@given(seed=st.integers(), cuts=st.integers(1, 6), memory=st.sampled_from([1, 5000, 1 << 28]))
def test_combined_parts_equal_the_whole(tmp_path_factory, seed, cuts, memory):
    folder, samples = tmp_path_factory.mktemp("parts"), some_samples(200, seed)
    forms = random.Random(seed).choices([Sample.cdx7, Sample.cdx11, Sample.cdxj], k=cuts)
    indexes = [folder / f"{at}.cdx" for at in range(cuts)]
    for at, index in enumerate(indexes):
        index.write_text("".join(map(forms[at], samples[at::cuts])))
        summarize_files([index], f"{index}.summary", Options("none", monthly=True), at % 2 == 0)
    summaries = [f"{index}.summary" for index in indexes]
    rows = read_summary(*summaries, yearly=True, host_rule="lvl2", memory=memory)
    write_summary(rows, folder / "combined")
    summarize_files(indexes, folder / "whole")
    assert (folder / "combined").read_bytes() == (folder / "whole").read_bytes()
    assert parsed((folder / "whole").read_text()) == expected(samples)


@pytest.mark.parametrize("pure", ["0", "1"])
def test_big_files_in_any_order(tmp_path, pure):
    lines = [row(f"h{n:05}.lu", y2021=n + 1, y2020=1) for n in range(12_000)]
    (tmp_path / "sorted").write_text("".join(lines))
    (tmp_path / "reversed").write_text("".join(lines[::-1]))
    (tmp_path / "late").write_text("".join(lines[1:] + lines[:1]))
    right = "".join(
        f"h{n:05}.lu {year} {3 * count} {30 * count}\n"
        for n in range(12_000)
        for year, count in ((2020, 1), (2021, n + 1))
    )
    script = "combine-summary --assume_unique --memory 1M sorted reversed late | host-year-total"
    assert shell(script, cwd=tmp_path, env={"CDXTALLY_PURE": pure}).out == right


def test_a_sorted_file_needs_no_temporary_space(tmp_path):
    (tmp_path / "a").write_text("".join(row(f"h{n:05}.lu", y2020=1) for n in range(9000)))
    nowhere = {"TMPDIR": "/dev/null/nowhere"}
    assert run("host-year-total", "--memory", "1K", "a", cwd=tmp_path, env=nowhere).out
    done = shell("tac a | host-year-total --memory 1K", cwd=tmp_path, env=nowhere, status=1)
    assert "--tmp-dir" in done.err


def test_a_big_sorted_file_is_read_once(tmp_path):
    (tmp_path / "a").write_text("".join(row(f"h{n:05}.lu", y2020=1) for n in range(9000)))
    with mock.patch.object(reading, "open_text", wraps=reading.open_text) as opened:
        assert len(list(read_summary(tmp_path / "a", memory=1 << 10))) == 9000
    assert opened.call_count == 1


def test_more_files_than_may_be_open(tmp_path):
    for number in range(60):
        (tmp_path / str(number)).write_text(
            "".join(row(f"h{n:04}.lu", y2020=1) for n in range(1500))
        )
    done = shell("ulimit -n 24; host-year-total --memory 1K *", cwd=tmp_path)
    assert done.out == "".join(f"h{n:04}.lu 2020 60 600\n" for n in range(1500))


def test_assume_unique_streams_a_pipe():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        ["combine-summary", "--assume_unique"], env=environment(), **pipes
    ) as job:
        job.stdin.write("".join(row(f"h{n:04}.lu", y2020=1) for n in range(500)).encode())
        job.stdin.flush()
        assert select.select([job.stdout], [], [], 60)[0], "no output before the input's end"
        assert job.communicate()[0].count(b"\n") == 500


def test_a_streamed_pipe_out_of_order_names_the_line():
    text = row("a.lu", y2021=1, y2020=1) + row("a.lu", y2019=1) + row("c.lu", y2020=1)
    assert len(parsed(run("combine-summary", "--assume_unique", stdin=text).out)) == 2
    done = run("combine-summary", "--assume_unique", stdin=text + row("b.lu", y2020=1), status=1)
    assert "<stdin>:4: " in done.err
    assert "leave out --assume_unique" in done.err


@pytest.mark.parametrize(
    "command", ["combine-summary", "host-year-total", "summary2csv", "overlap"]
)
def test_years_beside_months(command):
    text = row("a.lu", y2020=1) + row("a.lu", y202001=2, y202002=4)
    done = run(command, stdin=text, status=1)
    assert "<stdin>:2" in done.err
    assert "--yearly" in done.err
    assert "70" in run(command, "--yearly", stdin=text).out


@pytest.mark.parametrize(
    "line",
    [
        'b.lu {"2020": {"n_total": 1}',
        'b.lu {"2020": {"n_total": -1}}',
        'b.lu {"2020": {"n_total": 1.5}}',
        'b.lu {"2020": {"n_total": true}}',
        'b.lu {"2020": {"n_tota1": 1}}',
        'b.lu {"2020": {"n_total": 1, "n_total": 2}}',
        'b.lu {"year": {"n_total": 1}}',
        'b.lu {"2020": 1}',
        'b.lu {"2020": {}}c.lu {"2020": {}}',
        "b.lu 2020 1 10",
        "!incomplete the server gave up",
    ],
)
def test_a_damaged_summary_fails(line):
    done = run("combine-summary", stdin=row("a.lu", y2020=1) + line + "\n", status=1)
    assert (done.out, done.err.count("\n")) == ("", 1)
    assert "<stdin>:2: " in done.err


def test_summaries_of_other_writers():
    text = (
        'z.lu {"2021":{"s_total":5,"n_total":1},"2020" : { "n_total" : 2 }}\r\n\r\n'
        ' {"2020": {"n_total": 4}}\n'
        'z.lu\t{"2021": {"n_total": 18446744073709551615}, "2021": {"n_total": 1}}'
    )
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        done = run("host-year-total", stdin=text.encode(encoding))
        assert done.out == f"(unknown) 2020 4 0\nz.lu 2020 2 0\nz.lu 2021 {2**64 + 1} 5\n"
        assert "<stdin>:3: a row has no host" in done.err


@pytest.mark.parametrize(
    ("flags", "result"),
    [
        ("", "a.lu 2020 1 10\na.lu 2021 2 20\n"),
        ("-nototal", "a.lu 2020\na.lu 2021\n"),
        ("--noyear", "a.lu 3 30\n"),
        ("-noyear --nototal", "a.lu\n"),
    ],
)
def test_totals(flags, result):
    text = row("b.lu", y2020=0) + row("a.lu", y2021=2, y2019=0, y2020=1)
    assert run("host-year-total", *flags.split(), stdin=text).out == result


@pytest.mark.parametrize(
    "text",
    [
        "a.lu 2020 3 1234567\nb.lu 2020 1 1\n",
        "\ufeffb.lu\t2020\t1\t1\r\n\r\na.lu\t2020\t3\t1234567",
        "sep=;\nOur holdings 2020;;;\n;;;\nhost;year;n_total;s_total\n"
        "a.lu;2020;3;1234567;\nb.lu;2020;1;1\n",
        '"host","year","n","s"\n"a.lu","2020","3","1,234,567"\n"b.lu","2020","1.0","1"\n',
        "s_total,Domain,note,year,n_total\n1234567,a.lu,x,2020.0,3\n1,b.lu,,2020,1\n",
        ",host,year,n_total,s_total\n0,a.lu,2020,3,1234567\n1,b.lu,2020,1,1\n",
        "ours.totals,,,\nDomain,Year,Size,Captures\na.lu,2020,1234567,3\nb.lu,2020,1,1\n",
        '"a.lu 2020 3 1234567"\nb.lu 2020 1 1,,\n',
        '"a.lu 2020 3 1234567\n{{b}};x.lu 2020 1 1\n',
        "Totals 2020\na.lu    2020  3  1234567 \nb.lu    2020  1  1\n",
    ],
)
def test_totals_as_a_spreadsheet_saves_them(tmp_path, text):
    (tmp_path / "a").write_text(text, newline="")
    assert find_overlap([tmp_path / "a"]) == [((0,), "2020", 2, (4,), (1234568,))]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a.lu;2020;3;1,23E+11\n", ":1: .*spreadsheet"),
        ("a.lu 2020 3 1.234\n", ":1: .*plain digits"),
        ("a.lu 2020 x 1\nb.lu 2020 1 1\n", ":1: damaged"),
        ("a.lu 2020 1 1\nb.lu 2020 1\nc.lu 2020 1 1\n", ":2: .*3 columns"),
        ("a.lu,2020,1,10,x\n", ":1: .*5 columns"),
        ("localhost 2020 1\na.lu 2020 1 1\nb.lu 2020 1 1\n", ":1: .*3 columns"),
        ("a.lu,2020,1,10\nTotal,2020,1,10\n", ":2: .*row of sums"),
        ("a.lu 3 30\n", "add -noyear"),
        ("a.lu 2020\n", "add -nototal"),
        ("<html>\n<body>Service unavailable</body>\n", "is this totals"),
    ],
)
def test_damaged_totals_fail(tmp_path, text, said):
    (tmp_path / "a").write_text(text)
    with pytest.raises(InputError, match=said):
        find_overlap([tmp_path / "a"])


@pytest.mark.parametrize("host", ["{{h}}.lu", '"a.lu', '{"y.lu', "x;y.lu", "localhost", "$x.odd"])
def test_the_pipeline_reads_its_own_odd_hosts(host):
    text = "".join(Sample(name).cdx7() for name in ("0.lu", host))
    for flags in ("", "-noyear -nototal"):
        script = f"cdx-summarize | combine-summary | host-year-total {flags} | overlap {flags}"
        assert "[2" in shell(script, stdin=text).out


def test_summary2csv():
    text = row("b.lu", y2020=2, y2021=0) + row("=1+1,x", y2020=1)
    header, *rows = csv.reader(run("summary2csv", "-outsep", ",", stdin=text).out.splitlines())
    assert header == ["domainname", "year", *sorted(KEYS)]
    picked = [[line[0], line[1], line[header.index("s_total")]] for line in rows]
    assert picked == [["'=1+1,x", "2020", "10"], ["b.lu", "2020", "20"]]
    quoted = run("summary2csv", "-noheader", "-quoted", stdin=row("b.lu", y2020=2)).out
    assert quoted == " ".join(f'"{cell}"' for cell in rows[1]) + "\n"


def test_the_output_may_be_an_input_and_keeps_its_mode(tmp_path):
    total = tmp_path / "total"
    total.write_text(row("a.lu", y2020=1))
    total.chmod(0o640)
    (tmp_path / "link").symlink_to("total")
    run("combine-summary", "-o", "link", "total", "total", cwd=tmp_path)
    assert parsed(total.read_text()) == parsed(row("a.lu", y2020=2))
    assert (total.stat().st_mode & 0o777, len(os.listdir(tmp_path))) == (0o640, 2)


def test_rows_from_python(tmp_path):
    counter = MimeCounter()
    counter.add("image/png", "https", size=9, count=2)
    write_summary(
        [Row("b.lu", {"2020": counter}), Row("a.lu", {"2020": counter})] * 2, tmp_path / "s"
    )
    first, second = read_summary(tmp_path / "s")
    assert (first.host, second.periods) == ("a.lu", {"2020": counter + counter})
    assert (first.periods["2020"]["n_https"], first.periods["2020"]["s_image"]) == (4, 18)
    with pytest.raises(ValueError, match="without spaces"):
        write_summary([Row("a b", {"2020": counter})], tmp_path / "s")


def test_stored_summary_and_totals_open():
    stored = ROOT / "tests/stored"
    text = (stored / "v1.summary").read_text()
    assert run("combine-summary", stored / "v1.summary").out == text
    assert run("host-year-total", stdin=text).out == (stored / "v1.totals").read_text()
    assert find_overlap([str(stored / "v1.totals")]) == [((0,), "2021", 2, (3,), (210,))]
