"""Cuts a text into the statements that it makes: sentences, table cells and code, each with its offsets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from harness.text import citations, markdown, scripts, sentences
from harness.text.markdown import Block

_BULLET = re.compile(r"[ \t]*(?:[-*+•–]\s+|•|\(?\d{1,2}[.)]\s+|step \d+\s*[:.]\s*)?", re.I)
_NUMBERED = re.compile(r"(?:^|(?<=\s))(\d{1,2})[.)] (?=[A-Z*])")
_DASHED = re.compile(r"(?<=[.:!?] )[-*•] (?=[A-Z*])")
_OPAQUE = re.compile(r"`[^`\n]{1,300}`|(?<=\])\([^()\s]{1,500}\)")
_CLAUSE = re.compile(r"(?:;|,? but)\s+(?=(?:the|it|they|you|we|I|there|however|[A-Z][a-z]+)\b)")
_LEFT_OVER = re.compile(r" (?=[.,;:!?](?: |$))|^\*\*|^\*(?=[A-Z][a-z ])|(?<=[.!?])\*{1,3}$|\*\*$")
_ORDINAL = re.compile(r"^(?:\w+ )?\d{1,2}(?:[:.)]| [-–—]) (?=\D)")
_SHORT_ITEM = 8  # words; a longer item of a list can be read without the line that introduces it
Kind = Literal["sentence", "heading", "cell", "code"]


@dataclass(frozen=True)
class Statement:
    """`text` is what it says, without markup or citations. `lead` is the line or heading that introduces it."""

    text: str
    start: int
    end: int
    kind: Kind = "sentence"
    lead: str = ""
    language: str = ""

    @property
    def unnumbered(self) -> str:
        """The text without an opening such as `Option 2:`, whose number asserts nothing."""
        return _ORDINAL.sub("", self.text)

    @property
    def alone(self) -> str:
        """The statement as it can be read without its neighbours."""
        return f"{self.lead}: {self.text}" if self.lead and scripts.length(self.text) <= _SHORT_ITEM else self.text


def of_answer(text: str, code: str = "en") -> list[Statement]:
    """What a response or a reference says. Its list of sources is left out, and a table gives a statement a cell."""
    return [part for item in _statements(text, _without_sources(text), True, code) for part in _clauses(item, text)]


def of_document(text: str, code: str = "en") -> list[Statement]:
    """All that a document says. A table gives a statement a row."""
    return list(_statements(text, list(markdown.blocks(text)), False, code))


def _without_sources(text: str) -> list[Block]:
    kept: list[Block] = []
    listing = False
    for block in markdown.blocks(text):
        if block.kind in ("code", "row"):
            kept.append(block)
            listing = False
            continue
        listing = listing and (block.kind == "item" or citations.is_source_entry(block.source))
        lines: list[str] = []
        for line in block.source.split("\n"):
            after_something = bool(kept or lines)
            listing = listing or (after_something and citations.opens_source_list(markdown.plain(line[:80])))
            footnote = after_something and block.kind != "item" and citations.is_source_entry(line)
            lines.append(" " * len(line) if listing or footnote else line)
        kept.append(replace(block, source="\n".join(lines)))
    return [block for block in kept if block.source.strip()]


def _statements(text: str, blocks: list[Block], is_answer: bool, code: str) -> Iterator[Statement]:
    leads: dict[int, str] = {}
    for position, block in enumerate(blocks):
        leads = {depth: lead for depth, lead in leads.items() if depth < block.depth}
        lead = leads[max(leads)] if leads else ""
        if block.kind == "code":
            yield Statement(block.source, block.start, block.end, "code", language=block.language)
        elif block.kind == "row":
            yield from _cells(block) if is_answer else [_row(block)]
        else:
            sentences = list(_sentences(block, is_answer, code))
            for index, item in enumerate(sentences):
                has_more = index + 1 < len(sentences) or position + 1 < len(blocks)
                whole = text[item.start : item.end]
                is_title = whole[:2] == whole[-2:] == "**" and whole == block.source and position + 1 < len(blocks)
                if block.kind == "heading" or (
                    has_more and (item.text.endswith((":", "：")) or _is_title(item, is_title))
                ):
                    lead = leads[block.depth] = item.text.rstrip(":： ")
                    yield replace(item, kind="heading")
                else:
                    yield replace(item, lead=lead)


def _is_title(item: Statement, emphasised: bool) -> bool:
    has_figure = any(map(str.isdigit, item.unnumbered))
    return emphasised and item.text[-1] not in ".!。！।" and not has_figure and " " in item.text


def _row(block: Block) -> Statement:
    facts = (f"{cell.header}: {markdown.plain(cell.source)}".lstrip(": ") for cell in block.cells if cell.source)
    return Statement("; ".join(facts) + ".", block.start, block.end, "cell")


def _cells(block: Block) -> Iterator[Statement]:
    first, *others = block.cells
    subject = _said(first.source)
    if not others and subject:
        yield Statement(subject, first.start, first.start + len(first.source), "cell", first.header)
    for cell in others:
        if any(map(str.isalnum, said := _said(cell.source))) or said in ("✓", "✔", "✅", "✗", "❌"):
            about = f"{subject}, {cell.header}" if len(others) > 1 else subject
            yield Statement(f"{about}: {said}", cell.start, cell.start + len(cell.source), "cell")


def _said(source: str) -> str:
    return _plain(_blank(source, citations.find(source)))


def _plain(source: str) -> str:
    """Emphasis that runs over two sentences leaves a mark on each, and a citation leaves a gap before a stop."""
    return _LEFT_OVER.sub("", markdown.plain(source)).strip()


def _blank(source: str, marks: list[citations.Citation]) -> str:
    pieces, position = [], 0
    for mark in marks:
        pieces += [source[position : mark.start], " " * (mark.end - mark.start)]
        position = mark.end
    return "".join([*pieces, source[position:]])


def _sentences(block: Block, is_answer: bool, code: str) -> Iterator[Statement]:
    source = _blank(block.source, citations.find(block.source)) if is_answer else block.source
    # The splitter sees neither the dots in code and addresses nor the stars of emphasis.
    masked = _OPAQUE.sub(lambda match: "X" * len(match[0]), source).replace("*", " ")
    for first, last in _lines(source):
        for start, end in sentences.spans(masked[first:last].replace("\n", " "), code):
            start, end = first + start, first + end
            while start > first and source[start - 1] == "*":
                start -= 1
            while end < last and source[end] == "*":
                end += 1
            if any(map(str.isalnum, said := _plain(source[start:end]))):
                yield Statement(said, block.start + start, block.start + end)


def _lines(source: str) -> Iterator[tuple[int, int]]:
    """The lines without their bullets. Hard-wrapped lines are one, and a list that was written on one line is many."""
    for line in re.finditer(r"[^\n]+", sentences.unwrap(source)):
        for start, end in pairwise([0, *_item_starts(line[0]), len(line[0])]):
            bullet = _BULLET.match(line[0], start, end)
            yield line.start() + (bullet.end() if bullet else start), line.start() + end


def _item_starts(line: str) -> list[int]:
    starts: list[int] = []
    following = 1
    for match in _NUMBERED.finditer(line):
        if (number := int(match[1])) == following or (number == 1 and line.endswith(": ", 0, match.start())):
            starts.append(match.start())
            following = number + 1
    starts = starts if len(starts) > 1 else [match.start() for match in _DASHED.finditer(line)]
    return starts if len(starts) > 1 else []


def _clauses(item: Statement, text: str) -> list[Statement]:
    """Two full clauses are two statements: one may decline while the other answers."""
    source = text[item.start : item.end]
    if item.kind != "sentence" or not (cuts := list(_CLAUSE.finditer(source))):
        return [item]
    edges = zip([0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(source)], strict=True)
    parts = [replace(item, text=_said(source[a:b]), start=item.start + a, end=item.start + b) for a, b in edges]
    return parts if all(len(part.text.split()) >= 4 for part in parts) else [item]
