"""Reads the lines of a list of hosts or URLs, and books those that are neither."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from operator import itemgetter
from typing import NamedTuple

from cdxtally.apps.corpus.accounts import write_stats
from cdxtally.apps.corpus.chunks import Chunk, slices
from cdxtally.apps.corpus.options import Job, ListInput
from cdxtally.captures.account import Account
from cdxtally.captures.reading import refused_by_strict
from cdxtally.captures.rules import COUNTED
from cdxtally.errors import InputError
from cdxtally.io.outputs import open_output
from cdxtally.names import shown
from cdxtally.urls import hosts

_SLICE = 32 << 10
# One match for every line: a plain host with its path and query, or else the whole line.
_LINE = re.compile(
    rb"(?:https?://)?+([\w-]{1,63}+(?:\.[\w-]{1,63}+){1,9}+)([/?#].*+|\r?)\n|(.*+)\n"
)
_HOST = re.compile(r"(?:\*\.)?[a-z0-9_-]{1,255}(?:\.[a-z0-9_-]{1,255}){0,126}")
_IPV6 = re.compile(r"(?i)([0-9a-f]*:){2}[0-9a-f:.]*")
_WEB_SCHEMES = ("http", "https", "ftp", "")
_INCOMPLETE = re.compile(rb"^(?:\xef\xbb\xbf)?!incomplete(.*)", re.MULTILINE)
_HEADING = re.compile(r"(?i)sep=.|(url|uri|host|hostname|domain|domainname|url_host_name)s?")
_CAUSES = {"malformed": "it is neither a host nor a URL", "no_host": "the URL has no valid host"}


class ListReading(NamedTuple):
    """How the lines are to be read."""

    sample_rate: int = 1
    keep_rejects: bool = False
    bare_words: bool = False  # a word with no dot, such as `localhost`, is a host


class ListReader:
    """Reads one chunk."""

    def __init__(self, chunk: Chunk, reading: ListReading) -> None:
        self.chunk, self.reading = chunk, reading
        self.account, self.rejects = Account(), io.BytesIO()
        self.account.rejects_file = self.rejects if reading.keep_rejects else None

    def batches(self) -> Iterator[tuple[list[bytes], list[bytes]]]:
        """The good lines' hosts, in ASCII of either case, and what follows them."""
        _refuse_incomplete(self.chunk)
        rate, first = self.reading.sample_rate, self.chunk.first_line
        for text in slices(self.chunk.text, _SLICE):
            lines = _LINE.findall(text)
            sample = slice((1 - first) % rate, None, rate)
            numbers = range(first, first + len(lines))[sample]
            first += len(lines)
            if skipped := len(lines) - len(numbers):
                self.account.book("sample", skipped)
            lines = lines[sample]
            if not all(map(itemgetter(0), lines)):
                pairs = zip(lines, numbers, strict=True)
                found = (line if line[0] else self._unusual(line[2], at) for line, at in pairs)
                lines = list(filter(None, found))
            if lines:
                self.account.book(COUNTED, len(lines))
                yield list(map(itemgetter(0), lines)), list(map(itemgetter(1), lines))
        self.account.rejects_file = None  # the account travels without it

    def _unusual(self, line: bytes, number: int) -> tuple[bytes, bytes] | None:
        text = _bare_cell(line.decode(errors="surrogateescape"))
        if not text or text[0] in "#!" or (number <= 2 and _HEADING.fullmatch(text)):
            return None
        if _IPV6.fullmatch(text) and (address := hosts.url_host(text)):
            return address.encode(), b""  # its first group may look like a scheme
        scheme = hosts.url_scheme(text)
        if scheme not in _WEB_SCHEMES and not re.match(r"[^:]*:(\s|$)", text):
            self.account.book("non_web", 1)
            return None
        authority, path = _authority_and_path(text, scheme)
        host = hosts.normalize_host(authority)
        if host and _is_valid(host) and ("." in host or scheme or self.reading.bare_words):
            return host.removeprefix("*.").encode(), path.encode(errors="surrogateescape")
        reason = "no_host" if scheme else "malformed"
        whole = line.rstrip(b"\r").decode(errors="surrogateescape")
        self.account.reject(self.chunk.place, number, reason, whole, _CAUSES[reason])
        return None


def _refuse_incomplete(chunk: Chunk) -> None:
    """Looked for in the whole chunk, since a sample might pass over the line."""
    if b"!incomplete" in chunk.text and (found := _INCOMPLETE.search(chunk.text)):
        number = chunk.first_line + chunk.text.count(b"\n", 0, found.start())
        cause = found[1].decode(errors="replace").strip()
        raise InputError(
            f"{chunk.place}:{number}: its producer failed ({cause}); run that command again"
        )


def _bare_cell(line: str) -> str:
    """Without what editors and spreadsheets put around a value."""
    text = line.lstrip("\ufeff").strip().strip(",;\x1a").strip()
    if len(text) > 1 and text[0] + text[-1] in ('""', "''", "<>"):
        return text[1:-1].strip()
    return text


def _authority_and_path(url: str, scheme: str) -> tuple[str, str]:
    rest = url[len(scheme) + 1 :] if scheme else url
    if scheme and not rest.startswith("//"):
        return "", ""
    rest = rest.removeprefix("//")
    authority = re.split(r"[/?#\\]", rest, maxsplit=1)[0]
    return ("", "") if re.search(r"\s", authority) else (authority, rest[len(authority) :])


def _is_valid(host: str) -> bool:
    return hosts.is_address(host) or bool(_HOST.fullmatch(host))


@contextmanager
def judging(
    job: Job, given: ListInput, total: Account
) -> Iterator[Callable[[Account, bytes], None]]:
    """Applies --strict, --rejects and --stats. Give it each chunk's account and rejects."""

    def take(account: Account, lines: bytes) -> None:
        total.add(account)
        if rejects:
            rejects.write(lines)
        else:
            apply_strict()

    def apply_strict() -> None:
        if job.strict and total.first_rejects:
            raise refused_by_strict(total.first_rejects[0])

    with open_output(given.rejects) if given.rejects else nullcontext() as rejects:
        yield take
    apply_strict()
    if total.first_rejects and not total.counted:
        first = total.first_rejects[0]
        raise InputError(
            f"{shown(given.name)}: no line is a host or a URL (line {first.number}: "
            f"{first.cause}); give one a line, as cdx-corpus domains and urls write them"
        )
    write_stats(total, job.stats)
