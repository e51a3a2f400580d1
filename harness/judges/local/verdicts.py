"""Reads one claim against its evidence, and measures what the weights then turn into a verdict."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from harness.judges.local import figures, tasks, workings
from harness.judges.local.checker import Check, Checker
from harness.judges.local.claims import Said
from harness.judges.local.passages import Evidence, Unit, premise
from harness.models.encoder import SentenceEncoder
from harness.text import code
from harness.text.language import Language
from harness.text.phrases import bare_label, normalise
from harness.text.quantities import Quantity
from harness.text.scripts import opening
from harness.text.statements import Statement
from harness.text.words import share

Features = dict[str, float]
_FIRST_READING, _SECOND_READING = 60, 150  # words of evidence
_DOUBT = 0.5  # log-odds; under this a claim gets a second reading
_SHORTLIST, _SHORTLIST_ACROSS = 12, 80  # units; between two languages, shared words say little of which are near
_SHORT_ANSWER = 90  # words; a response of more is too long to be read whole
_AROUND_CODE = 2  # terms
_FRAGMENT = 5  # terms; a claim of no more leans on its question


@dataclass(frozen=True)
class Measured:
    """`features` is None where the claim was decided without the model, with the probability `certain`."""

    units: list[Unit]
    features: Features | None = None
    certain: float = 0.0
    contradiction: float = 0.0
    note: str = ""
    rival: Unit | None = None  # what is said of the claim's own subject, where `units` are about another


@dataclass
class Grounds:
    """What the claims of one text are checked against: contexts, or another answer to the same question."""

    evidence: Evidence
    question: str
    is_answer: bool
    checker: Checker
    encoder: SentenceEncoder
    language: Language  # of the claims
    _whole: str = field(init=False)
    _readings: dict[tuple[tuple[Statement, str], ...], dict[Statement, str]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._whole = "\n".join([*self.evidence.contexts, self.question])

    @property
    def is_across(self) -> bool:
        return self.language != self.evidence.language

    def _terms(self, text: str) -> list[str]:
        return self.evidence.language.terms(text)

    def _given(self, text: str) -> tuple[Quantity, ...]:
        return self.evidence.language.quantities(text)

    @cached_property
    def _figures(self) -> list[Quantity]:
        return [found for unit in self.evidence.units for found in self._given(_titled(unit))]

    @cached_property
    def _repeated(self) -> dict[str, Unit]:
        return {bare_label(unit.text): unit for unit in reversed(self.evidence.units)}

    def _spelt_out(self, said: Said) -> dict[Statement, str]:
        """Each claim as the checker reads it. Another answer must give a result itself, and not only its working."""
        key = tuple(said.claims)
        if key not in self._readings:
            stated = [item.alone for item, _ in said.claims]
            if self.language.is_english and not self.is_across and not self.is_answer and self._figures:
                near = [
                    premise(self.evidence.choose(item.alone, topic, _SECOND_READING)) if self._given(item.alone) else ""
                    for item, topic in said.claims
                ]
                stated = workings.spelt_out(stated, self.question, near)
            self._readings[key] = {item: text for (item, _), text in zip(said.claims, stated, strict=True)}
        return self._readings[key]

    def measure(self, item: Statement, topic: str, said: Said) -> Measured:
        claim, units = self._spelt_out(said)[item], self.evidence.units
        if not units:
            return Measured([], certain=0.01)
        claim = code.filled(claim, self._whole) if self.is_answer else claim
        if item.kind == "code" and (used := code.terms_of(item.text, item.language)):
            return self._of_code(used, topic) or Measured(self.evidence.ranked(claim, topic)[:1], certain=0.97)
        if lacking := self._of_code(code.terms_in_prose(said.text[item.start : item.end]), topic):
            return lacking
        if (calls := code.calls(claim)) and len(self._terms(code.without_calls(claim))) <= _AROUND_CODE:
            # The sentence only hands over some code. Another answer must have the same values too.
            shown = code.calls(self._whole)
            if not self.is_answer or set(calls) <= set(shown):
                return Measured(self.evidence.ranked(claim, topic)[:1], certain=0.95)
        claim = opening(claim, 120)
        claim = claim if self.is_answer else code.without_values(claim)
        same = self._repeated.get(bare_label(claim))
        if same and (len(units) == 1 or (len(self._terms(claim)) > _FRAGMENT and topic == tasks.gist(self.question))):
            return Measured([same], certain=0.99)
        if self.is_answer and (decided := self._of_lone_figure(claim)):
            return decided
        return self._read(claim, topic)

    def _of_code(self, used: list[code.Term], topic: str) -> Measured | None:
        """The verdict on code that uses a name which the evidence lacks. Another answer need not show any code."""
        lacking = [term.name for term in used if not term.is_in(self._whole)]
        if not lacking or (self.is_answer and len(lacking) < len(used) and len(used) > 2):
            return None
        nearest = self.evidence.ranked(" ".join(term.name for term in used), topic)[:1]
        return Measured(nearest, certain=0.04, note=f"not in the evidence: {', '.join(lacking[:3])}")

    def _of_lone_figure(self, claim: str) -> Measured | None:
        """A long response that works out a figure gives it at its start or its end."""
        wanted, units = figures.lone_figure(claim, self.language), self.evidence.units
        if not wanted or not self._figures:
            return None
        holding = [
            unit
            for unit in units
            if any(figures.gives(found, wanted, self.question) for found in self._given(_titled(unit)))
        ]
        if not holding and not any(
            found.allows(wanted) or normalise(wanted.text) in normalise(found.text)
            for found in self._figures
            if found.bound or found.is_moment
        ):
            return Measured(self.evidence.ranked(claim, self.question)[:1], certain=0.06)
        stating = [unit for unit in units if self._given(_titled(unit))]
        is_long = sum(unit.size for unit in units) > _SHORT_ANSWER
        final = [
            unit for unit in holding if unit in (stating[0], *stating[-3:]) and (is_long or len(self._figures) == 1)
        ]
        return Measured(final[-1:], certain=0.95) if final else None

    def _check(self, claim: str, topic: str, chosen: list[Unit]) -> tuple[Check, figures.Figures]:
        shown = premise(chosen)
        compared = figures.against(
            claim,
            shown,
            self.question,
            self._figures,
            is_answer=self.is_answer,
            languages=(self.language, self.evidence.language),
        )
        shown = tasks.answer_as_evidence(tasks.gist(self.question), shown) if self.is_answer else shown
        return self.checker.check(shown, topic, compared.claim), compared

    def _read(self, claim: str, topic: str) -> Measured:
        evidence, ordered = self.evidence, self._terms(claim)
        wanted, asked = set(ordered), set(self._terms(topic))
        sought = f"{topic} {claim}" if len(wanted) <= _FRAGMENT else claim
        chosen = evidence.choose(
            sought, topic, _FIRST_READING, self._nearest_in_meaning(sought, topic) if self.is_across else ()
        )
        if self.is_answer and len(wanted) <= _FRAGMENT and sum(unit.size for unit in evidence.units) <= _SHORT_ANSWER:
            chosen = [*chosen, *(unit for unit in evidence.units if unit not in chosen)]
        first, compared = self._check(claim, topic, chosen)
        best = first
        if (
            first.support < _DOUBT
            and not self.is_answer
            and not compared.disputed
            and len(chosen) < len(evidence.units)
        ):
            wider = evidence.choose(sought, topic, _SECOND_READING, self._nearest_in_meaning(sought, topic))
            if not set(wider) <= set(chosen):
                second, again = self._check(claim, topic, wider)
                if second.support > first.support:
                    best, chosen, compared = second, wider, again
        stated = set(self._terms(compared.claim))
        missing, pairs = stated - evidence.terms - asked, set(pairwise(ordered))
        near = {term for unit in chosen for term in unit.terms} | asked
        kinds = {found.kind for found in self._given(premise(chosen))} - {""}
        features = {
            "support": best.support / 4,
            "first_support": first.support / 4,
            "covered": 1 - len(missing) / max(len(stated), 1),
            "covered_nearby": share(stated, near) if stated else 1.0,
            "pairs_covered": len(pairs & evidence.pairs) / len(pairs) if pairs else float(not missing),
            "missing": math.log1p(len(missing)),
            "missing_figure": float(any(found.kind or found.text[0].isdigit() for found in compared.unfounded)),
            "missing_measure": float(any(found.kind in kinds for found in compared.unfounded)),
            "contradiction": min(first.contradiction, best.contradiction),
            "size": math.log1p(min(len(stated), _FRAGMENT)) / 3,  # which tells a bare fragment from a statement
        }
        if self.is_across:
            shared = max(0.0, float(self.encoder.vector(claim) @ self.encoder.vector(premise(chosen))))
            features |= {
                "covered": shared,
                "covered_nearby": shared,
                "pairs_covered": shared / 2,
                "missing": 1 - shared,
            }
        deciding = self._deciding(chosen, wanted)
        rival = evidence.rival(deciding[0], wanted, asked | set(ordered[: len(ordered) // 2]))
        if compared.disputed or (features["missing_measure"] and best.contradiction > 0.5):
            return Measured(deciding, certain=0.02, contradiction=1.0, rival=rival)
        return Measured(deciding, features, contradiction=min(first.contradiction, best.contradiction), rival=rival)

    def _deciding(self, chosen: list[Unit], wanted: set[str]) -> list[Unit]:
        """The units to show for a claim. A short one was sought with its topic, which finds only the right context."""
        nearby = [unit for unit in chosen if unit.context == chosen[0].context]
        is_short = len(wanted) <= _FRAGMENT and not self.is_across
        deciding = [max(nearby, key=lambda unit: self.evidence.weight(unit.terms & wanted)) if is_short else chosen[0]]
        for unit in chosen:
            if (unit.terms & wanted).difference(*(known.terms for known in deciding)):
                deciding.append(unit)
        return deciding

    def _nearest_in_meaning(self, claim: str, topic: str) -> list[Unit]:
        """A loose paraphrase shares few words with the sentence that it rests on."""
        shortlist = self.evidence.ranked(claim, topic)[: _SHORTLIST_ACROSS if self.is_across else _SHORTLIST]
        return nearest_in_meaning(self.encoder, claim, shortlist, 2)


def _titled(unit: Unit) -> str:
    return f"{unit.title}; {unit.text}"


def nearest_in_meaning(encoder: SentenceEncoder, text: str, units: list[Unit], count: int) -> list[Unit]:
    vector = encoder.vector(text)
    return sorted(units, key=lambda unit: -float(encoder.vector(unit.text) @ vector))[:count]
