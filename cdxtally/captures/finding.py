"""Turns a command's arguments into a list of inputs: files, URLs, folders and lists of them."""

import os
import re
from collections.abc import Iterable, Iterator

from cdxtally import messages
from cdxtally.captures import containers, refusals
from cdxtally.captures.containers import CRAWL_LOG, WARC
from cdxtally.captures.formats.parser import SNIFFED_LINES, starts_as_index
from cdxtally.errors import CdxtallyError, InputError, explain
from cdxtally.io import guard, inputs, lines
from cdxtally.names import STDIN
from cdxtally.warc import sniffing

_INDEX_NAME = r"(?i).*\.(cdxj?|wacz)(\.(gz|bz2|xz|zst))?|cdx-\d+\.gz|.*\.parquet"
# Copies under way and editors' backups would count a batch twice.
_UNFINISHED_NAME = r"(?is)\..*|.*(~|\.(tmp|part|partial|open|bak|crdownload))"
# Files that lie beside indexes as a rule, and so draw no warning.
_OTHER_NAME = (
    _UNFINISHED_NAME + r"|readme.*|.*sums|"
    r".*\.(idx|loc|summary|ledger|totals|sketch|md|yaml|log|lck|md5|sha\d*)(\.\w{2,3})?"
)
# Heritrix's lists of errors repeat lines of its crawl log.
_ERROR_LOG_NAME = r"(?is).*errors\.log.*"
_SNIFFED = 64 << 10

_INDEX, _TABLE, _PACKAGE, _DAMAGED = "index", "table", "package", "damaged"
# The best first. A table is often an excerpt of the other files beside it.
_NOUNS = {_INDEX: "capture index", WARC: "WARC file", CRAWL_LOG: "crawl log", _TABLE: "CSV table"}


def find_indexes(
    names: Iterable[str],
    files_from: str | None = None,
    may_be_empty: bool = False,
    input_format: str | None = None,
) -> list[str]:
    """The inputs in the order given, with folders walked in name order.

    A folder gives one kind of file, so that no capture counts twice: that of `input_format`, or
    else the first of indexes, WARCs, logs and tables that it has.
    """
    names = list(names)
    if files_from:
        names += [_unquoted(line) for _, line in lines.read_lines(files_from)]
    elif not names:
        return [STDIN]
    found: list[str] = []
    for name in names:
        if not os.path.isdir(name):
            found.append(name)
        elif indexes := _inputs_in(name, input_format):
            found += indexes
        elif not may_be_empty:
            wanted = _NOUNS[_kinds(input_format)[0]] + (
                "" if input_format else ", WARC or crawl log"
            )
            raise InputError(f"{name}: the folder holds no {wanted}; check the path")
    if not found and not may_be_empty:
        raise InputError(f"{files_from}: the list names no index; check what wrote it")
    guard.plan_inputs(found)
    return found


def _unquoted(line: str) -> str:
    quoted = len(line) > 2 and line[0] == line[-1] == '"' and not os.path.exists(line)
    return line[1:-1] if quoted else line


def _kinds(input_format: str | None) -> list[str]:
    """The kinds of file that a folder may give, the best first."""
    if not input_format:
        return list(_NOUNS)
    return [input_format if input_format in _NOUNS else _INDEX]


def _inputs_in(folder: str, input_format: str | None) -> list[str]:
    with guard.only_looking():
        kinds = {path: _kind(path) for path in _walk(folder, {_identity(os.stat(folder))})}
    # A package has both its indexes and its WARCs.
    package = WARC if input_format == WARC else _INDEX
    kinds = {path: package if kind == _PACKAGE else kind for path, kind in kinds.items()}
    wanted = _kinds(input_format)
    best = next((kind for kind in wanted if kind in kinds.values()), wanted[0])
    # If part-00000.gz is an index, part-00001.gz should be one too, and must fail if it is not.
    series = {_series(path) for path, kind in kinds.items() if kind in (best, _DAMAGED)}
    others = {path: kind for path, kind in kinds.items() if _series(path) not in series}
    _tell_of_skipped(folder, others, best, chosen=bool(input_format))
    return [path for path in kinds if path not in others]


def _tell_of_skipped(folder: str, skipped: dict[str, str | None], read: str, chosen: bool) -> None:
    def listed(paths: list[str]) -> str:
        names = [os.path.relpath(path, folder) for path in paths[:3]]
        return ", ".join(names + ["..."] * (len(paths) > 3))

    for kind, noun in _NOUNS.items():
        if not chosen and (paths := [path for path in skipped if skipped[path] == kind]):
            fix = "name them" if kind == _TABLE else f"give --input-format {kind}"
            messages.warn(
                f"{folder}: passed over {messages.some(len(paths), noun)} ({listed(paths)}), "
                f"since it has a {_NOUNS[read]}; {fix} to read those"
            )
    others = [path for path, kind in skipped.items() if not kind]
    doubtful = [path for path in others if not re.fullmatch(_OTHER_NAME, os.path.basename(path))]
    if others:
        (messages.warn if doubtful else messages.note)(
            f"{folder}: skipped {messages.some(len(others), 'file')} that held no finished "
            f"{'index' if read == _INDEX else _NOUNS[read]} ({listed(doubtful or others)})"
        )


def _series(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, re.sub("[0-9]+", "0", name))


def _walk(folder: str, seen: set[tuple[int, int]]) -> Iterator[str]:
    """Follows links, but comes to each file and folder once."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: os.fsencode(entry.name))
    except OSError as error:
        raise CdxtallyError(f"{folder}: {explain(error)}") from error
    for entry in entries:
        if not (entry.is_file() or entry.is_dir()):
            if entry.is_symlink() and _kind_by_name(entry.name):
                yield entry.path  # a broken link must fail, not vanish
            continue
        if (identity := _identity(entry.stat())) in seen:
            continue
        if not re.fullmatch(_UNFINISHED_NAME, entry.name):
            seen.add(identity)
        if entry.is_file():
            yield entry.path
        elif not re.fullmatch(_UNFINISHED_NAME, entry.name):
            yield from _walk(entry.path, seen)


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _kind(path: str) -> str | None:
    """By name where the name is plain, and otherwise by content, so that none is missed."""
    name = os.path.basename(path)
    if re.fullmatch(_UNFINISHED_NAME, name):
        return None
    if kind := _kind_by_name(name):
        return kind
    try:
        is_archive, stored = sniffing.sniff(path, inputs.stored_chunks(path, size=_SNIFFED))
        if is_archive:
            return WARC
        text = lines.as_utf8(path, inputs.unpack(path, stored, 2 * containers.HEAD))
        if not (kind := _kind_by_head(path, _first_lines(text))):
            inputs.peek(text, _SNIFFED)  # damage can garble the start and only show further on
    except InputError:  # it may be an input, so let it fail in the open
        return _DAMAGED
    return kind


def _kind_by_head(path: str, head: bytes) -> str | None:
    if head.startswith(containers.ZIP):
        from cdxtally.captures import packages

        return _PACKAGE if packages.has_indexes(path) else None
    if refusals.certainly_other(head):
        return None
    if containers.is_array(head):
        return _INDEX if b'"timestamp"' in head[: containers.HEAD] else None
    if containers.is_log(head):
        return None if re.fullmatch(_ERROR_LOG_NAME, os.path.basename(path)) else CRAWL_LOG
    if containers.table_header(head):
        return _TABLE if containers.is_table_of_captures(head) else None
    return _INDEX if starts_as_index(head) else None


def _first_lines(text: Iterable[bytes]) -> bytes:
    """No more than tells the kind, since a folder's files are looked into one after another."""
    head = b""
    for chunk in text:
        size = len(head := head + chunk)
        if size >= _SNIFFED or (size >= containers.HEAD and head.count(b"\n") >= SNIFFED_LINES):
            break
    return head


def _kind_by_name(name: str) -> str | None:
    if re.fullmatch(_INDEX_NAME, name):
        return _PACKAGE if ".wacz" in name.lower() else _INDEX
    return WARC if sniffing.has_archive_name(name) else None
