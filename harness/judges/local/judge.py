"""The local judge's verdicts for one case."""

from collections.abc import Callable
from functools import cache

from harness.errors import CaseError
from harness.judges.base import Answers, Ask, Brief, Declines, Finding, Similarity, Usefulness, Verify
from harness.judges.local import answers, claims
from harness.judges.local.claims import Answer
from harness.judges.local.evidence import Evidence
from harness.judges.local.features import Reader, Reading
from harness.judges.local.weights import Logistic, Weights
from harness.judges.statements import Statement
from harness.models import hub
from harness.records import Claim, Verdict
from harness.runtime.loop import in_thread
from harness.storage.cache import Cache
from harness.text.language import is_foreign
from harness.text.phrases import bare_label

UNREADABLE = (
    "The {part} is not in English, which is all that the local judge reads. "
    "Score it with --judge llm and a multilingual model."
)
_CONTRADICTED = 0.8
Read = Callable[[str, Evidence, str], Reading]


class LocalJudge:
    """Judges each case in a thread of its own, one case to a core."""

    def __init__(self, cache: Cache, weights: Weights | None = None) -> None:
        self.reader = Reader(cache)
        self.weights = weights or Weights.load()
        self.concurrency = hub.cores()

    async def answer(self, brief: Brief) -> Answers:
        return await in_thread(CaseReader(brief, self.reader, self.weights).answers)


class CaseReader:
    """The work on one case. Each text is split once, whichever asks need it."""

    def __init__(self, brief: Brief, reader: Reader, weights: Weights) -> None:
        self.brief = brief
        self.asked = brief.user_input
        self.reader = reader
        self.weights = weights
        self.response, self.evidence = cache(self._response), cache(Evidence)

    def _response(self, text: str) -> Answer:
        # A short response that is the reference itself is an answer, even if that is `Unknown` or `Thank You`.
        said = bare_label(text)
        if len(said.split()) <= 4 and said in map(bare_label, self.brief.references):
            return claims.of_reference(text, self.asked)
        return claims.of_response(text, self.asked, self.reader, self.weights.role)

    def answers(self) -> Answers:
        brief = self.brief
        judged = brief.about_response and not is_foreign(brief.response)
        declined = self.response(brief.response).declined if judged else None
        return Answers(findings=brief.findings({ask: self._finding(ask) for ask in brief.asks}), declined=declined)

    def _finding(self, ask: Ask) -> Finding:
        texts = (
            [getattr(ask, "text", "") or getattr(ask, "reference", "")],
            [*filter(str.strip, getattr(ask, "passages", ()))],
        )
        if any(2 * sum(map(is_foreign, part)) > len(part) for part in texts):
            return Finding(unreadable=UNREADABLE.format(part="text"))
        try:
            if isinstance(ask, Verify):
                return self._verify(ask)
            if isinstance(ask, Usefulness):
                reference = claims.of_reference(ask.reference, self.asked)
                return Finding(useful=[self._helps(reference, Evidence([text])) for text in ask.passages])
            if isinstance(ask, Similarity):
                return Finding(value=self.reader.similarity(ask.first, ask.second))
            if isinstance(ask, Declines):
                return Finding(declined=self.response(ask.text).declined)
            return Finding(
                value=round(self.weights.relevancy(self.reader.relevancy(self.response(ask.text).prose, self.asked)), 4)
            )
        except CaseError as error:
            return Finding(error=str(error))

    def _verify(self, ask: Verify) -> Finding:
        own = self.response(ask.text) if ask.role == "response" else claims.of_reference(ask.text, self.asked)
        if ask.against == "evidence":
            found = self._check(own, self.evidence(ask.passages), self.reader.grounding, self.weights.support)
            return Finding(claims=found, set_aside=list(own.set_aside))
        text = "\n".join(ask.passages)
        return Finding(
            claims=self._compare(
                own, claims.of_reference(text, self.asked) if ask.role == "response" else self.response(text)
            )
        )

    def _helps(self, reference: Answer, context: Evidence) -> bool:
        texts = [claim.text for claim in reference.claims]
        return (
            bool(context.sentences)
            and self.weights.usefulness(self.reader.usefulness(texts, context, self.asked)) > 0.5
        )

    def _compare(self, answer: Answer, other: Answer) -> list[Claim]:
        """The claims of one answer, checked against another answer to the same question."""
        if not answer.bare or not other.claims:
            # What was taken for a courtesy may be the very advice that the reference gives.
            said = "\n".join([other.prose, *other.courtesies])
            return self._check(answer, Evidence([said]), self.reader.support, self.weights.agreement)
        item = answer.claims[0]
        if answers.is_yes_or_no(answer.bare) and other.yes is not None:
            verdict: Verdict = "supported" if answer.yes == other.yes else "contradicted"
            return [Claim(text=item.text, span=item.span, verdict=verdict, passages=[other.claims[0].span])]
        if other.bare and bare_label(other.bare) == bare_label(answer.bare):
            return [Claim(text=item.text, span=item.span, verdict="supported", passages=[other.bare])]
        reading = self.reader.match(answer.bare, other.bare or other.prose, self.asked)
        claim = _decide(item, reading, self.weights.match)
        return [claim.model_copy(update={"passages": [other.bare]}) if other.bare else claim]

    def _check(self, answer: Answer, evidence: Evidence, read: Read, model: Logistic) -> list[Claim]:
        if not evidence.sentences:
            return [Claim(text=item.text, span=item.span, verdict="unsupported") for item in answer.claims]
        return [self._verdict(item, evidence, read, model) for item in answer.claims]

    def _verdict(self, item: Statement, evidence: Evidence, read: Read, model: Logistic) -> Claim:
        if same := evidence.repeats(item.text):
            return Claim(text=item.text, span=item.span, verdict="supported", passages=[same.span])
        return _decide(item, read(item.text, evidence, self.asked), model)


def _decide(item: Statement, reading: Reading, model: Logistic) -> Claim:
    confidence = model(reading.features)
    contradicted = reading.features.get("both_contradicted", reading.features["contradicted"]) > _CONTRADICTED
    verdict: Verdict = "supported" if confidence > 0.5 else "contradicted" if contradicted else "unsupported"
    passages = [sentence.span for sentence in reading.sentences]
    return Claim(text=item.text, span=item.span, verdict=verdict, passages=passages, confidence=round(confidence, 3))
