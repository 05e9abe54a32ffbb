"""The Python names that programs use. Add what is new here, and take nothing released away."""

import inspect
import re

import pytest

import cdxtally
import mime_counter
from tests.support import ROOT

MANUAL = (ROOT / "docs/library.md").read_text()
# Each name, with its parameters if it can be called. One with `=` may be left out.
PUBLIC = """
    Account(strict=)
    Account.add(other, lines_before=)
    Account.as_dict()
    Account.book(outcome, count)
    Account.counted
    Account.leave_out(reason, count)
    Account.left_out
    Account.read
    Account.reject(place, number, reason, line, why=)
    Account.rejected
    Account.report(result=, suggests_include=)
    Account.tally()
    Account.warn()
    Capture(key, timestamp, url, mime, status, digest, length, offset, filename)
    Capture.size
    CdxtallyError
    Counted(capture, host, month)
    Filters(tlds=, start=, end=, matches=, statuses=, mimes=, hosts=, excluded_hosts=, no_robots=)
    Filters.description()
    Filters.has_dates
    Filters.of(*, tld=, match=, start=, end=, status=, mime=, hosts_from=, exclude_hosts=,
        no_robots=)
    Filters.takes_period(period)
    InputError
    MimeCounter(values=)
    MimeCounter.add(media_type, scheme, size, count=)
    MimeCounter.as_dict()
    Options(host_rule=, monthly=, include=, format=, encoding=, gzip=, strict=, keep_going=,
        rejects=, jobs=, scheduler=, memory=, tmp_dir=, filters=)
    Region(archives, period, hosts, captures, sizes)
    Region.members
    Row(host, periods)
    Tally(options=, warn_of_doubles=)
    Tally.add_copy(name, path)
    Tally.add_indexes(indexes)
    Tally.add_inputs(sources)
    Tally.add_stream(place, chunks)
    Tally.cells()
    Tally.close_inputs()
    Tally.leave_out(name, error)
    Tally.rows()
    Tally.write(out, compact=)
    counted_captures(name, account=, include=, opening=, advance=)
    find_overlap(names, years=, totals=, yearly=, separator=, memory=, tmp_dir=)
    read_captures(name, account=, opening=, advance=)
    read_summary(*names, yearly=, host_rule=, memory=, tmp_dir=, advance=)
    read_table(inputs, *, counted=, include=, input_format=, account=, **filters)
    summarize(indexes, output, options=, compact=)
    surt(url)
    url_key(url, key=)
    write_summary(rows, path, compact=, memory=, tmp_dir=)
"""


def parameters(function):
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else 0)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("=0", "=")


def exported():
    for name in cdxtally.__all__:
        value = getattr(cdxtally, name)
        yield name if name.endswith("Error") else name + parameters(value)
        for member, held in vars(value).items():
            if not member.startswith("_") and callable(method := getattr(value, member)):
                yield f"{name}.{member}{parameters(method)}"
            elif not member.startswith("_") and isinstance(held, property):
                yield f"{name}.{member}"


def test_names_methods_and_parameters():
    assert set(exported()) == set(re.findall(r"[\w.]+(?:\(.*?\))?", " ".join(PUBLIC.split())))


def test_attributes_and_errors():
    tally = cdxtally.Tally()
    assert (tally.options, tally.failed, tally.account.size_unknown) == (cdxtally.Options(), [], 0)
    assert cdxtally.MimeCounter().values == [0] * 26
    assert issubclass(cdxtally.InputError, cdxtally.CdxtallyError)


def test_the_module_mime_counter():
    assert mime_counter.MimeCounter is cdxtally.MimeCounter
    assert mime_counter.category(media_type="text/css") in mime_counter.CATEGORIES
    assert tuple(mime_counter.MimeCounter().as_dict()) == tuple(mime_counter.KEYS)


@pytest.mark.parametrize("name", cdxtally.__all__)
def test_each_is_documented(name):
    assert getattr(cdxtally, name).__doc__
    assert f"`{name}" in MANUAL


def test_the_manual_calls_parameters_by_their_names():
    calls = re.findall(r"`([\w.]+)\(([a-z*][^`]*)\)`", MANUAL)
    known = [*exported(), "category" + parameters(mime_counter.category)]
    assert len(calls) > 10
    for name, listed in calls:
        words = r"\b.*\b".join(re.findall(r"(?:^|, )\**(\w+)", listed))
        assert any(re.search(rf"\b{name}\(\*?{words}\b", each) for each in known), name
