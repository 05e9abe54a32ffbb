"""Turns a command's arguments into a list of indexes: files, URLs, folders and lists of them."""

import os
import re
from collections.abc import Iterable, Iterator

from cdxtally import messages
from cdxtally.captures import containers, refusals
from cdxtally.captures.formats.parser import starts_as_index
from cdxtally.errors import CdxtallyError, InputError, explain
from cdxtally.io import guard, inputs, lines
from cdxtally.names import STDIN

_INDEX_NAME = r"(?i).*\.(cdxj?|wacz)(\.(gz|bz2|xz|zst))?|cdx-\d+\.gz|.*\.parquet"
# Copies under way and editors' backups would count a batch twice.
_UNFINISHED_NAME = r"(?is)\..*|.*(~|\.(tmp|part|partial|open|bak|crdownload))"
# Files that lie beside indexes as a rule, and so draw no warning.
_OTHER_NAME = (
    _UNFINISHED_NAME + r"|readme.*|.*sums|"
    r".*\.(w?arc|idx|loc|summary|ledger|totals|sketch|md|yaml|log|md5|sha\d*)(\.\w{2,3})?"
)
_SNIFFED = 64 << 10


def find_indexes(
    names: Iterable[str], files_from: str | None = None, may_be_empty: bool = False
) -> list[str]:
    """The inputs in the order given, with folders walked in name order."""
    names = list(names)
    if files_from:
        names += [_unquoted(line) for _, line in lines.read_lines(files_from)]
    elif not names:
        return [STDIN]
    found: list[str] = []
    for name in names:
        if not os.path.isdir(name):
            found.append(name)
        elif indexes := _indexes_in(name):
            found += indexes
        elif not may_be_empty:
            raise InputError(f"{name}: the folder holds no capture index; check the path")
    if not found and not may_be_empty:
        raise InputError(f"{files_from}: the list names no index; check what wrote it")
    guard.plan_inputs(found)
    return found


def _unquoted(line: str) -> str:
    quoted = len(line) > 2 and line[0] == line[-1] == '"' and not os.path.exists(line)
    return line[1:-1] if quoted else line


def _indexes_in(folder: str) -> list[str]:
    paths = list(_walk(folder, {_identity(os.stat(folder))}))
    with guard.only_looking():
        indexes = set(filter(_is_index, paths))
    # If part-00000.gz is an index, part-00001.gz should be one too, and must fail if it is not.
    series = {_series(path) for path in indexes}
    indexes.update(path for path in paths if _series(path) in series)
    others = [os.path.relpath(path, folder) for path in paths if path not in indexes]
    doubtful = [path for path in others if not re.fullmatch(_OTHER_NAME, os.path.basename(path))]
    if skipped := doubtful or others:
        (messages.warn if doubtful else messages.note)(
            f"{folder}: skipped {messages.some(len(others), 'file')} that held no finished index "
            f"({', '.join(skipped[:3])}{', ...' if len(others) > 3 else ''})"
        )
    return [path for path in paths if path in indexes]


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
            if entry.is_symlink() and re.fullmatch(_INDEX_NAME, entry.name):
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


def _is_index(path: str) -> bool:
    """By name where the name is plain, and otherwise by content, so that none is missed."""
    name = os.path.basename(path)
    if re.fullmatch(_UNFINISHED_NAME, name):
        return False
    if re.fullmatch(_INDEX_NAME, name):
        return True
    try:
        head, _ = inputs.peek(lines.as_utf8(path, inputs.read_chunks(path)), _SNIFFED)
    except InputError:  # it may be one, so let it fail in the open
        return not re.search(r"(?i)\.w?arc(\.gz)?$", name)
    if head.startswith(containers.ZIP):
        return _is_package(path)
    if refusals.certainly_other(head):
        return False
    if containers.is_array(head):
        return b'"timestamp"' in head[: containers.HEAD]
    return starts_as_index(head)


def _is_package(path: str) -> bool:
    import zipfile

    try:
        with zipfile.ZipFile(path) as package:
            return any(map(containers.holds_captures, package.namelist()))
    except zipfile.BadZipFile:
        return False
