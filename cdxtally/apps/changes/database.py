"""A temporary SQLite file, for tables that would otherwise grow in memory."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from cdxtally.errors import CdxtallyError
from cdxtally.io.scratch import new_path


@contextmanager
def scratch_database(scratch: str, schema: str) -> Iterator[sqlite3.Connection]:
    path = new_path(scratch, ".sqlite")
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {schema}")
            yield database
    except sqlite3.OperationalError as error:
        raise CdxtallyError(
            f"{scratch}: {error}; free some space, or choose another --tmp-dir"
        ) from error
    os.unlink(path)
