"""Notices damage to an embedded Chroma index before Chroma reads it, since Chroma may then crash or find nothing."""

import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

from harness.records import digest
from harness.storage import files

_SEAL = "seal.txt"
_DATABASE = "chroma.sqlite3"


def _file_sum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            total = zlib.crc32(block, total)
    return total


def _database_sum(path: Path) -> int:
    """Of the rows, and not the bytes: every opening adds a row to `acquire_write`."""
    total = 0
    with closing(sqlite3.connect(path)) as connection:  # a `file:` address cannot name a network share
        connection.execute("PRAGMA query_only = ON")
        connection.text_factory = bytes
        if connection.execute("PRAGMA quick_check").fetchone() != (b"ok",):
            raise sqlite3.DatabaseError
        for (name,) in connection.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name"
        ).fetchall():
            if name != b"acquire_write" and b"fulltext" not in name:
                rows = connection.execute(f'SELECT * FROM "{name.decode()}"')
                while block := rows.fetchmany(1000):
                    total = zlib.crc32(repr(block).encode(), total)
    return total


def _fingerprint(folder: Path) -> str:
    sums = {path.relative_to(folder).as_posix(): _file_sum(path) for path in folder.glob("*/*")}
    return digest(sums, _database_sum(folder / _DATABASE))


def seal(folder: Path) -> None:
    """Chroma rewrites some files whenever it opens an index, so this follows every opening, under the index's lock."""
    files.write_text(folder / _SEAL, _fingerprint(folder))


def is_sealed(folder: Path) -> bool:
    return (folder / _SEAL).exists()


def is_intact(folder: Path) -> bool:
    try:
        return (folder / _SEAL).read_bytes().decode() == _fingerprint(folder)
    except (OSError, ValueError, sqlite3.Error):
        return False
