"""A file's bytes as text."""

import logging
from pathlib import Path

from bs4.dammit import UnicodeDammit

from harness.errors import HarnessError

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


def decode(content: bytes) -> tuple[str, str | None]:
    """The text, by its byte-order mark or else as UTF-8 or Windows-1252, and the encoding that was used."""
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"])
    return decoded.unicode_markup or "", decoded.original_encoding


def read_text(path: Path) -> str:
    check_file(path)
    text, encoding = decode(path.read_bytes())
    if "\0" in text:
        raise HarnessError(f"{path} is not text, or is UTF-16 without a byte-order mark. Save it as UTF-8.")
    if encoding in ("windows-1252", "latin-1"):
        log.warning("%s is not UTF-8, and was read as Windows-1252. If letters look wrong, save it as UTF-8.", path)
    return text.replace("\r\n", "\n").replace("\r", "\n")
