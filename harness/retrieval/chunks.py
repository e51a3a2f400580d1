"""Cuts catalog entries into chunks that the embedding model reads whole."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.formats.catalogs.catalog import Entry
from harness.records import digest
from harness.text.markdown import fences
from harness.text.scripts import WIDE_STOPS

_BOUNDARIES = [r"\n(?=#)", r"\n\n", rf"(?<=[.!?])\s+|(?<=[{WIDE_STOPS}])", r"\n", r"(?<=[，；、])", r" ", ""]
_STAND_INS = range(0xF0000, 0xF2000)  # characters for private use


@dataclass(frozen=True, slots=True)
class Chunk:
    entry_id: str
    text: str

    @property
    def id(self) -> str:
        return digest(self.entry_id, self.text)


def chunk(entries: Iterable[Entry], size: int, overlap: int, count: Callable[[str], int]) -> list[Chunk]:
    """An entry that fits is one chunk. Others are cut at headings, paragraphs or sentences, each under its title."""
    chunks = []
    for entry in entries:
        if len(entry.content) <= size or count(entry.content) <= size:
            chunks.append(Chunk(entry.id, entry.content))
            continue
        title = f"{entry.title}\n" if entry.title and count(entry.title) <= size // 3 else ""
        parts = _split(entry.text if title else entry.content, size - count(title), overlap, count)
        chunks += [Chunk(entry.id, title + part) for part in parts]
    return list(dict.fromkeys(chunks))


def _split(text: str, size: int, overlap: int, count: Callable[[str], int]) -> list[str]:
    """A block of code is never cut. It stands in the text as one character meanwhile, and may overfill its chunk."""
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    free = (mark for mark in map(chr, _STAND_INS) if mark not in text)
    blocks: dict[int, str] = {}
    pieces, position = [], 0
    for (start, end), mark in zip(fences(text), free, strict=False):
        blocks[ord(mark)] = text[start:end].rstrip()
        pieces += [text[position:start], mark]
        position = start + len(blocks[ord(mark)])
    splitter = RecursiveCharacterTextSplitter(
        _BOUNDARIES,
        is_separator_regex=True,
        chunk_size=size,
        chunk_overlap=overlap,
        length_function=(lambda part: count(part.translate(blocks))) if blocks else count,
    )
    return [
        whole
        for part in splitter.split_text("".join([*pieces, text[position:]]))
        if (whole := part.translate(blocks).strip())
    ]
