"""Chooses the few sentences that a claim is checked against."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from harness.text import records, statements
from harness.text.language import ENGLISH, Language
from harness.text.scripts import STOPS, length, opening
from harness.text.statements import Statement

_CODE_LINES = 6


@dataclass(frozen=True, eq=False)
class Unit:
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
    found = statements.of_document(context, language.code)
    title = heading = ""
    for index, item in enumerate(found):
        is_line = context[item.end : item.end + 1] in "\r\n" and item.text[-1:] not in STOPS
        if index == 0 and len(found) > 1 and is_line and item.kind != "code" and length(item.text) <= 12:
            title = item.text.rstrip(":")
        elif item.kind == "code":
            lines = item.text.splitlines(keepends=True)
            start = item.start
            for first in range(0, len(lines), _CODE_LINES):
                piece = "".join(lines[first : first + _CODE_LINES])
                yield title, Statement(opening(piece, 70), start, start + len(piece), "code")
                start += len(piece)
        else:
            if item.kind == "heading" and length(item.text) <= 8 and index + 1 < len(found):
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
        self.units: list[Unit] = []
        self.pairs: set[tuple[str, str]] = set()
        for index, context in enumerate(contexts):
            for title, item in _parts(context, language):
                own = terms(item.text)
                self.pairs.update(pairwise(own), pairwise(terms(title)))
                if item.text:
                    found, size = frozenset([*own, *terms(title)]), length(item.text)
                    self.units.append(Unit(item.text, index, item.start, item.end, title, len(self.units), found, size))
        self._counts = Counter(term for unit in self.units for term in unit.terms)
        self.terms = frozenset(self._counts)

    def weight(self, found: Iterable[str]) -> float:
        return math.fsum(1 + math.log(len(self.units) / self._counts[term]) / 2 for term in found)

    def ranked(self, claim: str, topic: str) -> list[Unit]:
        """The units, first the one that shares most with the claim. The topic's words count for less."""
        wanted = frozenset(self.language.terms(claim))
        asked = frozenset(self.language.terms(topic)) - wanted

        def overlap(unit: Unit) -> float:
            return (self.weight(wanted & unit.terms) + 0.3 * self.weight(asked & unit.terms)) / math.pow(
                unit.size + 20, 0.25
            )

        return sorted(self.units, key=overlap, reverse=True)

    def choose(self, claim: str, topic: str, words: int = 100, first: Sequence[Unit] = ()) -> list[Unit]:
        """The nearest unit, those that cover what it lacks, and then neighbours and runners-up, up to `words`."""
        ranked = self.ranked(claim, topic)
        stated = self.language.terms(claim)
        if lender := next((unit for unit in ranked[:2] if _lends_predicate(unit, stated)), None):
            ranked = [unit for unit in ranked if unit.context == lender.context]
            first = [unit for unit in first if unit in ranked]
        chosen = list(dict.fromkeys([*first, *ranked[:1]]))
        room = words - sum(unit.size for unit in chosen)
        missing = set(stated).difference(*(unit.terms for unit in chosen))
        while useful := [unit for unit in ranked if missing & unit.terms and unit.size <= room]:
            chosen.append(max(useful, key=lambda unit: self.weight(missing & unit.terms)))
            missing -= chosen[-1].terms
            room -= chosen[-1].size
        # A claim whose words are all found needs little more than the sentence that its pronouns may point at.
        room = room if missing else min(room, words * 2 // 5)
        for unit in [*self._beside(chosen[:1], -1), *ranked[1:3], *self._beside(chosen, 1), *self._beside(chosen, -1)]:
            if unit not in chosen and unit.size <= room:
                chosen.append(unit)
                room -= unit.size
        return chosen

    def rival(self, found: Unit, claim: set[str], subject: set[str]) -> Unit | None:
        """Where `found` has all of a claim but its subject: what the context that names the subject says instead."""
        if not claim - subject <= found.terms:
            return None
        named = subject.difference(*(unit.terms for unit in self.units if unit.context == found.context))
        naming = max(self.units, key=lambda unit: self.weight(unit.terms & named))
        own = [unit for unit in self.units if unit.context == naming.context and named & naming.terms]
        said = claim.intersection(self.language.terms(found.text))
        best = max(own, key=lambda unit: self.weight(unit.terms & said), default=None)
        return best if best and best.terms & said else None

    def _beside(self, units: Sequence[Unit], step: int) -> list[Unit]:
        near = ((unit, unit.position + step) for unit in units if 0 <= unit.position + step < len(self.units))
        return [self.units[position] for unit, position in near if self.units[position].context == unit.context]


def _lends_predicate(unit: Unit, claim: Sequence[str]) -> bool:
    """Whether a unit says of an `it` all that the claim says of its subject. Only its own context tells who that is."""
    said = set(takewhile(unit.terms.__contains__, reversed(claim)))
    return unit.text.partition(" ")[0] in ("It", "Its", "They", "He", "She") and len(said) >= max(
        2, len(set(claim)) / 2
    )


def premise(chosen: Iterable[Unit]) -> str:
    """Units as one text, in their order and under their titles."""
    parts, title = [], ""
    for unit in sorted(chosen, key=lambda unit: unit.position):
        if unit.title and unit.title != title:
            parts.append(f"{unit.title}:")
        title = unit.title
        parts.append(unit.text if unit.text[-1] in STOPS + '":' else f"{unit.text}.")
    return " ".join(parts)
