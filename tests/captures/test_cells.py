"""Times and sizes as databases, data frames and spreadsheets write them."""

import json

import pytest

from tests.support import run

TIMES = {
    "2020-12-31T23:30:00Z": "20201231233000",
    "2020-12-31 23:30:00.125+00:00": "20201231233000",
    "2020-12-31 23:30:00.125 UTC": "20201231233000",
    "2020-12-31T23:30+00": "202012312330",
    "2020-12-31T23:30:00-05:00": "20210101043000",
    "2021-01-01 00:30:00+01": "20201231233000",
    "2021-01-01 00:15:00.5 +0030": "20201231234500",
    "2021-01-01T00:30+01:00": "20201231233000",
    "2020-12-31 23:30 CET": "202012312330",
    "2020-12-31 UTC": "20201231",
    "2020-12-31 11:30 PM": "202012312330",
    "2020-12-31 11 PM": "2020123123",
    "2020-12-31 9:05:00 pm": "20201231210500",
    "2020-12-31 12:30:05 AM": "20201231003005",
    "2020-12-31 12:30:05PM UTC": "20201231123005",
    "2020-12-31 11:30:00 PM -05:00": "20210101043000",
    "2020-12-31 09:30:00 America/Lima": "20201231093000",
    "2020-1-15": "20200115",
    "2020-12-31 9:05:00": "20201231090500",
}
FORMS = {
    "csv": "url,timestamp,status\n" + "".join(f"http://a.lu/,{time},200\n" for time in TIMES),
    "jsonl": "".join(
        json.dumps({"url": "http://a.lu/", "timestamp": time, "status": "200"}) + "\n"
        for time in TIMES
    ),
}


@pytest.mark.parametrize("env", [{}, {"CDXTALLY_PURE": "1"}], ids=["native", "pure"])
@pytest.mark.parametrize("form", FORMS)
def test_times_become_utc(form, env):
    done = run("cdx-select", stdin=FORMS[form].encode(), env=env)
    assert [line.split()[1] for line in done.out.splitlines()] == list(TIMES.values())


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("2.02012E+13", "a spreadsheet has rounded its time"),
        ("01/02/2020", "does not start with a valid year and month"),
        ("2020-12-31T23:30:00+99:00", "does not start with a valid year and month"),
    ],
)
def test_a_time_that_cannot_be_known_is_rejected(time, cause):
    done = run("cdx-summarize", stdin=f"url,timestamp,status\nhttp://a.lu/,{time},200\n".encode())
    assert done.out == "" and cause in done.err


def test_a_size_with_a_point_for_thousands_is_unknown():
    rows = "".join(f"http://a.lu/;2020-01-02;200.0;{size}\n" for size in ("5.000", "9.391", "7.0"))
    done = run("cdx-summarize", stdin=f"url;timestamp;status;length\n{rows}".encode())
    assert '"s_total": 7}' in done.out and "2 of unknown size" in done.err
