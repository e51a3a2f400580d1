"""Cuts a response or a reference into the pieces that the checker reads, one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from harness.text import scripts, statements
from harness.text.language import Language
from harness.text.scripts import length, opening
from harness.text.statements import Statement
from harness.text.words import words

_LONGEST = 90  # words
_PRONOUNS = frozenset("it its they their them he his she her this that these those both".split())


@dataclass(frozen=True)
class Piece:
    """A sentence, heading, table cell or block of code. `subject` is what its opening pronoun may stand for."""

    statement: Statement
    source: str
    subject: str = ""

    @property
    def text(self) -> str:
        return self.statement.alone


def of_response(text: str, language: Language) -> list[Piece]:
    return _pieces(text, statements.of_answer(text, language.code))


def without_echo(pieces: list[Piece], question: str) -> list[Piece]:
    """The user's own question, asked again word for word, is no part of the answer."""
    return [
        piece
        for piece in pieces
        if not (piece.text.endswith(scripts.QUESTION_MARKS) and words(piece.text) == words(question))
    ]


def of_reference(text: str, language: Language) -> list[Piece]:
    """A response need not repeat a reference's headings, unless they hold a figure."""
    required = [
        statement
        for statement in statements.of_answer(text, language.code)
        if statement.kind != "heading" or any(map(str.isdigit, statement.unnumbered))
    ]
    return _pieces(text, required)


def _pieces(text: str, whole_statements: list[Statement]) -> list[Piece]:
    if not whole_statements and text.strip():
        whole_statements = [Statement(text.strip(), 0, len(text))]
    pieces, subject = [], ""
    for statement in (part for whole in whole_statements for part in _parts(whole)):
        source = text[statement.start : statement.end]
        if _PRONOUNS.intersection(words(statement.text)[:2]):
            pieces.append(Piece(statement, source, subject))
            continue
        pieces.append(Piece(statement, source))
        if length(statement.text) > 2:
            subject = _before_figures(opening(statement.alone, 8))
    return pieces


def _parts(statement: Statement) -> Iterator[Statement]:
    """Cuts a very long statement into parts of like length, so that none of it goes unread."""
    starts = [word.start() for word in scripts.PIECE.finditer(statement.text)]
    if len(starts) <= _LONGEST:
        yield statement
        return
    size = len(starts) // (len(starts) // _LONGEST + 1) + 1
    for start, end in pairwise([*starts[::size], len(statement.text)]):
        yield replace(statement, text=statement.text[start:end].strip())


def _before_figures(text: str) -> str:
    """A false figure in one sentence must not count against the next. One in a name, after a capital, stays."""
    parts = text.split()
    for position, (before, word) in enumerate(pairwise(parts), 1):
        if before.islower() and word.lstrip("$€£")[:1].isdigit():
            return " ".join(parts[:position])
    return text
