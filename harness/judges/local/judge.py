"""The local judge's findings for one case."""

import math
from collections.abc import Sequence
from functools import cache

from harness.errors import CaseError
from harness.judges.base import (
    Answers,
    Ask,
    Bearing,
    Brief,
    Cited,
    Declines,
    Finding,
    Holds,
    Measure,
    Similarity,
    Usefulness,
    Verify,
)
from harness.judges.local import claims, tasks
from harness.judges.local.checker import Checker, log_odds
from harness.judges.local.claims import Said
from harness.judges.local.kits import ENGLISH_KIT, MULTILINGUAL_KIT, Kit, kit_for
from harness.judges.local.passages import Evidence
from harness.judges.local.relevance import Relevance
from harness.judges.local.verdicts import Features, Grounds, Measured
from harness.judges.local.weights import Weights
from harness.models import hub
from harness.records import Claim, Place, Verdict
from harness.runtime.loop import in_thread
from harness.storage.cache import Cache
from harness.text import detection, scripts
from harness.text.language import Language
from harness.text.phrases import bare_label
from harness.text.statements import Statement
from harness.text.words import share

UNREADABLE = (
    "The local judge cannot read {language}. Score it with --judge llm and a model that can, or set `language`."
)
NO_CHAT = "This takes a chat judge. Add --judge llm or --judge cascade, with --judge-model."
_CONTRADICTED = 0.7
_UNRELATED = 0.3  # a long claim with less of its words in another answer is not read against that


class Readers:
    """One kit's models, which load when they are first asked."""

    def __init__(self, cache: Cache, kit: Kit, weights: Weights, other_checker: str | None = None) -> None:
        self.checker = Checker(cache, other_checker, kit)
        self.relevance = Relevance(cache, kit)
        self.weights = weights


class LocalJudge:
    """Judges each case in a thread of its own, one case to a core. `weights` are those for English."""

    def __init__(self, cache: Cache, weights: Weights, other_checker: str | None = None) -> None:
        abroad = Weights.load(kit=MULTILINGUAL_KIT).model_copy(update={"leniency": weights.leniency})
        kits = {ENGLISH_KIT: weights, MULTILINGUAL_KIT: abroad}
        self.readers = {kit: Readers(cache, kit, own, other_checker) for kit, own in kits.items()}
        self.concurrency = hub.cores()

    async def answer(self, brief: Brief) -> Answers:
        return await in_thread(CaseReader(brief, self.readers[kit_for(brief.language)]).answers)


def of_whole(confidences: Sequence[float], coverage: float) -> Features:
    """What tells whether a person would accept all of a response. `coverage` is of its words, by the contexts."""
    return {
        "weakest": log_odds(min(confidences)) / 4,
        "average": log_odds(sum(confidences) / len(confidences)) / 4,
        "coverage": coverage,
    }


class CaseReader:
    """The work on one case. Each text is read once, whichever asks need it."""

    def __init__(self, brief: Brief, judge: Readers) -> None:
        self.brief = brief
        self.question = tasks.in_conversation(brief.user_input, brief.history)
        self.judge = judge
        self.said, self.grounds, self.finding = cache(self._said), cache(self._grounds), cache(self._finding)

    def answers(self) -> Answers:
        brief = self.brief
        declined = self.finding(Declines(brief.response)).declined if brief.about_response else None
        return Answers(findings=brief.findings({ask: self.finding(ask) for ask in brief.asks}), declined=declined)

    def _said(self, text: str, role: str = "response") -> Said:
        # A short response that is the reference itself is an answer, even if that is `Unknown` or `Thank You`.
        is_reference = scripts.length(text) <= 3 and bare_label(text) in map(bare_label, self.brief.references)
        if role == "reference" or is_reference:
            return claims.of_reference(text, self.question, self._language(text))
        return claims.of_response(text, self.question, self.judge.checker, self._language(text))

    def _grounds(self, passages: Sequence[str], is_answer: bool, language: Language) -> Grounds:
        return Grounds(
            self._evidence(*passages),
            self.question,
            is_answer,
            self.judge.checker,
            self.judge.relevance.encoder,
            language,
        )

    def _language(self, *texts: str) -> Language:
        """That of one part of the case, which may differ from that of the others."""
        usual = self.brief.language
        return usual if usual.is_english else detection.of_text("\n".join(text[:1000] for text in texts), usual)

    def _evidence(self, *passages: str) -> Evidence:
        return Evidence(passages, self._language(*passages))

    def _unreadable(self, ask: Ask) -> Language | None:
        own = getattr(ask, "reference", None) or getattr(ask, "text", "") or self.question
        parts = (self._language(own), self._language(*getattr(ask, "passages", [own])))
        return next((language for language in parts if language.code not in detection.READABLE), None)

    def _finding(self, ask: Ask) -> Finding:
        if isinstance(ask, Holds | Measure | Cited):
            return Finding(unreadable=NO_CHAT)
        if language := self._unreadable(ask):
            return Finding(unreadable=UNREADABLE.format(language=language.name))
        relevance, weights = self.judge.relevance, self.judge.weights
        try:
            if isinstance(ask, Verify):
                return self._verify(ask)
            if isinstance(ask, Usefulness):
                return Finding(useful=self._useful(ask))
            if isinstance(ask, Bearing):
                return Finding(useful=[self._bears(self._evidence(text)) for text in ask.passages])
            if isinstance(ask, Similarity):
                return Finding(value=relevance.similarity(ask.first, ask.second))
            said = self.said(ask.text)
            if isinstance(ask, Declines):
                return Finding(declined=said.declined > 0.5, probability=round(said.declined, 3))
            measured = (relevance.of_answer(said, text, self.judge.checker) for text in self._readings if said.claims)
            return Finding(value=round(max(map(weights.relevancy, measured), default=0), 4))
        except CaseError as error:
            return Finding(error=str(error))

    @property
    def _readings(self) -> list[str]:
        """A follow-up may lean on the turns before it, or change the subject."""
        return list(dict.fromkeys([self.question, self.brief.user_input]))

    def _bears(self, context: Evidence) -> bool:
        chances = (
            self.judge.weights.bearing(self.judge.relevance.of_passage(context, text, self._language(text)))
            for text in self._readings
        )
        return bool(context.units) and max(chances) > 0.5

    def _useful(self, ask: Usefulness) -> list[bool]:
        reference, judge = self.said(ask.reference, "reference"), self.judge
        useful = [
            bool(context.units)
            and judge.weights.usefulness(judge.relevance.of_context(reference, context, self.question)) > 0.5
            for context in map(self._evidence, ask.passages)
        ]
        if any(useful):
            return useful
        # Then ask the dearer question: does one of them bear out a claim of the reference?
        recalled = self.finding(Verify(ask.reference, ask.passages, "reference")).claims
        bearing = {claim.places[0].context for claim in recalled if claim.supported}
        return [index in bearing for index in range(len(useful))]

    def measured(self, ask: Verify) -> list[tuple[Statement, Measured]]:
        said = self.said(ask.text, ask.role)
        grounds = self.grounds(ask.passages, ask.against == "answer", said.language)
        if ask.against == "evidence" or ask.role == "reference":
            return [(item, grounds.measure(item, topic, said)) for item, topic in said.claims]
        # The sentence that gives a claim of the reference is right, whatever else it adds.
        stated = self.finding(Verify("\n".join(ask.passages), [ask.text], "reference", "answer")).claims
        giving = [claim.places[0] for claim in stated if claim.supported and claim.places]
        found = []
        for item, topic in said.claims:
            wanted = set(said.language.terms(item.alone))
            if any(place.start < item.end and item.start < place.end for place in giving):
                found.append((item, Measured(grounds.evidence.ranked(item.alone, topic)[:1], certain=0.95)))
            elif len(wanted) > 5 and not grounds.is_across and share(wanted, grounds.evidence.terms) < _UNRELATED:
                found.append((item, Measured([], certain=0.05)))
            else:
                found.append((item, grounds.measure(item, topic, said)))
        return found

    def _verify(self, ask: Verify) -> Finding:
        said = self.said(ask.text, ask.role)
        found = [self._claim(item, measured, ask) for item, measured in self.measured(ask)]
        probability = None
        if found and ask.against == "evidence":
            probability = round(self.judge.weights.whole(self.whole(ask, found)), 4)
        return Finding(claims=found, set_aside=list(said.set_aside), probability=probability)

    def whole(self, ask: Verify, found: Sequence[Claim]) -> Features:
        grounds = self.grounds(ask.passages, False, self._language(ask.text))
        terms, confidences = grounds.language.terms, [claim.confidence or 0.0 for claim in found]
        stated = {term for claim in found for term in terms(claim.text)} - set(terms(self.question))
        coverage = share(stated, grounds.evidence.terms) if stated else 1.0
        return of_whole(confidences, sum(confidences) / len(found) if grounds.is_across else coverage)

    def _claim(self, item: Statement, measured: Measured, ask: Verify) -> Claim:
        weights, confidence = self.judge.weights, measured.certain
        if measured.features is not None:
            odds = log_odds(getattr(weights, ask.against)(measured.features)) + getattr(weights.leniency, ask.against)
            confidence = 1 / (1 + math.exp(-odds))
        verdict: Verdict = (
            "supported"
            if confidence > 0.5
            else "contradicted"
            if measured.contradiction > _CONTRADICTED
            else "unsupported"
        )
        units = measured.units
        if measured.rival and verdict != "supported":
            units = list(dict.fromkeys([measured.rival, *units]))
        return Claim(
            text=item.alone,
            verdict=verdict,
            span=ask.text[item.start : item.end],
            start=item.start,
            end=item.end,
            passages=[ask.passages[unit.context][unit.start : unit.end] for unit in units],
            places=[Place(context=unit.context, start=unit.start, end=unit.end) for unit in units],
            confidence=round(confidence, 3),
            note=measured.note or None,
        )
