"""Markdown as blocks, each with its offsets in the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_PRODUCT = re.compile(r"(?<=[A-Za-z0-9)])\*{1,2}(?=[A-Za-z0-9(])")
_SPECIAL_NAME = re.compile(r"__[a-z]\w*__")


def keep_literal_marks(parser: MarkdownIt) -> None:
    """CommonMark takes the stars of `5*3*2` and the underscores of `__init__` for emphasis, and drops them."""

    def literal(state: StateInline, silent: bool) -> bool:
        match = _PRODUCT.match(state.src, state.pos) or _SPECIAL_NAME.match(state.src, state.pos)
        if match and not silent:
            state.pending += match[0]
        state.pos = match.end() if match else state.pos
        return bool(match)

    parser.inline.ruler.before("emphasis", "literal_marks", literal)


# Indented text is prose far more often than code, and `[1]: address` must stay in view as a source.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["code", "reference", "inline"])
_INLINE = MarkdownIt("commonmark", {"html": False}).enable("strikethrough").use(keep_literal_marks)
_PIECE = 4000  # characters; the inline parser's time grows faster than its text
_LINE_END = re.compile(r"\r\n?|\n")
_MARKUP = re.compile(r"[*_`\[<\\&~]")
Kind = Literal["paragraph", "heading", "item", "row", "code"]


@dataclass(frozen=True)
class Cell:
    header: str
    source: str
    start: int


@dataclass(frozen=True)
class Block:
    """`source` is as long as the block, so its offsets hold: the marks of lists and quotations are blanks in it."""

    kind: Kind
    start: int
    source: str
    depth: int = 0
    cells: tuple[Cell, ...] = ()
    language: str = ""

    @property
    def end(self) -> int:
        return self.start + len(self.source)


def blocks(text: str) -> Iterator[Block]:
    lines = [0, *(match.end() for match in _LINE_END.finditer(text)), len(text)]
    tokens = _PARSER.parse(text)
    depth = 0
    header: list[str] = []
    for index, token in enumerate(tokens):
        depth += token.nesting if token.tag == "li" else 0
        if token.map is None:
            continue
        start, end = lines[token.map[0]], lines[min(token.map[1], len(lines) - 1)]
        if token.type == "fence":
            first = lines[token.map[0] + 1]
            last = lines[min(token.map[0] + 1 + len(token.content.splitlines()), len(lines) - 1)]
            yield Block("code", first, text[first:last].rstrip(), depth, language=token.info.strip().partition(" ")[0])
        elif token.type == "tr_open" and tokens[index - 1].type == "thead_open":
            header = [plain(cell) for cell in _cell_texts(tokens, index)]
        elif token.type == "tr_open":
            yield _row(text[start:end].rstrip(), start, header, _cell_texts(tokens, index))
        elif token.type == "inline" and token.content and tokens[index - 1].tag not in ("td", "th"):
            kind: Kind = "item" if depth else "paragraph"
            if tokens[index - 1].type == "heading_open":
                kind = "heading"
            source = _blanked(text[start:end], token.content)
            yield Block(kind, start + len(source) - len(source.lstrip()), source.strip(), depth)


def has_extra_cells(text: str) -> bool:
    """Whether a row of a table has more cells than its header, which rendering would lose."""
    rows = (block for block in blocks(text) if block.kind == "row") if "|" in text else ()
    return any(row.cells and not row.cells[-1].header and row.cells[-1].source for row in rows)


def fences(text: str) -> list[tuple[int, int]]:
    """The offsets of the fenced blocks of code, with their fences."""
    if "```" not in text and "~~~" not in text:
        return []
    lines = [0, *(match.end() for match in _LINE_END.finditer(text)), len(text)]
    maps = (token.map for token in _PARSER.parse(text) if token.type == "fence" and token.map)
    return [(lines[first], lines[min(last, len(lines) - 1)]) for first, last in maps]


def plain(source: str) -> str:
    """Inline Markdown as the words that a reader sees."""
    if _MARKUP.search(source):
        pieces = (source[start : start + _PIECE] for start in range(0, len(source), _PIECE))
        children = (child for piece in pieces for child in _INLINE.parseInline(piece)[0].children or ())
        shown = (" " if child.type.endswith("break") else child.content for child in children if child.type != "image")
        source = "".join(shown)
    return " ".join(source.split())


def _cell_texts(tokens: list[Token], index: int) -> list[str]:
    texts = []
    while tokens[index].type != "tr_close":
        index += 1
        if tokens[index].type == "inline":
            texts.append(tokens[index].content)
    return texts


def _row(line: str, start: int, header: list[str], texts: list[str]) -> Block:
    """The parser drops the cells past the header's last. Here they are kept, with no header."""
    cells, position = [], 0
    written = [cell.strip() for cell in escapedSplit(line.strip().lstrip("> ").removeprefix("|"))]
    for name, source in [*zip(header, texts, strict=False), *(("", cell) for cell in written[len(header) :] if cell)]:
        position = max(position, line.find(source, position))
        cells.append(Cell(name, source, start + position))
        position += len(source)
    return Block("row", start, line, cells=tuple(cells))


def _blanked(source: str, content: str) -> str:
    """The parser gives a block's lines without their marks; each is put back where it stood."""
    kept = []
    for line, own in zip(re.split(r"(?<=\n)|(?<=\r)(?!\n)", source), content.split("\n"), strict=False):
        body = line.rstrip("\r\n")
        at = body.rfind(own.strip())
        kept.append((body if at < 0 else (" " * at + own.strip())).ljust(len(line) - 1) + "\n")
    return "".join(kept)
