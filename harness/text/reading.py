"""A file's bytes as text."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from harness.errors import HarnessError, describe

MAX_FILE_BYTES = 256 * 2**20


def check_file(path: Path) -> None:
    """Refuses a file that is missing, or too large to read whole."""
    if not path.is_file():
        raise HarnessError(
            f"{path} {'is a folder, not a file' if path.is_dir() else 'does not exist'}. Check the path."
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise HarnessError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB. Split it into smaller files.")


def suffix_of(path: Path) -> str:
    """The ending that tells a file's kind, in lower case and before any `.gz`."""
    return (Path(path.stem) if is_packed(path) else path).suffix.lower()


def is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A gzipped file is unpacked as it is read. A log may hold personal data, so no unpacked copy is ever written."""
    try:
        with gzip.open(path) if is_packed(path) else path.open("rb") as file:
            yield file  # type: ignore[misc]
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise HarnessError(f"{path} cannot be unpacked ({describe(error)}). Export it again.") from error


def read_bytes(path: Path) -> bytes:
    check_file(path)
    with opened(path) as file:
        content = file.read(MAX_FILE_BYTES + 1) if is_packed(path) else file.read()
    if len(content) > MAX_FILE_BYTES:
        raise HarnessError(f"{path} unpacks to over {MAX_FILE_BYTES // 2**20} MB. Split it into smaller files.")
    return content


def decode(content: bytes) -> str:
    """The text, by its byte-order mark, as UTF-8, or else in the encoding that chardet finds."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8"]).unicode_markup or ""


def read_text(path: Path) -> str:
    if "\0" in (text := decode(read_bytes(path))):
        raise HarnessError(f"{path} is not text, or is UTF-16 without a byte-order mark. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def has_conflict_markers(path: Path) -> bool:
    return path.is_file() and bool(re.search(rb"(?m)^(?:<{7}|>{7}) ", read_bytes(path)))


def refuse_conflict_markers(path: Path) -> None:
    if has_conflict_markers(path):
        raise HarnessError(f"{path} has git's conflict markers. Run `harness merge`, which merges it by its meaning.")
