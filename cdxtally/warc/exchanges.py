"""Puts together the records that belong together: an answer, its request, and its segments."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from cdxtally.warc import heads
from cdxtally.warc.records import CAPTURE_TYPES, WarcRecord, chunks_from

_OF_ONE_SEGMENT = re.compile(
    rb"(?im)^(?:warc-segment-[a-z-]+|warc-block-digest|content-length)[ \t]*:.*\n(?:[ \t].*\n)*"
)
_LINK = heads.field_pattern("WARC-Concurrent-To")


def exchanges(
    records: Iterable[WarcRecord],
    *,
    join: bool = True,
    by_url: bool = True,
    tmp_dir: str | None = None,
) -> Iterator[WarcRecord]:
    """The responses, revisits and resources, each with its `request` if that stands next to it.

    With `join`, a record gets the segments that follow it; the walk must then keep their blocks.
    `by_url` is as for `is_request_of`, and would mislead where the walk leaves requests out.
    """
    answer = request = None
    segments = 1
    for record in records:
        if record.type in CAPTURE_TYPES:
            if answer:
                yield answer
            if request and is_request_of(request, record, by_url):
                record.request = request
            answer, request, segments = record, None, 1
        elif record.type == "request":
            if answer and not (request or answer.request) and is_request_of(record, answer, by_url):
                answer.request = record
            else:
                request = record
        elif join and answer and record.type == "continuation":
            segments += add_segment(answer, record, segments + 1, tmp_dir)
    if answer:
        yield answer


def is_request_of(request: WarcRecord, answer: WarcRecord, by_url: bool = True) -> bool:
    """By the link that either has to the other. With `by_url`, also where neither has a link."""
    if answer.type == "resource" or request.url != answer.url:
        return False
    forth, back = _LINK.findall(request.head), _LINK.findall(answer.head)
    return (by_url and not (forth or back)) or _names(forth, answer) or _names(back, request)


def _names(links: list[bytes], record: WarcRecord) -> bool:
    return record.header("WARC-Record-ID").encode() in map(bytes.strip, links)


def add_segment(first: WarcRecord, segment: WarcRecord, number: int, tmp_dir: str | None) -> bool:
    """Append a segment, if it is the one with that number. The last makes `first` whole."""
    if (
        not first.lacks_segments
        or segment.header("WARC-Segment-Origin-ID") != first.header("WARC-Record-ID")
        or segment.header("WARC-Segment-Number") != str(number)
    ):
        return False
    chunks = chunks_from(segment.block, 0)
    if number == 2:  # until now the block may have been in memory
        chunks = chain(chunks_from(first.block, 0), chunks)
        first.new_block(tmp_dir)
    first.block.seek(0, os.SEEK_END)
    for chunk in chunks:
        first.block.write(chunk)
    if len(first.start) == first.length < 1 << 20:  # the HTTP head may go on
        first.start += segment.start
    first.length += segment.length
    fields = b"Content-Length: %d\r\n" % first.length
    if segment.header("WARC-Segment-Total-Length") != str(first.length):
        fields += b"WARC-Segment-Number: 1\r\n"
    if reason := segment.header("WARC-Truncated"):
        fields += b"WARC-Truncated: %s\r\n" % reason.encode()
    first.head = _OF_ONE_SEGMENT.sub(b"", first.head).rstrip() + b"\r\n" + fields + b"\r\n"
    return True
