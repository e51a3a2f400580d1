"""Adds notes to a claim for the checker, which cannot calculate, convert units or compare names letter by letter.

`$44` becomes `$44 (= $50 - $6)`, and `2,500 ml` becomes `2,500 ml (= 2.5 litres)`. A figure or a name from code that
has no source is followed by `(?)`. The checker was trained on such notes, and decides for itself what they are worth.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.local.pieces import Piece
from harness.judges.local.workings import working_for
from harness.text import code
from harness.text.language import Language
from harness.text.quantities import Quantity

_NO_SOURCE = "?"
_ORDINAL = re.compile(r"(?:^|: )(?:\w+ )?\d{1,2}(?=[:.)] \D| [-–—] \D)")
_LOOSELY = 0.25  # how far `over 100` may be from the figure that it stands for
_NEARBY = 3  # pieces on either side, whose figures may be part of a working


@dataclass(frozen=True)
class Noted:
    """A claim with its notes, and the figures and names in it that have no source.

    `altered_figures` have the digits of a figure in the evidence, with another sign, unit, currency or scale.
    """

    text: str
    unknown_figures: tuple[str, ...] = ()
    unknown_names: tuple[str, ...] = ()
    altered_figures: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sources:
    """Where a text's figures and names may come from. `near` has the figures of each piece's own excerpt."""

    text: str
    asked: Sequence[Quantity]
    near: Sequence[Sequence[Quantity]]
    elsewhere: Sequence[Quantity]


def with_notes(pieces: Sequence[Piece], language: Language, sources: Sources, *, works_out: bool) -> list[Noted]:
    """Adds the notes to each piece. With `works_out`, a figure may be the result of a sum."""
    notes: dict[tuple[int, Quantity], str] = {}
    for index, piece in enumerate(pieces):
        for figure in _figures_of(piece, language):
            notes[index, figure] = _source_of(figure, sources, index)
    for _ in range(2 if works_out else 0):  # twice, since a result may come before the step that it rests on
        for index, figure in [place for place, note in notes.items() if note == _NO_SOURCE]:
            shown = [other for (at, other), note in notes.items() if abs(at - index) <= _NEARBY and note != _NO_SOURCE]
            if working := working_for(figure, [*sources.asked, *shown], sources.near[index]):
                notes[index, figure] = f"= {working}"
    return [
        _noted(piece, {figure: note for (at, figure), note in notes.items() if at == index and note}, sources, index)
        for index, piece in enumerate(pieces)
    ]


def _figures_of(piece: Piece, language: Language) -> list[Quantity]:
    """The numbers in code are the reader's own, and that of `Step 2:` asserts nothing."""
    if piece.statement.kind == "code":
        return []
    numbered = [ordinal.end() for ordinal in _ORDINAL.finditer(piece.text)]
    return [figure for figure in language.quantities(piece.text) if figure.end not in numbered]


def _source_of(figure: Quantity, sources: Sources, index: int) -> str:
    """Empty for a figure that needs no note."""
    near = sources.near[index]
    # Where the excerpt has such a measure, a bare number that happens to be the same says nothing.
    has_rival = bool(figure.kind) and any(other.kind == figure.kind for other in near)
    known = [other for other in (*near, *sources.elsewhere) if other.kind or not has_rival]
    if same := [other for other in (*known, *sources.asked) if figure.equals(other)]:
        return "" if any(_is_written_alike(figure, other) for other in same) else f"= {same[0].text}"
    for other in near:
        is_loosely = figure.allows(other) and abs(figure.value - other.value) < _LOOSELY * abs(other.value)
        if is_loosely or _is_rounding(figure, other):
            return f"~ {other.text}"
    is_small_count = not figure.kind and figure.text.isalpha()
    return "" if is_small_count else _NO_SOURCE


def _is_written_alike(figure: Quantity, other: Quantity) -> bool:
    if figure.is_moment or other.is_moment:
        return figure.text.lower() in other.text.lower()
    return figure.written == other.written


def _is_rounding(figure: Quantity, other: Quantity) -> bool:
    """True if one figure is the other with fewer digits, or in thousands, millions or percent."""
    if figure.is_moment or other.is_moment or (figure.kind != other.kind and figure.kind and other.kind):
        return False
    if figure.unit and other.unit and figure.unit != other.unit:
        return False
    for scale in (1, 1e3, 1e6, 1e9, 1e-3, 1e-6, 1e-9):
        step = max(figure.step * scale, other.step)
        is_precise = step < abs(other.value) * 0.06 and (figure.step * scale != other.step or scale != 1)
        if is_precise and abs(figure.value * scale - other.value) <= step / 2 + 1e-9:
            return True
    return False


def _is_altered(figure: Quantity, other: Quantity) -> bool:
    if figure.is_moment or other.is_moment or abs(figure.written) != abs(other.written):
        return False
    are_money = all(kind and kind != "percent" and not kind.startswith("[") for kind in (figure.kind, other.kind))
    return are_money or figure.kind == other.kind or figure.written == -other.written


def _noted(piece: Piece, figure_notes: dict[Quantity, str], sources: Sources, index: int) -> Noted:
    statement = piece.statement
    if statement.kind == "code":
        terms = code.terms_of(statement.text, statement.language)
    else:
        terms = code.terms_in_prose(piece.source)
    names = tuple(dict.fromkeys(term.name for term in terms if not term.is_in(sources.text)))
    notes = {figure.end: note for figure, note in figure_notes.items()}
    for name in names:
        if place := re.search(rf"(?<!\w){re.escape(name)}(?!\w)", piece.text):
            notes[place.end()] = _NO_SOURCE
    text = piece.text
    for end in sorted(notes, reverse=True):
        text = f"{text[:end]} ({notes[end]}){text[end:]}"
    unknown = [figure for figure, note in figure_notes.items() if note == _NO_SOURCE]
    altered = [figure for figure in unknown if any(_is_altered(figure, other) for other in sources.near[index])]
    return Noted(text, tuple(figure.text for figure in unknown), names, tuple(figure.text for figure in altered))
