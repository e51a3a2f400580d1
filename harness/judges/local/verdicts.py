"""Reads one claim against its evidence, and measures what the weights then turn into a verdict."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from harness.judges.local import figures, tasks
from harness.judges.local.checker import Check, Checker
from harness.judges.local.claims import Said
from harness.judges.local.passages import Evidence, Unit, premise
from harness.models.encoder import SentenceEncoder
from harness.text import code, quantities
from harness.text.phrases import bare_label, normalise
from harness.text.quantities import Quantity
from harness.text.statements import Statement
from harness.text.words import share, terms

Features = dict[str, float]
_FIRST_READING, _SECOND_READING = 60, 150  # words of evidence
_DOUBT = 0.5  # log-odds; under this a claim gets a second reading
_SHORTLIST = 12
_SHORT_ANSWER = 90  # words; a response of more is too long to be read whole
_FRAGMENT = 5  # terms; a claim of no more leans on its question


@dataclass(frozen=True)
class Measured:
    """`features` is None where the claim was decided without the model, with the probability `certain`."""

    units: list[Unit]
    features: Features | None = None
    certain: float = 0.0
    contradiction: float = 0.0
    note: str = ""


@dataclass
class Grounds:
    """What the claims of one text are checked against: contexts, or another answer to the same question."""

    evidence: Evidence
    question: str
    is_answer: bool
    checker: Checker
    encoder: SentenceEncoder
    _whole: str = field(init=False)

    def __post_init__(self) -> None:
        self._whole = "\n".join([*self.evidence.contexts, self.question])

    @cached_property
    def _figures(self) -> list[Quantity]:
        return [found for unit in self.evidence.units for found in quantities.find(f"{unit.title}; {unit.text}")]

    @cached_property
    def _repeated(self) -> dict[str, Unit]:
        return {bare_label(unit.text): unit for unit in reversed(self.evidence.units)}

    def measure(self, item: Statement, topic: str, said: Said) -> Measured:
        claim, units = item.alone, self.evidence.units
        if not units:
            return Measured([], certain=0.01)
        if item.kind == "code" and (used := code.terms_of(item.text, item.language)):
            return self._of_code(used, topic) or Measured(self.evidence.ranked(claim, topic)[:1], certain=0.97)
        if lacking := self._of_code(code.terms_in_prose(said.text[item.start : item.end]), topic):
            return lacking
        claim = code.without_values(" ".join(claim.split()[:120]))
        same = self._repeated.get(bare_label(claim))
        if same and (len(units) == 1 or (len(terms(claim)) > _FRAGMENT and topic == tasks.gist(self.question))):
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
        wanted, units = figures.lone_figure(claim), self.evidence.units
        if not wanted or not self._figures:
            return None
        holding = [
            unit
            for unit in units
            if any(figures.gives(found, wanted, self.question) for found in quantities.find(unit.text))
        ]
        if not holding and not any(
            found.allows(wanted) or normalise(wanted.text) in normalise(found.text)
            for found in self._figures
            if found.bound or found.is_moment
        ):
            return Measured(self.evidence.ranked(claim, self.question)[:1], certain=0.06)
        stating = [unit for unit in units if quantities.find(unit.text)]
        is_long = sum(unit.size for unit in units) > _SHORT_ANSWER
        final = [
            unit for unit in holding if unit in (stating[0], *stating[-3:]) and (is_long or len(self._figures) == 1)
        ]
        return Measured(final[-1:], certain=0.95) if final else None

    def _check(self, claim: str, topic: str, chosen: list[Unit]) -> tuple[Check, figures.Figures]:
        shown = premise(chosen)
        compared = figures.against(claim, shown, self.question, self._figures, is_answer=self.is_answer)
        shown = tasks.answer_as_evidence(tasks.gist(self.question), shown) if self.is_answer else shown
        return self.checker.check(shown, topic, compared.claim), compared

    def _read(self, claim: str, topic: str) -> Measured:
        evidence, ordered = self.evidence, terms(claim)
        wanted, asked = set(ordered), set(terms(topic))
        sought = f"{topic} {claim}" if len(wanted) <= _FRAGMENT else claim
        chosen = evidence.choose(sought, topic, _FIRST_READING)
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
        stated = set(terms(compared.claim))
        missing, pairs = stated - evidence.terms - asked, set(pairwise(ordered))
        near = {term for unit in chosen for term in unit.terms} | asked
        kinds = {found.kind for found in quantities.find(premise(chosen))} - {""}
        features = {
            "support": best.support / 4,
            "first_support": first.support / 4,
            "covered": 1 - len(missing) / max(len(stated), 1),
            "covered_nearby": share(stated, near) if stated else 1.0,
            "pairs_covered": len(pairs & evidence.pairs) / len(pairs) if pairs else float(not missing),
            "missing": math.log1p(len(missing)),
            "missing_figure": float(any(found.kind or found.text[0].isdigit() for found in compared.unfounded)),
            "missing_measure": float(any(found.kind in kinds for found in compared.unfounded)),
            "size": math.log1p(len(stated)) / 3,
        }
        deciding = [unit for unit in chosen if unit is chosen[0] or (unit.terms - chosen[0].terms) & wanted]
        if compared.disputed:
            return Measured(deciding, certain=0.02, contradiction=1.0)
        return Measured(deciding, features, contradiction=min(first.contradiction, best.contradiction))

    def _nearest_in_meaning(self, claim: str, topic: str) -> list[Unit]:
        """A loose paraphrase shares few words with the sentence that it rests on."""
        vector, shortlist = self.encoder.vector(claim), self.evidence.ranked(claim, topic)[:_SHORTLIST]
        return sorted(shortlist, key=lambda unit: -float(self.encoder.vector(unit.text) @ vector))[:2]
