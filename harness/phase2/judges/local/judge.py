"""The local judge's verdicts for one case."""

from collections.abc import Callable
from functools import cached_property

from harness.errors import CaseError
from harness.models import hub
from harness.phase2.judges.base import Assessment, Finding, Question
from harness.phase2.judges.local import answers, claims
from harness.phase2.judges.local.claims import Answer
from harness.phase2.judges.local.evidence import Evidence
from harness.phase2.judges.local.features import Reader, Reading
from harness.phase2.judges.local.weights import Logistic, Weights
from harness.phase2.judges.statements import Statement
from harness.records import Claim, Verdict
from harness.runtime.loop import in_thread
from harness.storage.cache import Cache
from harness.text.language import is_foreign
from harness.text.phrases import bare_label
from harness.text.words import terms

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

    async def assess(self, question: Question) -> Assessment:
        return await in_thread(Hearing(question, self.reader, self.weights).assessment)


class Hearing:
    """The work on one case. Each text is split once, whichever metrics need it."""

    def __init__(self, question: Question, reader: Reader, weights: Weights) -> None:
        self.question = question
        self.asked = question.user_input
        self.reader = reader
        self.weights = weights

    @cached_property
    def response(self) -> Answer:
        # A short response that is the reference itself is an answer, even if that is `Unknown` or `Thank You`.
        said = bare_label(self.question.response)
        if len(said.split()) <= 4 and said in map(bare_label, self.question.references):
            return claims.of_reference(self.question.response, self.asked)
        return claims.of_response(self.question.response, self.asked, self.reader, self.weights.role)

    @cached_property
    def references(self) -> list[Answer]:
        return [claims.of_reference(text, self.asked) for text in self.question.references]

    @cached_property
    def contexts(self) -> Evidence:
        return Evidence(self.question.contexts)

    @cached_property
    def foreign(self) -> set[str]:
        question = self.question
        parts = {
            "question": [question.user_input],
            "response": [question.response],
            "reference": question.references,
            "context": [text for text in question.contexts if text.strip()],
        }
        return {part for part, texts in parts.items() if 2 * sum(map(is_foreign, texts)) > len(texts)}

    def assessment(self) -> Assessment:
        methods: dict[str, tuple[Callable[[], list[Finding]], tuple[str, ...]]] = {
            "faithfulness": (self.faithfulness, ("response", "context")),
            "answer_relevancy": (self.relevancy, ("response", "question")),
            "answer_correctness": (self.correctness, ("response", "reference")),
            "answer_completeness": (self.completeness, ("response", "reference")),
            "context_recall": (self.recall, ("reference", "context")),
            "context_precision": (self.precision, ("reference", "context", "question")),
            "abstention": (lambda: [Finding()], ("response",)),
        }
        judged = self.question.about_response and "response" not in self.foreign
        declined = self.response.declined if judged else None
        findings = {}
        for metric in self.question.metrics:
            method, parts = methods[metric]
            unreadable = [part for part in parts if part in self.foreign]
            try:
                findings[metric] = (
                    [Finding(unreadable=UNREADABLE.format(part=unreadable[0]))] if unreadable else method()
                )
            except CaseError as error:
                findings[metric] = [Finding(error=str(error))]
        return Assessment(declined=declined, findings=findings)

    def faithfulness(self) -> list[Finding]:
        return [Finding(claims=self._grounded(self.response), set_aside=list(self.response.set_aside))]

    def recall(self) -> list[Finding]:
        return [Finding(reference_claims=recalled) for recalled in self._recalled]

    def precision(self) -> list[Finding]:
        contexts = [Evidence([text]) for text in self.question.contexts]
        findings = []
        for index, answer in enumerate(self.references):
            useful = [self._helps(answer, item) for item in contexts]
            if not any(useful):  # then ask the dearer question: does one of them bear out a claim of the reference?
                spans = {claim.passages[0] for claim in self._recalled[index] if claim.supported}
                useful = [any(sentence.span in spans for sentence in item.sentences) for item in contexts]
            findings.append(Finding(useful=useful))
        return findings

    def completeness(self) -> list[Finding]:
        return [Finding(reference_claims=stated) for stated in self._stated]

    def correctness(self) -> list[Finding]:
        findings = []
        for text, reference, stated in zip(self.question.references, self.references, self._stated, strict=True):
            if self.response.bare and reference.bare:
                own = [stated[0].model_copy(update={"text": self.response.claims[0].text, "passages": [text]})]
            else:
                own = self._compare(self.response, reference)
            # The sentence that gives a bare reference is right, whatever else it holds.
            if reference.bare and stated[0].supported:
                gives = [claim for claim in own if claim.span in stated[0].passages]
                given = max(gives, key=lambda claim: len(set(terms(claim.text)) & set(terms(text))), default=None)
                own = [claim.model_copy(update={"verdict": "supported"}) if claim is given else claim for claim in own]
            similarity = self.reader.similarity(self.question.response, text)
            findings.append(Finding(claims=own, reference_claims=stated, similarity=similarity))
        return findings

    def relevancy(self) -> list[Finding]:
        if not self.response.claims:
            return [Finding(value=0.0)]
        bare = self.response.bare
        text = bare if bare and not answers.fits(self.asked, bare) else self.response.prose
        return [Finding(value=round(self.weights.relevancy(self.reader.relevancy(text, self.asked)), 4))]

    @cached_property
    def _recalled(self) -> list[list[Claim]]:
        return [self._grounded(reference) for reference in self.references]

    @cached_property
    def _stated(self) -> list[list[Claim]]:
        return [self._compare(reference, self.response) for reference in self.references]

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

    def _grounded(self, answer: Answer) -> list[Claim]:
        return self._check(answer, self.contexts, self.reader.grounding, self.weights.support)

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
