"""The local judge's findings for one case."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from harness.errors import CaseError
from harness.judges.base import (
    Answers,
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
from harness.judges.local import pieces, readings, tasks, whole
from harness.judges.local.bundles import ENGLISH_BUNDLE, MULTILINGUAL_BUNDLE, Bundle, bundle_for
from harness.judges.local.checker import Checker, OtherChecker
from harness.judges.local.comparison import Comparison
from harness.judges.local.passages import Evidence
from harness.judges.local.readings import PieceReading
from harness.judges.local.relevance import RelevanceFeatures
from harness.judges.local.weights import Features, Leniency, Weights, log_odds, probability_of
from harness.models import hub
from harness.records import Claim, Place, Verdict
from harness.runtime.loop import in_thread
from harness.storage.cache import Cache
from harness.text import detection, scripts
from harness.text.language import Language
from harness.text.phrases import bare_label

UNREADABLE = (
    "The local judge cannot read {language}. Score it with --judge llm and a model that can, or set `language`."
)
NO_CHAT = "This takes a chat judge. Add --judge llm or --judge cascade, with --judge-model."
_SETTLED = 0.9  # a piece that holds with this probability is not read against the reference too
_SURELY_GIVEN = 0.8  # a response that gives a sentence of its reference with more than this has not declined


@dataclass(frozen=True)
class Models:
    """One bundle's models, which load when they are first asked, and its weights."""

    checker: Checker
    relevance: RelevanceFeatures
    weights: Weights

    @classmethod
    def of(cls, bundle: Bundle, cache: Cache, leniency: Leniency, other_checker: str | None = None) -> "Models":
        weights = Weights.load(bundle=bundle).model_copy(update={"leniency": leniency})
        if other_checker:
            return cls(
                OtherChecker(other_checker, cache, bundle),
                RelevanceFeatures(cache, bundle),
                weights.for_other_checker(),
            )
        return cls(Checker(cache, bundle), RelevanceFeatures(cache, bundle), weights)


class LocalJudge:
    """Judges each case in a thread of its own, one case to a core."""

    def __init__(self, cache: Cache, weights: Weights, checker: Bundle | str | None = None) -> None:
        self.models = {
            shipped: Models.of(checker, cache, weights.leniency)
            if isinstance(checker, Bundle)
            else Models.of(shipped, cache, weights.leniency, checker)
            for shipped in (ENGLISH_BUNDLE, MULTILINGUAL_BUNDLE)
        }
        self.concurrency = hub.cores()

    async def answer(self, judge_input: JudgeInput) -> Answers:
        return await in_thread(CaseReader(judge_input, self.models[bundle_for(judge_input.language)]).answers)


class CaseReader:
    """The work on one case. Each text is read once, whichever asks need it."""

    def __init__(self, judge_input: JudgeInput, models: Models) -> None:
        self.judge_input = judge_input
        self.question = tasks.in_conversation(judge_input.user_input, judge_input.history)
        self.models = models
        self.finding, self.readings = cache(self._finding), cache(self._readings)
        self.comparison, self.evidence = cache(self._comparison), cache(self._evidence)

    def answers(self) -> Answers:
        judge_input = self.judge_input
        declined = self.finding(Declines(judge_input.response)).declined if judge_input.about_response else None
        return Answers(
            findings=judge_input.findings({ask: self.finding(ask) for ask in judge_input.asks}), declined=declined
        )

    def _language(self, *texts: str) -> Language:
        """That of one part of the case, which may differ from that of the others."""
        usual = self.judge_input.language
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
        try:
            if isinstance(ask, Verify):
                return self._verify(ask)
            if isinstance(ask, Usefulness):
                return Finding(useful=self._useful(ask))
            if isinstance(ask, RelevantPassages):
                return Finding(useful=[self._bears(self.evidence(text)) for text in ask.passages])
            if isinstance(ask, Similarity):
                return Finding(value=self.models.relevance.similarity(ask.first, ask.second))
            if isinstance(ask, Declines):
                declines = self._declines(ask.text)
                return Finding(declined=declines > 0.5, probability=round(declines, 3))
            return Finding(value=round(self._relevancy(ask.text), 4))
        except CaseError as error:
            return Finding(error=str(error))

    @property
    def _questions(self) -> list[str]:
        """A follow-up may lean on the turns before it, or change the subject."""
        return list(dict.fromkeys([self.question, self.judge_input.user_input]))

    def _is_the_reference(self, text: str) -> bool:
        """A short response that is the reference itself is an answer, even if that is `Unknown` or `Thank You`."""
        return scripts.length(text) <= 3 and bare_label(text) in map(bare_label, self.judge_input.references)

    def _declines(self, text: str) -> float:
        """The probability that a response declines.

        One that is off topic and asserts nothing declines too, unless it is in a conversation, as `You're welcome` is.
        """
        if self._is_the_reference(text):
            return 0.0
        reply = self.models.checker.reply(self.question, text)
        if reply["declines"] > 0.5:
            given = self._gives_part_of_a_reference(text)
            return 1 - given if given > _SURELY_GIVEN else reply["declines"]
        if reply["answers"] < 0.5 and not self.judge_input.history and not self._claims_in(text):
            return 1 - reply["answers"]
        return reply["declines"]

    def _claims_in(self, text: str) -> list[pieces.Piece]:
        """The pieces of a response that assert something, whatever the evidence is."""
        return [reading.piece for reading in self.readings(Verify(text, ())) if reading.is_claim]

    def _gives_part_of_a_reference(self, text: str) -> float:
        """The probability that a response's claims give a sentence of a reference that the case is scored on.

        Such a response answers one part of its question, even if it declines another.
        """
        references = [ask.text for ask in self._completeness_asks(text)]
        claims = " ".join(piece.text for piece in self._claims_in(text)) if references else ""
        if not claims:
            return 0.0
        asks = (Verify(reference, [claims], "reference", "answer") for reference in references)
        return max((chance for ask in asks for chance in self.chances(ask)), default=0.0)

    def _relevancy(self, text: str) -> float:
        models = self.models
        measured = (models.relevance.of_answer(text, question, models.checker) for question in self._questions)
        return max(map(models.weights.relevancy, measured))

    def _bears(self, context: Evidence) -> bool:
        models = self.models
        measured = (models.relevance.of_passage(context, text, self._language(text)) for text in self._questions)
        return bool(context.units) and max(map(models.weights.bearing, measured)) > 0.5

    def _useful(self, ask: Usefulness) -> list[bool]:
        models, language = self.models, self._language(ask.reference)
        claims = [piece.text for piece in pieces.of_reference(ask.reference, language)]
        useful = [
            bool(context.units)
            and models.weights.usefulness(models.relevance.of_context(claims, language, context, self.question)) > 0.5
            for context in map(self.evidence, ask.passages)
        ]
        if any(useful):
            return useful
        # Then ask the dearer question: does one of them bear out a claim of the reference?
        recalled = self.finding(Verify(ask.reference, ask.passages, "reference")).claims
        bearing = {claim.places[0].context for claim in recalled if claim.supported}
        return [index in bearing for index in range(len(useful))]

    def _comparison(self, ask: Verify) -> Comparison:
        language = self._language(ask.text)
        against: tasks.Against = "contexts"
        if ask.against == "answer":
            against = "response" if ask.role == "reference" else "reference"
        if ask.role == "reference":
            parts = pieces.of_reference(ask.text, language)
        else:
            parts = pieces.without_echo(pieces.of_response(ask.text, language), self.judge_input.user_input)
        evidence, encoder = self.evidence(*ask.passages), self.models.relevance.encoder
        return Comparison(parts, language, self.question, evidence, against, encoder)

    def _readings(self, ask: Verify) -> list[PieceReading]:
        return [self._read(piece, ask) for piece in self.comparison(ask).pieces]

    def _read(self, piece: pieces.Piece, ask: Verify) -> PieceReading:
        must_be_claim = ask.role == "reference" or self._is_the_reference(ask.text)
        return readings.read(piece, self.comparison(ask), self.models.checker, must_be_claim=must_be_claim)

    def chance(self, reading: PieceReading, ask: Verify) -> float:
        """The probability that a piece holds, or asserts nothing. Where there is no evidence, no claim holds."""
        if reading.is_claim and not self.comparison(ask).evidence.units:
            return 0.0
        if reading.is_vetoed and ask.against != "answer":
            return 0.0
        weights = self.models.weights
        odds = log_odds(getattr(weights, ask.against)(reading.features))
        return probability_of(odds + getattr(weights.leniency, ask.against))

    def chances(self, ask: Verify) -> list[float]:
        return [self.chance(reading, ask) for reading in self.readings(ask)]

    def _verify(self, ask: Verify) -> Finding:
        claimed = [reading for reading in self.readings(ask) if reading.is_claim]
        if ask.role == "response" and ask.against == "answer":
            # The checker learnt to tell asides beside contexts, and misses many of them beside a reference.
            claimed = [reading for reading in claimed if reading.piece in self._claims_in(ask.text)]
        claims = [self._claim(reading, ask) for reading in claimed]
        asides = [reading.piece.statement for reading in self.readings(ask) if reading not in claimed]
        finding = Finding(claims=claims, set_aside=[aside.text for aside in asides if aside.kind != "heading"])
        probability = self._as_a_whole(ask) if claims else None
        if probability is None:
            return finding
        return finding.model_copy(update={"probability": round(probability, 4), "accepted": probability >= 0.5})

    def _as_a_whole(self, ask: Verify) -> float | None:
        """The probability that a person would call a response faithful, or complete."""
        weights = self.models.weights
        if ask.against == "answer":
            return weights.complete(whole.of_completeness(self.chances(ask))) if ask.role == "reference" else None
        if not any(reading.is_vetoed for reading in self.readings(ask)) and (references := self._references_given(ask)):
            return weights.faithful_if_complete(self.features_of_support(ask, references[0]))
        return weights.faithful(self.features_of_support(ask))

    def _references_given(self, ask: Verify) -> Sequence[str]:
        """The references that this response gives, among those that the case is scored on."""
        return [other.text for other in self._completeness_asks(ask.text) if self.finding(other).accepted]

    def _completeness_asks(self, response: str) -> list[Verify]:
        asks = (Verify(reference, [response], "reference", "answer") for reference in self.judge_input.references)
        return [ask for ask in asks if ask in self.judge_input.asks]

    def features_of_support(self, ask: Verify, reference: str | None = None) -> Features:
        comparison, chances = self.comparison(ask), self.chances(ask)
        terms = comparison.language.terms
        claims = [reading.piece.text for reading in self.readings(ask) if reading.is_claim]
        own = {term for claim in claims for term in terms(claim)} - set(terms(self.question))
        features = whole.of_support(chances, own, comparison.evidence.terms)
        if comparison.is_across_languages:
            features["new_share"] = max(reading.features["new_share"] for reading in self.readings(ask))
        if reference is None:
            return features
        other = Verify(ask.text, [reference], "response", "answer")
        borne_out = [
            self._read(piece, other).labels["supported"] if chance < _SETTLED else 0.0
            for piece, chance in zip(comparison.pieces, chances, strict=True)
        ]
        return features | whole.beside_reference(chances, borne_out)

    def _claim(self, reading: PieceReading, ask: Verify) -> Claim:
        statement, chance = reading.piece.statement, self.chance(reading, ask)
        verdict: Verdict = "supported"
        note = None
        if chance <= 0.5:
            verdict = "contradicted" if reading.is_contradicted and reading.deciding else "unsupported"
            if unknown := (*reading.noted.unknown_names, *reading.noted.unknown_figures):
                note = f"not in the {self.comparison(ask).against}: {', '.join(unknown[:3])}"
        return Claim(
            text=reading.piece.text,
            verdict=verdict,
            span=reading.piece.source,
            start=statement.start,
            end=statement.end,
            passages=[ask.passages[unit.context][unit.start : unit.end] for unit in reading.deciding],
            places=[Place(context=unit.context, start=unit.start, end=unit.end) for unit in reading.deciding],
            confidence=round(chance, 3),
            note=note,
        )
