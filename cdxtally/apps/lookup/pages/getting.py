"""`cdx-lookup get`: one payload or record, or a batch of records as a WARC file."""

import argparse
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from cdxtally import messages
from cdxtally.apps.lookup import dates, lists
from cdxtally.apps.lookup.pages import choosing
from cdxtally.apps.lookup.pages.fetching import Fetched, Fetcher
from cdxtally.apps.lookup.pages.records import Record
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.errors import InputError
from cdxtally.io import compression
from cdxtally.io.outputs import open_output
from cdxtally.net import threads


class Wanted(NamedTuple):
    url: str
    at: str | None
    line: str = ""  # `file:line: `, if it comes from a list

    @property
    def place(self) -> str:
        return f"{self.line}{self.url}"


class Got(NamedTuple):
    wanted: Wanted
    fetched: Fetched
    spelling: str  # the URL as the store has it


def read_wanted(arguments: Iterable[str], at: str | None) -> Iterator[Wanted]:
    """A line of standard input may have a date of its own after the URL."""
    for line, entry in lists.entries(arguments):
        url, date = _url_and_date(entry) if line else (entry, None)
        yield Wanted(url, date or at, line)


def get_one(fetcher: Fetcher, crawls: Sequence[str], wanted: Wanted) -> Got:
    try:
        hit = choosing.choose(fetcher.snapshot, crawls, wanted.url, wanted.at)
        return Got(wanted, fetcher.fetch(hit), hit.url)
    except (InputError, BadQuery) as error:
        raise InputError(f"{wanted.place}: {error}") from error


def write_payload(got: Got, output: str | None, decode: bool) -> None:
    payload = got.fetched.payload
    _report(got)
    if payload.status and not payload.status.startswith("2"):
        target = f", to {payload.header('location')}" if payload.header("location") else ""
        messages.warn(f"{got.wanted.place}: this capture has the status {payload.status}{target}")
    if payload.encoding and not decode:
        messages.note(f"the payload has the encoding {payload.encoding}; --decode undoes it")
    # A payload that is named x.gz is compressed already.
    with open_output(output, compress=False) as file:
        file.writelines(payload.decoded_chunks() if decode else payload.chunks())


def write_warc(results: Iterable[Got | InputError], output: str | None, keep_going: bool) -> int:
    """Write each record once, in the order asked, and return how many URLs failed."""
    codec = compression.ENDINGS.get(os.path.splitext(output or "")[1].lower())
    written: set[str] = set()
    failed = 0
    with open_output(output, compress=False) as file:
        for result in results:
            if isinstance(result, InputError):
                if not keep_going:
                    raise result
                messages.say(f"left out: {result}")
                failed += 1
                continue
            _report(result)
            for record in _records(result.fetched):
                if record.place not in written:  # a record's ID must be unique
                    written.add(record.place)
                    _write_record(record, file, codec)
    return failed


def get_many(
    fetcher: Fetcher, crawls: Sequence[str], batch: Iterable[Wanted], jobs: int
) -> Iterator[Got | InputError]:
    def attempt(wanted: Wanted) -> Got | InputError:
        try:
            return get_one(fetcher, crawls, wanted)
        except InputError as error:
            return error

    return threads.each(attempt, batch, jobs)


def _url_and_date(line: str) -> tuple[str, str | None]:
    url, *rest = line.split(None, 1)
    try:
        return url, dates.real_date(rest[0]) if rest else None
    except argparse.ArgumentTypeError:  # so the space is a part of the URL
        return line, None


def _records(fetched: Fetched) -> list[Record]:
    """The original, and after it a revisit that is the only trace of the URL that was asked for."""
    original, revisit = fetched.payload.record, fetched.revisit
    if revisit and not choosing.same_page(revisit.url, original.url):
        return [original, revisit]
    return [original]


def _write_record(record: Record, file: BinaryIO, codec: str | None) -> None:
    if codec:  # a member for each record, so that the file can be indexed
        with compression.compressing(file, codec) as member:
            record.write(member)
    else:
        record.write(file)


def _report(got: Got) -> None:
    if got.spelling != got.wanted.url:
        messages.note(f"{got.wanted.place}: taken from {got.spelling}")
    if problem := got.fetched.digest_problem():
        messages.warn(problem)
