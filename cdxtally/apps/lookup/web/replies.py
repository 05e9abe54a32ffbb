"""Replies of any size, which a client can always tell from ones that were cut short."""

from collections.abc import Iterable, Iterator
from itertools import chain

from flask import Response, request

from cdxtally import messages
from cdxtally.apps.lookup import answers, jsontext
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.errors import CdxtallyError

SERVER_FAILED = "the server failed; its log says why"
_CHUNK = 64 << 10


def streamed(pieces: Iterable[str], content_type: str, status: int = 200) -> Response:
    """A failure within the first chunk is raised here, in time to become the reply's status."""
    chunks = _chunks(pieces)
    first = next(chunks)
    whole = len(first) < _CHUNK
    body = first if whole else chain([first], _or_broken_off(chunks, request.full_path))
    return Response(body, status, content_type=content_type)


def json_reply(answer: answers.Answer, status: int = 200) -> Response:
    pieces = jsontext.pieces(
        jsontext.Members(answer.items()), 2 if "pretty" in request.args else None
    )
    return streamed(chain(pieces, "\n"), "application/json", status)


def refusal(status: int, message: str) -> Response:
    return json_reply(answers.error(status, message), status)


def log_failure(place: str, error: Exception) -> None:
    cause = str(error) if isinstance(error, CdxtallyError | OSError) else repr(error)
    messages.say(f"error: {place}: {cause}")


def _chunks(pieces: Iterable[str]) -> Iterator[bytes]:
    """Only the last is short."""
    chunk = bytearray()
    for piece in pieces:
        chunk += piece.encode()
        if len(chunk) >= _CHUNK:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def _or_broken_off(chunks: Iterator[bytes], place: str) -> Iterator[bytes]:
    """The status is sent. So say it in a line, and hang up without the transfer's last chunk."""
    try:
        yield from chunks
    except Exception as error:
        log_failure(place, error)
        yield f"!incomplete {error if isinstance(error, BadQuery) else SERVER_FAILED}\n".encode()
        raise ConnectionAbortedError from error
