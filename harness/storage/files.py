"""Writes that a crash cannot tear, and the locks around them."""

import json
import os
import shutil
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from harness.config import secrets
from harness.errors import HarnessError
from harness.records import Json, Record, as_plain
from harness.text.reading import refuse_conflict_markers


def write_text(path: Path, text: str | Iterable[str], encoding: str = "utf-8") -> None:
    """Replaces a file in one step, so that a reader sees the old content or the new."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}.tmp")
    try:
        with scratch.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            file.writelines([text] if isinstance(text, str) else text)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, scratch)
        _replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def _replace(new: Path, old: Path) -> None:
    """Windows refuses while a reader or a virus scanner has the file open, which lasts a moment."""
    for pause in (0.02, 0.1, 0.3, 1.0):
        with suppress(PermissionError):
            new.replace(old)
            return
        time.sleep(pause)
    new.replace(old)


def _json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False, default=as_plain) + "\n"


def write_json(path: Path, value: Any, *, verbatim: bool = False) -> None:
    """Every record reaches the disk through this or `line`, which hide credentials. Goldens go `verbatim`."""
    write_text(path, _json(value if verbatim else secrets.hidden(value), indent=2))


def line(row: Json | Record) -> str:
    return _json(secrets.hidden(row))


def write_lines(path: Path, rows: Iterable[Json | Record], *, verbatim: bool = False) -> None:
    write_text(path, map(_json if verbatim else line, rows))


def append_lines(path: Path, rows: Iterable[Json]) -> None:
    """Adds rows to a file in one step, so that a crash leaves all of them or none."""
    if added := "".join(map(line, rows)):
        before = path.read_bytes().decode(errors="replace") if path.exists() else ""
        write_text(path, [before, "\n" if before and not before.endswith("\n") else "", added])


def read_lines(path: Path, *, torn_end: bool = False) -> Iterator[Json]:
    """The rows of one of our JSON Lines files, or none if it is missing.

    With `torn_end`, a last line that a crash cut short is left out, and so is done again.
    """
    if not path.exists():
        return
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield json.loads(line)
            except ValueError as error:
                refuse_conflict_markers(path)
                if not torn_end or line.endswith(b"\n"):
                    raise HarnessError(f"{path}, line {number} is not JSON. Mend or delete that line.") from error


@contextmanager
def locked(path: Path, busy: str, wait_s: float = 0) -> Iterator[None]:
    """Holds a lock that the system frees when the process dies. `busy` is the message if another holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=wait_s)
    except Timeout:
        raise HarnessError(busy) from None
    try:
        yield
    finally:
        lock.release()


def stamp(*paths: Path) -> tuple[tuple[int, int], ...]:
    """Changes whenever one of these files does."""
    return tuple((state.st_mtime_ns, state.st_size) for state in (path.stat() for path in paths if path.exists()))
