"""Index rows out of a server's reply, which can hold an error even when its status is 200."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from requests import Response

from cdxtally.captures.dates import within
from cdxtally.io.lines import LINE_LIMIT, TOO_LONG, join_lines, split_lines
from cdxtally.messages import excerpt
from cdxtally.names import shown
from cdxtally.net import replies
from cdxtally.net.http import Client
from cdxtally.net.retries import HttpError, PassingError
from cdxtally.sources.services import Blocked

Params = Mapping[str, str | bytes | int]
Sieve = Callable[[bytes], bytes]  # from a block of rows to those that are wanted

_WARNING = b"warning: output may be incomplete"  # OutbackCDX, after an error in mid-reply
_WARNING_REACH = 16 << 10  # searching every byte would take as long as counting the rows

_ROW = re.compile(rb'\S+ \d+ (?!\{")|(\S+ \d+ \{|\{"urlkey").*\}\s*$')
_BLOCKED = re.compile(r"(Administrative|Robot)AccessControlException")
# Unless a key or URL ends that way, and more columns follow, or it is inside a row's JSON.
_JAVA_ERROR = re.compile(rb"Exception: (?!(\S+ )?(\d+|-) |.*\}\r?$).*", re.MULTILINE)


def is_row(line: bytes) -> bool:
    return bool(_ROW.match(line))


def first_line(block: bytes) -> bytes:
    return block[: block.index(b"\n")]


def last_line(block: bytes) -> bytes:
    return block[block.rfind(b"\n", 0, -1) + 1 : -1]


def head(blocks: Iterable[bytes], count: int) -> list[bytes]:
    """The first lines. The blocks after them are not read."""
    return list(islice((line for block in blocks for line in split_lines(block)), count))


def starting_with(block: bytes, prefixes: tuple[bytes, ...]) -> bytes:
    """The lines of a sorted block that start with one of the prefixes."""
    last = last_line(block)
    if any(block.startswith(prefix) and last.startswith(prefix) for prefix in prefixes):
        return block
    return join_lines(line for line in split_lines(block) if line.startswith(prefixes))


def between(block: bytes, start: str | None, end: str | None) -> bytes:
    """The rows of a block that lie within --from and --to."""
    if not start and not end:
        return block
    return join_lines(
        line
        for line in split_lines(block)
        if within(line.partition(b" ")[2][:14].decode("latin-1"), start, end)
    )


def ask(client: Client, url: str, params: Params) -> Response | None:
    """One try at a query, with the body unread. None is a 404 that says there are no captures."""
    response = client.send("GET", url, range(400, 600), params=params, stream=True)
    header = response.headers.get("X-Archive-Wayback-Runtime-Error", "")
    if response.ok and not _BLOCKED.search(header):
        return response
    status, text = response.status_code, replies.error_text(response)
    _check_not_blocked(url, f"{header} {text}")
    if status == 404 and "no captures found" in text.lower():
        return None
    if status in (403, 451):
        raise Blocked(
            f"{shown(url)}: blocked, as the server refuses this query ({status}); "
            "ask for less, wait, or get credentials from its operator"
        )
    error = client.refusal(response, text)
    if "IllegalArgumentException" in text:  # a 500 that no retry will mend
        raise HttpError(f"{shown(url)}: the server rejects the query ({excerpt(text, 160)})", 400)
    raise error


def whole_lines(response: Response) -> Iterator[bytes]:
    """A body in blocks of whole lines, then an error if it was cut or ends in a warning."""
    rest = b""
    for chunk in replies.body_chunks(response):
        if end := chunk.rfind(b"\n") + 1:
            block, rest = rest + memoryview(chunk)[:end], chunk[end:]
            # It ends the reply, and may be glued to part of a row.
            if (warning := block.find(_WARNING, -_WARNING_REACH)) >= 0:
                if whole := block[: block.rfind(b"\n", 0, warning) + 1]:
                    yield whole
                cause = "the server warns that its output is incomplete"
                raise PassingError(f"{shown(response.url)}: {cause}; see its log", 200, cause)
            yield block
        elif len(rest := rest + chunk) > LINE_LIMIT:
            raise HttpError(f"{shown(response.url)}: {TOO_LONG}")
    if rest:
        check_no_error(response.url, rest)
        if not is_row(rest) and rest.lstrip().startswith(b"<"):
            raise not_rows(response.url, rest)
        raise replies.passing(response.url, "the reply ends in the middle of a line")


def check_no_error(url: str, block: bytes) -> None:
    """Raise if a Java server has written an exception among the rows."""
    if found := _JAVA_ERROR.search(block):
        line = block[block.rfind(b"\n", 0, found.start()) + 1 : found.end()]
        _check_not_blocked(url, line.decode(errors="replace"))
        raise not_rows(url, line[-160:])


def check_rows(url: str, block: bytes) -> None:
    """Raise unless a block starts and ends with rows. Odd lines inside are the index's own."""
    for line in first_line(block), last_line(block):
        check_no_error(url, line)  # it can be glued to part of a row
        if not is_row(line):
            _check_not_blocked(url, line.decode(errors="replace"))
            raise not_rows(url, line)


def not_rows(url: str, line: bytes) -> PassingError:
    cause = "the reply is not index lines"
    message = f"{cause} ({excerpt(line.strip(), 160)}); check the address and the server"
    return PassingError(f"{shown(url)}: {message}", 200, cause)


def _check_not_blocked(url: str, text: str) -> None:
    if found := _BLOCKED.search(text):
        by = "its robots.txt" if found[1] == "Robot" else "the archive"
        raise Blocked(
            f"{shown(url)}: blocked, as the site is excluded by {by} ({found[0]}); "
            "its captures cannot be counted from this server"
        )
