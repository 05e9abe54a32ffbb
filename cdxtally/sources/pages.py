"""The pages of a download, kept in a folder so that another run carries on from them."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from cdxtally.errors import CdxtallyError
from cdxtally.io.lines import read_blocks
from cdxtally.io.outputs import open_output

FORMAT = 1
EDITION = 2  # of the way that pages are fetched; the first wrote no such member
STATE_FILE = ".cdx-fetch.json"
# Named like a page, so that a command that is given the pages of an unfinished folder fails.
MARKER_FILE = "page--incomplete.cdx.gz"
_FIX = "empty the folder or choose another --out-dir"


class Pages:
    """Pages numbered from 0, each a gzip file of whole lines. Without a folder, none is kept.

    `query` says what is fetched. A folder that was made for another is refused.
    """

    def __init__(self, folder: str | None, query: dict[str, Any], ending: str = ".cdx.gz") -> None:
        self.folder, self.ending = folder, ending
        self._state: dict[str, Any] = {"format": FORMAT, "edition": EDITION, "query": query}
        if folder is not None:
            self._open(folder)

    def fetch(self, download: Callable[[], Iterable[bytes]]) -> Iterator[bytes]:
        """All lines: from the folder alone if it is finished, and otherwise from `download`."""
        count = self.recall("finished")
        if count is not None and all(map(self.has, range(count))):
            for number in range(count):
                yield from self.read(number)
            self._finish()
        elif self.folder is None:
            yield from download()
        else:
            with open_output(os.path.join(self.folder, MARKER_FILE)) as file:
                file.write(b"!incomplete this download is not finished; run cdx-fetch again\n")
            yield from download()
            self._finish()

    def page(self, number: int, download: Callable[[], Iterable[bytes]]) -> Iterator[bytes]:
        """A page's lines, from the folder if it is there. It is kept once it is whole."""
        if self.has(number):
            yield from self.read(number)
        elif self.folder is None:
            yield from download()
        else:
            with open_output(self._path(number)) as file:
                for block in download():
                    file.write(block)
                    yield block

    def has(self, number: int) -> bool:
        return self.folder is not None and os.path.exists(self._path(number))

    def read(self, number: int) -> Iterator[bytes]:
        return (block for _, block in read_blocks(self._path(number)))

    def forget(self, first: int) -> None:
        """Remove a page and all after it."""
        for number in self._kept():
            if number >= first:
                os.unlink(self._path(number))

    def agree(self, plan: str) -> None:
        """Say how the result is cut into pages. Pages of two plans do not add up."""
        if self.recall("plan") not in (None, plan) and self._kept():
            raise CdxtallyError(
                f"{self.folder}: the index has changed since these pages were fetched; {_FIX}"
            )
        self.remember("plan", plan)

    def recall(self, name: str) -> Any:
        return self._state.get(name)

    def remember(self, name: str, value: Any) -> None:
        self._state[name] = value
        if self.folder is not None:
            with open_output(os.path.join(self.folder, STATE_FILE)) as file:
                file.write(json.dumps(self._state).encode() + b"\n")

    def _path(self, number: int) -> str:
        return os.path.join(self.folder or "", f"page-{number:06}{self.ending}")

    def _kept(self) -> list[int]:
        names = os.listdir(self.folder) if self.folder is not None else []
        found = (re.fullmatch(r"page-(\d+)\.\w+\.gz", name) for name in names)
        return [int(page[1]) for page in found if page]

    def _finish(self) -> None:
        self.remember("finished", len(self._kept()))
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(self.folder or "", MARKER_FILE))

    def _open(self, folder: str) -> None:
        if os.path.exists(folder) and not os.path.isdir(folder):
            raise CdxtallyError(f"{folder}: this is a file; choose a folder for --out-dir")
        os.makedirs(folder, exist_ok=True)
        path = os.path.join(folder, STATE_FILE)
        if not self._kept():
            self.remember("format", FORMAT)
            return
        if not os.path.exists(path):
            raise CdxtallyError(f"{folder}: it holds pages of an unknown download; {_FIX}")
        try:
            with open(path, "rb") as file:
                state = json.load(file)
            newer = state["format"] > FORMAT
        except (ValueError, LookupError, TypeError):
            raise CdxtallyError(f"{path}: this file is damaged; {_FIX}") from None
        if newer:
            raise CdxtallyError(f"{folder}: a newer cdxtally made this folder; upgrade to use it")
        if state.get("query") != self._state["query"]:
            raise CdxtallyError(f"{folder}: it holds the pages of another query; {_FIX}")
        self._state = state
