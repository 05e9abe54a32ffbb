"""`cdx-lookup get`: one payload or record, or a batch of records as a WARC file."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from cdxtally import messages
from cdxtally.apps.lookup import dates, lists
from cdxtally.apps.lookup.pages import choosing
from cdxtally.apps.lookup.pages.candidates import Wish
from cdxtally.apps.lookup.pages.choosing import Choice, Severity
from cdxtally.apps.lookup.pages.fetching import Fetched, RecordFetcher
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.errors import InputError
from cdxtally.io import compression
from cdxtally.io.outputs import open_output
from cdxtally.net import threads
from cdxtally.urls.keys import url_key
from cdxtally.warc.records import WarcRecord


class Wanted(NamedTuple):
    url: str
    at: str | None
    line: str = ""  # `file:line: `, if it comes from a list

    @property
    def place(self) -> str:
        return f"{self.line}{self.url}"


class Got(NamedTuple):
    wanted: Wanted
    choices: list[Choice]  # the redirects that were followed, and then the page


class Getter(NamedTuple):
    fetcher: RecordFetcher
    crawls: Sequence[str]
    follow: bool

    def get(self, wanted: Wanted) -> Got:
        question = self.fetcher, self.crawls, Wish(wanted.url, wanted.at)
        try:
            choices = choosing.follow(*question) if self.follow else [choosing.choose(*question)]
            return Got(wanted, list(choices))
        except (InputError, BadQuery) as error:
            raise InputError(f"{wanted.place}: {error}") from error

    def get_many(self, batch: Iterable[Wanted], jobs: int) -> Iterator[Got | InputError]:
        def attempt(wanted: Wanted) -> Got | InputError:
            try:
                return self.get(wanted)
            except InputError as error:
                return error

        return threads.each(attempt, batch, jobs)


def read_wanted(arguments: Iterable[str], at: str | None) -> Iterator[Wanted]:
    """A line of standard input may end with a date of its own."""
    for line, entry in lists.entries(arguments):
        url, date = _url_and_date(entry) if line else (entry, None)
        yield Wanted(url, date or at, line)


def _url_and_date(line: str) -> tuple[str, str | None]:
    """A URL may have spaces in it, and a date one between its day and its time."""
    for most, fewest_digits in ((2, 10), (1, 4)):
        url, *rest = line.rsplit(None, most)
        if rest and (date := dates.real_date(" ".join(rest))) and len(date) >= fewest_digits:
            return url, date
    return line, None


def write_payload(got: Got, output: str | None, decode: bool) -> None:
    fetched = got.choices[-1].fetched
    payload, http = fetched.payload, fetched.http
    if decode and payload.encoding:  # fail before the first byte is out
        deque(payload.decoded_chunks(), maxlen=0)
    _report(got)
    if http.status and not http.status.startswith("2"):
        target = f", to {http.header('Location')}" if http.header("Location") else ""
        advice = "; --follow goes there" if fetched.redirect else ""
        messages.warn(
            f"{got.wanted.place}: this capture has the status {http.status}{target}{advice}"
        )
    if payload.encoding and not decode:
        messages.note(f"the payload has the encoding {payload.encoding}; --decode undoes it")
    # A payload that is named x.gz is compressed already.
    with open_output(output, compress=False) as file:
        file.writelines(payload.decoded_chunks() if decode else payload.chunks())


def write_warc(
    results: Iterable[Got | InputError], output: str | None, keep_going: bool, batch: bool
) -> int:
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
            for choice in result.choices:
                for record in _records(choice.fetched, batch):
                    if record.place not in written:  # a record's ID must be unique
                        written.add(record.place)
                        _write_record(record, file, codec)
    return failed


def _records(fetched: Fetched, batch: bool) -> list[WarcRecord]:
    """The original and then the revisit, which a lone record has only if it says something new."""
    original = fetched.payload.record
    is_news = (
        url_key("-", fetched.record.url) != url_key("-", original.url)
        or fetched.http.status != original.http.status
        or fetched.http.header("Location") != original.http.header("Location")
    )
    return [original, fetched.record] if batch or is_news else [original]


def _write_record(record: WarcRecord, file: BinaryIO, codec: str | None) -> None:
    if codec:  # a member for each record, so that the file can be indexed
        with compression.compressing(file, codec) as member:
            record.write(member)
    else:
        record.write(file)


def _report(got: Got) -> None:
    place, asked = got.wanted.place, got.wanted.url
    for number, (fetched, flaw, passed_over) in enumerate(got.choices):
        hit = fetched.hit
        if number:
            messages.note(f"{place}: followed to {hit.url}, of {hit.timestamp}")
        elif hit.url != asked:
            messages.note(f"{place}: taken from {hit.url}")
        if passed_over:
            messages.warn(f"{place}: taken from {hit.timestamp}, as {passed_over}")
        if flaw:
            is_meant = flaw.severity is Severity.OTHER_THING and got.wanted.at == hit.timestamp[:14]
            tell = messages.note if is_meant else messages.warn
            tell(f"{place}: the capture of {hit.timestamp} {flaw.text}")
        elif fetched.payload.has_digest(fetched.digest) is False:
            holder = fetched.payload.record.place
            messages.warn(f"{holder}: the payload does not have the digest {fetched.digest}")
