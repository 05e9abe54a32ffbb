"""A run's folder for temporary files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from cdxtally.errors import CdxtallyError, explain
from cdxtally.io.outputs import writing


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[str]:
    """A path that is removed afterwards. `new_path` makes the folder when it is first needed."""
    if parent is not None and not os.path.isdir(parent):
        raise CdxtallyError(f"{parent}: no such folder; create it, or choose another --tmp-dir")
    parent = parent or os.environ.get("TMPDIR") or "/tmp"
    folder = os.path.abspath(os.path.join(parent, f"cdxtally-{os.urandom(8).hex()}"))
    try:
        yield folder
    finally:
        with suppress(OSError):  # most hold only files, and shutil is slow to import
            for name in os.listdir(folder):
                os.unlink(os.path.join(folder, name))
            os.rmdir(folder)
        if os.path.isdir(folder):
            import shutil

            shutil.rmtree(folder, ignore_errors=True)


def new_path(folder: str, ending: str = "") -> str:
    """An unused file name in a scratch folder. Any process may ask."""
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError as error:
        raise CdxtallyError(
            f"{os.path.dirname(folder)}: {explain(error)}, or choose another --tmp-dir"
        ) from error
    return os.path.join(folder, os.urandom(8).hex() + ending)


def set_aside(chunks: Iterable[bytes], folder: str, ending: str = "") -> str:
    """Write a new file in a scratch folder, and return its path."""
    path = new_path(folder, ending)
    with writing(path, f"{path} (see --tmp-dir)", "x") as file:
        file.writelines(chunks)
    return path
