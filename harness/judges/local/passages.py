"""Chooses the few sentences that a claim is checked against."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from harness.text import records, statements
from harness.text.language import ENGLISH, Language
from harness.text.scripts import STOPS, length, opening
from harness.text.statements import Statement

_CODE_LINES = 6
_COVERING = 40  # units; the others are too far to be worth reading


@dataclass(frozen=True, eq=False)
class Segment:
    """A sentence, a row or a field of one context. `title` says what it is about, and counts among its `terms`."""

    text: str
    context: int
    start: int
    end: int
    title: str
    position: int
    terms: frozenset[str]
    size: int


def _parts(context: str, language: Language) -> Iterable[tuple[str, Statement]]:
    """Each statement of a context, under its title and its heading."""
    if (fields := records.of_json(context)) is not None:
        yield from ((item.lead, item) for item in fields)
        return
    sentences = statements.of_document(context, language.code)
    title = heading = ""
    for index, item in enumerate(sentences):
        is_line = context[item.end : item.end + 1] in "\r\n" and item.text[-1:] not in STOPS
        if index == 0 and len(sentences) > 1 and is_line and item.kind != "code" and length(item.text) <= 12:
            title = item.text.rstrip(":")
        elif item.kind == "code":
            lines = item.text.splitlines(keepends=True)
            start = item.start
            for first in range(0, len(lines), _CODE_LINES):
                piece = "".join(lines[first : first + _CODE_LINES])
                yield title, Statement(opening(piece, 70), start, start + len(piece), "code")
                start += len(piece)
        else:
            if item.kind == "heading" and length(item.text) <= 8 and index + 1 < len(sentences):
                heading = item.text.rstrip(":")
                if not item.text.endswith(":"):
                    continue
            lead = item.lead if item.lead and length(item.lead) <= 15 else heading
            yield ", ".join(dict.fromkeys(filter(None, (title, "" if item.kind == "heading" else lead)))), item


class Evidence:
    """Some contexts, cut into units and indexed by their terms. A term's weight comes from these contexts alone."""

    def __init__(self, contexts: Sequence[str], language: Language = ENGLISH) -> None:
        self.contexts = contexts
        self.language = language
        terms = language.terms
        self.units: list[Segment] = []
        self.pairs: set[tuple[str, str]] = set()
        for index, context in enumerate(contexts):
            for title, item in _parts(context, language):
                own = terms(item.text)
                self.pairs.update(pairwise(own), pairwise(terms(title)))
                if item.text:
                    all_terms, size = frozenset([*own, *terms(title)]), length(item.text)
                    self.units.append(
                        Segment(item.text, index, item.start, item.end, title, len(self.units), all_terms, size)
                    )
        self._counts = Counter(term for unit in self.units for term in unit.terms)
        self.terms = frozenset(self._counts)

    def weight(self, found: Iterable[str]) -> float:
        return math.fsum(1 + math.log(len(self.units) / self._counts[term]) / 2 for term in found)

    def overlaps(self, claim: str, question: str) -> dict[Segment, float]:
        """How much each unit shares with a claim, where the most is 1. The question's words count for less."""
        wanted = frozenset(self.language.terms(claim))
        asked = frozenset(self.language.terms(question)) - wanted
        shared = {
            unit: (self.weight(wanted & unit.terms) + 0.3 * self.weight(asked & unit.terms)) / (unit.size + 20) ** 0.25
            for unit in self.units
        }
        most = max(shared.values(), default=0) or 1
        return {unit: value / most for unit, value in shared.items()}

    def choose(self, nearness: Mapping[Segment, float], claim: str, words: int) -> list[Segment]:
        """The nearest unit, those that have the claim's other words, and then the next nearest, up to `words`.

        A unit is nearer for standing beside a near one, and for being in the same context.
        """
        best_of_context: dict[int, float] = defaultdict(float)
        for unit in self.units:
            best_of_context[unit.context] = max(best_of_context[unit.context], nearness[unit])

        def in_its_place(unit: Segment) -> float:
            around = self.units[max(unit.position - 1, 0) : unit.position + 2]
            beside = max(nearness[other] for other in around if other.context == unit.context)
            return nearness[unit] + 0.4 * beside + 0.6 * best_of_context[unit.context]

        ranked = sorted(self.units, key=in_its_place, reverse=True)
        chosen = ranked[:1]
        room = words - sum(unit.size for unit in chosen)
        missing = set(self.language.terms(claim)).difference(*(unit.terms for unit in chosen))
        while useful := [unit for unit in ranked[:_COVERING] if missing & unit.terms and unit.size <= room]:
            chosen.append(max(useful, key=lambda unit: self.weight(missing & unit.terms) * in_its_place(unit)))
            missing -= chosen[-1].terms
            room -= chosen[-1].size
        for unit in ranked[:_COVERING]:
            if unit not in chosen and unit.size <= room:
                chosen.append(unit)
                room -= unit.size
        return chosen


def premise(chosen: Iterable[Segment]) -> str:
    """Units as one text, in their order and under their titles."""
    parts, title = [], ""
    for unit in sorted(chosen, key=lambda unit: unit.position):
        if unit.title and unit.title != title:
            parts.append(f"{unit.title}:")
        title = unit.title
        parts.append(unit.text if unit.text[-1] in STOPS + '":' else f"{unit.text}.")
    return " ".join(parts)
