"""Units, words, tables and axes."""

import pytest

from cdxtally.report.display import sheets, units, words
from cdxtally.report.display.charts import Scale, Series, YearBars, YearLines
from cdxtally.report.display.sheets import Heading, Sheet, Worded


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (units.size, 999, "999 B"),
        (units.size, 999_600, "1 MB"),
        (units.size, 1_234_000_000_000, "1.23 TB"),
        (units.count, 999_999, "999,999"),
        (units.count, 999_999_999, "1 billion"),
        (units.short_count, 12_345, "12.3k"),
        (units.exact, 2**64 + 1, "18,446,744,073,709,551,617"),
        (units.percent, 0.0001, "<1%"),
        (units.percent, 0.9999, ">99%"),
        (units.percent, 1, "100%"),
        (sheets.SHARE.show, 0.9231, "92.3%"),
        (sheets.SHARE.show, 0.99999, ">99.9%"),
        (words.listed, "abc", "a, b and c"),
        (words.listed, "abcdef", "a, b, c and 3 more"),
        (words.year_runs, [2001, 2003, 2002, 2009], "2001-2003 and 2009"),
        (words.host_name, "xn--strae-oqa.de", "straße.de (xn--strae-oqa.de)"),
        (words.host_name, "xn--abc-.test", "xn--abc-.test"),
        (words.host_name, "xn--!.test", "xn--!.test"),
        (words.host_name, "xn--ab-g4t.test", "xn--ab-g4t.test"),  # it hides a change of direction
        (words.readable, "国立\u3000می\u200cشود\x1b", "国立 می\u200cشود\\x1b"),
    ],
)
def test_wording(show, value, text):
    assert show(value) == text


def test_a_sheet_is_worded_for_readers_and_plain_in_its_csv():
    columns = [
        Heading("name", "a", sheets.TEXT),
        Heading("size", "b", sheets.SIZE),
        Heading(None, "c"),
    ]
    sheet = Sheet(columns, [["日本", None, 1], ["=x", Worded(1200, "over 1 kB"), 2]])
    assert sheet.as_text() == "name       size\n----  ---------\n日本    unknown\n=x    over 1 kB\n"
    assert sheet.as_csv() == "a,b,c\n日本,,1\n'=x,1200,2\n"


def test_axes_end_on_round_numbers():
    bars = YearBars([1], [Series("", [60]), Series("", [28])], Scale(""), Series("", [3]))
    assert bars.axis.ticks == [-20, 0, 20, 40, 60, 80, 100]
    assert YearBars([1], [Series("", [0])], Scale("")).axis.ticks == [0, 1]
    lines = YearLines([1, 2, 3], [Series("", [10, 0, 1000])], Scale("", is_log=True))
    assert lines.axis.ticks == [10, 100, 1000]
    assert [[y for _, y, _ in stroke] for stroke in lines.strokes(lines.lines[0])] == [[0], [1]]
