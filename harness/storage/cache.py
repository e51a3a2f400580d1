"""A cache of model results, keyed by content."""

import json
import sqlite3
import threading
from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.records import digest


class Cache:
    """Values in SQLite, safe between threads and processes. With no path it lasts as long as the object."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def __reduce__(self) -> tuple[type["Cache"], tuple[()]]:
        # A worker on another machine has no shared disk, so it starts with an empty cache of its own.
        return Cache, ()

    @staticmethod
    def key(*parts: Any) -> str:
        return digest(*parts, length=32)

    def get(self, key: str) -> Any:
        """The stored bytes or JSON value, or None."""
        row = self._execute("SELECT value FROM cache WHERE key = ?", key)
        if row is None:
            return None
        return row[0] if isinstance(row[0], bytes) else json.loads(row[0])

    def put(self, key: str, value: Any) -> None:
        stored = value if isinstance(value, bytes) else json.dumps(value)
        self._execute("INSERT OR REPLACE INTO cache VALUES (?, ?)", key, stored)

    def _execute(self, statement: str, *values: Any) -> Any:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                return self._connection.execute(statement, values).fetchone()
            except sqlite3.DatabaseError as error:
                raise HarnessError(
                    f"The cache {self._path} cannot be used ({error}). Free some disk space or delete that file, "
                    "then repeat the command."
                ) from error

    def _connect(self) -> sqlite3.Connection:
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(
            self._path or ":memory:", timeout=60, isolation_level=None, check_same_thread=False
        )
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            "CREATE TABLE IF NOT EXISTS cache (key TEXT PRIMARY KEY, value)"
        )
        return connection
