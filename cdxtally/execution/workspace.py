"""Where work keeps its data, and how files get back from a machine that shares no disk."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from cdxtally.execution.budget import DEFAULT_MEMORY
from cdxtally.io import compression, inputs
from cdxtally.io.outputs import writing
from cdxtally.io.scratch import new_path, scratch_folder, set_aside

_SPOOL_MEMORY = 256 << 10


class Workspace(NamedTuple):
    folder: str  # for temporary files; `new_path` makes it
    memory: int  # bytes of data to hold at most


@contextmanager
def open_workspace(memory: int = DEFAULT_MEMORY, tmp_dir: str | None = None) -> Iterator[Workspace]:
    with scratch_folder(tmp_dir) as folder:
        yield Workspace(folder, memory)


class ScratchFile(str):
    """The path of a file in a workspace. In a worker's result, the file travels with it."""


class Spool:
    """Bytes that are written once and read once, in order. All but a few wait on disk."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._file: ScratchFile | None = None
        self._chunks: list[bytes] = []
        self._size = 0

    def write(self, data: bytes) -> None:
        self._chunks.append(data)
        self._size += len(data)
        if self._size > _SPOOL_MEMORY:
            self._file = self._file or ScratchFile(new_path(self._folder))
            with writing(self._file, f"{self._file} (see --tmp-dir)", "a") as file:
                file.writelines(self._chunks)
            self._chunks, self._size = [], 0

    def drain(self) -> Iterator[bytes]:
        """In chunks that end anywhere."""
        if self._file:
            with open(self._file, "rb", 0) as file:
                while chunk := file.read(compression.CHUNK):
                    yield chunk
            os.unlink(self._file)
        yield from filter(None, self._chunks)
        self._file, self._chunks, self._size = None, [], 0


def packed(result: object) -> bytes:
    """A result with the content of its scratch files."""
    import pickle
    import zlib

    class Packer(pickle.Pickler):
        def persistent_id(self, value: object) -> bytes | None:
            if not isinstance(value, ScratchFile):
                return None
            packer = zlib.compressobj(1, wbits=31)
            return b"".join([*map(packer.compress, inputs.stored_chunks(value)), packer.flush()])

    Packer(parcel := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(result)
    return parcel.getvalue()


def unpacked(parcel: bytes, folder: str) -> Any:
    """What `packed` was given, with its files in this folder."""
    import pickle

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, content: bytes) -> ScratchFile:
            chunks = compression.decompress("a worker's result", "gzip", [content])
            return ScratchFile(set_aside(chunks, folder))

    return Unpacker(io.BytesIO(parcel)).load()
