"""Cuts a response or a reference into the pieces that a reader gives verdicts on, and words its question."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from harness.records import Message
from harness.text import scripts, statements
from harness.text.language import Language
from harness.text.statements import Statement
from harness.text.words import words

_LONGEST_PIECE, _LONGEST_PART = 90, 300  # words
_EARLIER_MESSAGES, _WORDS_OF_EACH = 3, 40


def in_conversation(question: str, history: Sequence[Message]) -> str:
    """A question after the openings of the last few messages, in the form that the readers were trained on."""
    earlier = [
        f"{message.role.title()}: {scripts.opening(message.content, _WORDS_OF_EACH)}"
        for message in history[-_EARLIER_MESSAGES:]
    ]
    return " ".join([*earlier, "User:", question]) if earlier else question


def of_response(text: str, language: Language, question: str = "") -> list[Statement]:
    """The user's own question, asked again word for word, is no part of the answer."""
    return [
        piece
        for piece in _pieces(text, statements.of_answer(text, language.code))
        if not (piece.text.endswith(scripts.QUESTION_MARKS) and words(piece.text) == words(question))
    ]


def of_reference(text: str, language: Language) -> list[Statement]:
    """A response need not repeat a reference's headings, unless they hold a figure."""
    required = [
        statement
        for statement in statements.of_answer(text, language.code)
        if statement.kind != "heading" or any(map(str.isdigit, statement.unnumbered))
    ]
    return _pieces(text, required)


def _pieces(text: str, whole_statements: list[Statement]) -> list[Statement]:
    if not whole_statements and text.strip():
        whole_statements = [Statement(text.strip(), 0, len(text))]
    return [piece for statement in whole_statements for piece in _shortened(statement)]


def _shortened(statement: Statement) -> Iterator[Statement]:
    """Cuts a very long statement into pieces of like length, so that none of it goes unread."""
    starts = [word.start() for word in scripts.PIECE.finditer(statement.text)]
    if len(starts) <= _LONGEST_PIECE:
        yield statement
        return
    size = len(starts) // (len(starts) // _LONGEST_PIECE + 1) + 1
    for start, end in pairwise([*starts[::size], len(statement.text)]):
        yield replace(statement, text=statement.text[start:end].strip())


def in_parts(pieces: Iterable[str]) -> list[tuple[str, ...]]:
    """Groups the pieces' texts into as many readings as their length needs."""
    parts: list[list[str]] = []
    room = 0
    for piece in pieces:
        if (length := max(scripts.length(piece), len(piece) // 12)) > room or not parts:
            parts.append([])
            room = _LONGEST_PART
        parts[-1].append(piece)
        room -= length
    return [tuple(part) for part in parts]
