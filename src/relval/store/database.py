"""The user's own record, which outlives any run folder: the trials, and the tables written.

It is one SQLite file in ``$RELVAL_HOME``, or else in the platform's folder for user data.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs

_WAIT_SECONDS = 60
_TABLES = (
    "written (path TEXT PRIMARY KEY, name TEXT, hash TEXT)",
    "samples (fingerprint TEXT PRIMARY KEY, market TEXT, name TEXT, times BLOB, levels BLOB)",
    "trials (market TEXT, command TEXT, variant TEXT, first, last, count INTEGER,"
    " UNIQUE (market, command, variant, first, last))",
)


def database_path() -> Path:
    """Return where the record is kept."""
    home = os.environ.get("RELVAL_HOME") or platformdirs.user_data_path("relval", appauthor=False)
    return Path(home).expanduser() / "record.sqlite"


@contextmanager
def transaction() -> Iterator[tuple[sqlite3.Connection, str | None]]:
    """Lock the record for one transaction.

    Yields the connection and None. Where the file can't be written, as in a read-only home, it
    yields an empty record in memory and the reason, so that the work is not lost.
    """
    problem = None
    try:
        database_path().parent.mkdir(parents=True, exist_ok=True)
        connection = _begin(str(database_path()))
    except (OSError, sqlite3.Error) as error:
        problem = f"{database_path()} can't be written ({error})"
        connection = _begin(":memory:")
    with closing(connection), connection:
        yield connection, problem


def _begin(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
    try:
        connection.execute("BEGIN IMMEDIATE")
        for table in _TABLES:
            connection.execute(f"CREATE TABLE IF NOT EXISTS {table}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
