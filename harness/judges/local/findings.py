"""Works one reader's outputs for a case into the findings that its metrics ask for."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

from harness.errors import CaseError
from harness.judges.base import (
    NO_CHAT,
    Ask,
    Cited,
    Declines,
    Finding,
    Holds,
    JudgeInput,
    Measure,
    RelevantPassages,
    Similarity,
    Usefulness,
    Verify,
)
from harness.judges.local.checker import Checker
from harness.judges.local.passages import Evidence, Sentence
from harness.judges.local.probabilities import Leniency, Scaling, at_least, probability_of
from harness.judges.local.readers import Reader
from harness.judges.local.readings import CaseReadings
from harness.models.encoder import SentenceEncoder
from harness.models.reader.running import Probabilities, ReaderModel
from harness.records import Claim, Place, Verdict
from harness.storage.cache import Cache
from harness.text import code, detection, scripts
from harness.text.phrases import bare_label
from harness.text.statements import Statement

UNREADABLE = (
    "The local judge cannot read {language}. Score it with --judge llm and a model that can, or set `language`."
)
_LEAD_IN = 120  # characters
_ENOUGH = 0.6  # of a reference, as at the default threshold for completeness
_SURELY_NO_DECLINE = 0.02
_SURELY_GIVEN = 0.8  # a response that gives a piece of its reference with more than this has not declined


@dataclass(frozen=True)
class Models:
    """One reader with the models beside it, which load when they are first asked."""

    reader: Reader
    model: ReaderModel
    encoder: SentenceEncoder
    leniency: Leniency
    checker: Checker | None

    @classmethod
    def of(cls, reader: Reader, results: Cache, leniency: Leniency, checker: Checker | None = None) -> Self:
        model = ReaderModel(reader.base, reader.adapter, results)
        return cls(reader, model, SentenceEncoder(reader.embedder, results), leniency, checker)


@dataclass(frozen=True)
class JudgedPiece:
    """`chance` is the reader's own probability that the piece holds, or asserts nothing.

    `vetoed` has its names in code, and its figures, that the evidence has otherwise or not at all.
    """

    statement: Statement
    chance: float
    is_claim: bool
    is_contradicted: bool
    vetoed: tuple[str, ...]


class CaseFindings:
    def __init__(self, judge_input: JudgeInput, models: Models) -> None:
        self.judge_input = judge_input
        self.models = models
        self.readings = CaseReadings(judge_input, models.model)
        self.finding, self.judged = cache(self._finding), cache(self._judged)
        self._evidence, self._deciding = cache(self._indexed), cache(self._find_deciding)

    def _finding(self, ask: Ask) -> Finding:
        if isinstance(ask, Holds | Measure | Cited):
            return Finding(unreadable=NO_CHAT)
        own = getattr(ask, "reference", None) or getattr(ask, "text", "") or self.readings.question
        for language in (self.readings.language_of(own), self.readings.language_of(*getattr(ask, "passages", [own]))):
            if language.code not in detection.READABLE:
                return Finding(unreadable=UNREADABLE.format(language=language.name))
        reader = self.models.reader.name
        try:
            if isinstance(ask, Similarity):
                first, second = map(self.models.encoder.vector, (ask.first, ask.second))
                return Finding(value=float(first @ second))
            if isinstance(ask, Verify):
                return self._verify(ask).model_copy(update={"reader": reader})
            if isinstance(ask, Usefulness | RelevantPassages):
                odds = self.readings.usefulness(ask.passages, getattr(ask, "reference", None))
                chances = [round(probability_of(each), 3) for each in odds]
                return Finding(useful=[each > 0 for each in odds], usefulness=chances, reader=reader)
            if isinstance(ask, Declines):
                declines = self._declines(ask.text)
                return Finding(declined=declines > 0.5, probability=round(declines, 3), reader=reader)
            return Finding(value=round(self._relevancy(ask.text), 4), reader=reader)
        except CaseError as error:
            return Finding(error=str(error))

    def _is_the_reference(self, text: str) -> bool:
        """A short response that is the reference itself is an answer, even if that is `Unknown` or `Thank You`."""
        return scripts.length(text) <= 3 and bare_label(text) in map(bare_label, self.judge_input.references)

    def _relevancy(self, text: str) -> float:
        """An answer may sound right and still stray: it then rests on passages that are far less useful than others."""
        answers, contexts = self.readings.reply(Verify(text, ()))["answers"], self.judge_input.contexts
        claims = self.finding(Verify(text, contexts)).claims if len(contexts) > 1 else []
        if not (sources := {place.context for claim in claims if claim.supported for place in claim.places}):
            return answers
        reference = next(iter(self.judge_input.references), None)
        useful = [probability_of(odds) for odds in self.readings.usefulness(contexts, reference)]
        return min(answers, max(useful[source] for source in sources) / max(useful))

    def _declines(self, text: str) -> float:
        """One that gives a part of its reference has answered, even if it declines another part."""
        if self._is_the_reference(text):
            return 0.0
        references = self.judge_input.references
        reply = self.readings.reply(Verify(text, references[:1], against="answer" if references else "evidence"))
        if (declines := reply["declines"]) <= 0.5:
            return declines
        # Beside a reference, an answer to another question reads much like a decline.
        if (alone := self.readings.reply(Verify(text, ()))["declines"]) < _SURELY_NO_DECLINE:
            return alone
        asks = (Verify(reference, [text], "reference", "answer") for reference in references)
        given = max((piece.chance for ask in asks for piece in self.judged(ask)), default=0.0)
        return 1 - given if given > _SURELY_GIVEN else declines

    def _judged(self, ask: Verify) -> list[JudgedPiece]:
        statements = self.readings.pieces_of(ask.text, ask.role)
        return [self._judge(*pair, ask) for pair in zip(statements, self.readings.verdicts(ask), strict=True)]

    def _judge(self, statement: Statement, verdicts: Probabilities, ask: Verify) -> JudgedPiece:
        if self.models.checker and ask.passages:
            verdicts = self.models.checker.verdict(statement.alone, ask.passages, self.readings.question, verdicts)
        falsity = verdicts["unsupported"] + verdicts["contradicted"]
        chance, is_claim = 1 - falsity, verdicts["supported"] + falsity > 0.5
        if ask.role == "reference" or self._is_the_reference(ask.text):  # all of a reference counts
            chance, is_claim = verdicts["supported"] / (verdicts["supported"] + falsity), True
        is_contradicted, vetoed = verdicts["contradicted"] > verdicts["unsupported"], tuple[str, ...]()
        if is_claim and ask.against == "evidence":
            known = "\n".join([*ask.passages, self.readings.question])
            figures = self._with_other_sign(statement, ask)
            vetoed = (*code.unknown_names(statement, ask.text, known), *figures)
            is_contradicted = bool(figures) if vetoed else is_contradicted
        if is_claim and (vetoed or not any(map(str.strip, ask.passages))):
            chance = 0.0
        return JudgedPiece(statement, chance, is_claim, is_contradicted, vetoed)

    def _with_other_sign(self, statement: Statement, ask: Verify) -> list[str]:
        """The figures that a claim repeats with the other sign, which the reader often overlooks.

        A claim with a word of its own is left to the reader, since that word may carry the sign, as `fell` does.
        """
        language = self._evidence(*ask.passages).language
        if statement.kind == "code" or not (claimed := language.quantities(statement.text)):
            return []
        source = " ".join(sentence.text for sentence in self._deciding(statement, ask))
        given = {figure.written for figure in language.quantities(source)}
        has_own_word = not set(language.terms(statement.text)) <= set(
            language.terms(f"{source} {self.readings.question}")
        )
        flipped = [figure.text for figure in claimed if -figure.written in given and figure.written not in given]
        return [] if has_own_word else flipped

    def chance_as_a_whole(self, ask: Verify) -> float | None:
        """The reader's own probability that a response is faithful, or gives enough of its reference."""
        chances = [piece.chance for piece in self.judged(ask)]
        if ask.role == "response" and ask.against == "evidence":
            return math.prod(chances)
        return at_least(chances, _ENOUGH) if ask.role == "reference" and ask.against == "answer" else None

    def _probability(self, chance: float, ask: Verify) -> float:
        """A reference catches most wrong answers, so beside one the contexts can be read with less suspicion."""
        reader, asked = self.models.reader, self.judge_input.asks
        completeness = (Verify(text, [ask.text], "reference", "answer") for text in self.judge_input.references)
        has_reference = ask.against == "answer" or any(other in asked for other in completeness)
        scaling = reader.with_reference if has_reference else reader.without_reference
        if (ask.role, ask.against) == ("response", "answer"):  # no outcome rests on this, so nothing was fitted to it
            scaling = Scaling()
        return scaling(chance, getattr(self.models.leniency, ask.against))

    def _verify(self, ask: Verify) -> Finding:
        claims, set_aside = [], []
        for piece in self.judged(ask):
            if piece.is_claim or self._probability(piece.chance, ask) <= 0.5:
                claims.append(self._claim(piece, ask))
            elif piece.statement.kind != "heading":
                set_aside.append(piece.statement.text)
        if not claims or (chance := self.chance_as_a_whole(ask)) is None:
            return Finding(claims=claims, set_aside=set_aside)
        whole = self._probability(chance, ask)
        return Finding(claims=claims, set_aside=set_aside, probability=round(whole, 4), accepted=whole > 0.5)

    def _indexed(self, *passages: str) -> Evidence:
        return Evidence(passages, self.readings.language_of(*passages))

    def _find_deciding(self, statement: Statement, ask: Verify, *, is_doubted: bool = False) -> list[Sentence]:
        evidence = self._evidence(*ask.passages)
        is_across = self.readings.language_of(ask.text) != evidence.language
        before = ask.text[: statement.start].rpartition("\n")[2][-_LEAD_IN:]  # which names what `it` stands for
        topic = f"{self.judge_input.user_input} {statement.lead or before}"
        doubted = statement if is_doubted else None
        return evidence.deciding(statement.alone, topic, self.models.encoder, across=is_across, doubted=doubted)

    def _claim(self, piece: JudgedPiece, ask: Verify) -> Claim:
        statement, probability = piece.statement, self._probability(piece.chance, ask)
        deciding = self._deciding(statement, ask, is_doubted=probability <= 0.5)
        verdict: Verdict = "supported"
        if probability <= 0.5:
            verdict = "contradicted" if piece.is_contradicted and deciding else "unsupported"
        return Claim(
            text=statement.alone,
            verdict=verdict,
            span=ask.text[statement.start : statement.end],
            start=statement.start,
            end=statement.end,
            passages=[ask.passages[sentence.passage][sentence.start : sentence.end] for sentence in deciding],
            places=[Place(context=sentence.passage, start=sentence.start, end=sentence.end) for sentence in deciding],
            confidence=round(probability, 3),
            note=f"not in the contexts: {', '.join(piece.vetoed[:3])}" if piece.vetoed else None,
        )
