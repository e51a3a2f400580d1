"""A file's bytes as text."""

import gzip
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from harness.errors import HarnessError, describe

log = logging.getLogger(__name__)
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


def decode(content: bytes) -> tuple[str, str | None]:
    """The text, by its byte-order mark or else as UTF-8 or Windows-1252, and the encoding that was used."""
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"])
    return decoded.unicode_markup or "", decoded.original_encoding


def read_text(path: Path) -> str:
    text, encoding = decode(read_bytes(path))
    if "\0" in text:
        raise HarnessError(f"{path} is not text, or is UTF-16 without a byte-order mark. Save it as UTF-8.")
    if encoding in ("windows-1252", "latin-1"):
        log.warning("%s is not UTF-8, and was read as Windows-1252. If letters look wrong, save it as UTF-8.", path)
    return text.replace("\r\n", "\n").replace("\r", "\n")
