"""Cuts catalog entries into chunks that the embedding model reads whole."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.formats.catalog import Entry
from harness.records import digest

_BOUNDARIES = [r"\n(?=#)", r"\n\n", r"(?<=[.!?])\s+", r"\n", r" ", ""]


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
        from langchain_text_splitters import RecursiveCharacterTextSplitter

        title = f"{entry.title}\n" if entry.title and count(entry.title) <= size // 3 else ""
        splitter = RecursiveCharacterTextSplitter(
            _BOUNDARIES,
            is_separator_regex=True,
            chunk_size=size - count(title),
            chunk_overlap=overlap,
            length_function=count,
        )
        chunks += [
            Chunk(entry.id, title + part) for part in splitter.split_text(entry.text if title else entry.content)
        ]
    return list(dict.fromkeys(chunks))
