"""Reads the lines of a list of hosts or URLs, and books those that are neither."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from operator import itemgetter
from typing import BinaryIO, NamedTuple

from cdxtally import messages
from cdxtally.apps.corpus.chunks import Chunk, slices
from cdxtally.apps.corpus.options import Job, ListInput
from cdxtally.apps.corpus.outcomes import Outcomes
from cdxtally.captures.account import SHOWN_REJECTS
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


class Reading(NamedTuple):
    """How the lines are to be read."""

    sample_rate: int = 1
    keep_rejects: bool = False
    bare_words: bool = False  # a word with no dot, such as `localhost`, is a host


class ListReader:
    """Reads one chunk."""

    def __init__(self, chunk: Chunk, reading: Reading) -> None:
        self.chunk, self.reading = chunk, reading
        self.outcomes = Outcomes()
        self.rejects: list[bytes] = []  # lines for --rejects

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
                self.outcomes.left_out["sample"] += skipped
            lines = lines[sample]
            if not all(map(itemgetter(0), lines)):
                pairs = zip(lines, numbers, strict=True)
                found = (line if line[0] else self._unusual(line[2], at) for line, at in pairs)
                lines = list(filter(None, found))
            if lines:
                self.outcomes.counted += len(lines)
                yield list(map(itemgetter(0), lines)), list(map(itemgetter(1), lines))

    def _unusual(self, line: bytes, number: int) -> tuple[bytes, bytes] | None:
        text = _bare_cell(line.decode(errors="surrogateescape"))
        if not text or text[0] in "#!" or (number <= 2 and _HEADING.fullmatch(text)):
            return None
        if _IPV6.fullmatch(text) and (address := hosts.url_host(text)):
            return address.encode(), b""  # its first group may look like a scheme
        scheme = hosts.url_scheme(text)
        if scheme not in _WEB_SCHEMES and not re.match(r"[^:]*:(\s|$)", text):
            self.outcomes.left_out["non_web"] += 1
            return None
        authority, path = _authority_and_path(text, scheme)
        host = hosts.normalize_host(authority)
        if host and _is_valid(host) and ("." in host or scheme or self.reading.bare_words):
            return host.removeprefix("*.").encode(), path.encode(errors="surrogateescape")
        self._reject("no_host" if scheme else "malformed", line.rstrip(b"\r"), number)
        return None

    def _reject(self, reason: str, line: bytes, number: int) -> None:
        place = f"{messages.printable(self.chunk.place)}:{number}"
        self.outcomes.rejected[reason] += 1
        if len(self.outcomes.first_rejects) < SHOWN_REJECTS:
            cause = f"{reason}, {_CAUSES[reason]}: {messages.excerpt(line)}"
            self.outcomes.first_rejects.append(f"{place}: {cause}")
        if self.reading.keep_rejects:
            self.rejects.append(f"{place}\t{reason}\t".encode() + line + b"\n")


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


class Judge:
    """Applies --strict and --rejects to a list, as its chunks come back."""

    def __init__(self, strict: bool, total: Outcomes, rejects: BinaryIO | None) -> None:
        self.strict, self.total, self.rejects = strict, total, rejects

    def take(self, outcomes: Outcomes, rejects: list[bytes]) -> None:
        self.total.add(outcomes)
        if self.rejects:
            self.rejects.writelines(rejects)
        else:
            self.apply_strict()

    def apply_strict(self) -> None:
        if self.strict and self.total.first_rejects:
            fix = "mend the line, or leave out --strict"
            raise InputError(f"{self.total.first_rejects[0]}; {fix}")


@contextmanager
def judging(job: Job, given: ListInput, total: Outcomes) -> Iterator[Judge]:
    """The whole list is to be read inside the block."""
    with open_output(given.rejects) if given.rejects else nullcontext() as rejects:
        judge = Judge(job.strict, total, rejects)
        yield judge
    judge.apply_strict()
    if total.rejected and not total.counted:
        raise InputError(
            f"{shown(given.name)}: no line is a host or a URL ({total.first_rejects[0]}); "
            "give one a line, as cdx-corpus domains and cdx-corpus urls write them"
        )
    total.write_stats(job.stats)
