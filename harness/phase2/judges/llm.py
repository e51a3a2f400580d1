"""Our own chat-model judge: three calls a case, whatever top_k is, and one cached split of each reference."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cache, cached_property

from harness.errors import CaseError
from harness.phase2.judges import statements
from harness.phase2.judges.base import Assessment, Finding, Question
from harness.phase2.judges.client import Client, Ledger
from harness.phase2.judges.llm_calls import CLAIM_VERDICTS, Calls, Checked
from harness.phase2.judges.statements import Statement
from harness.records import Claim
from harness.runtime.runner import together
from harness.text.nearest import SentenceIndex

Findings = dict[str, list[Finding]]


class LlmJudge:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.concurrency = client.concurrency

    async def assess(self, question: Question) -> Assessment:
        return await _Hearing(self.client, question).assessment()


def _claims(items: Sequence[Statement], verdicts: Sequence[str], passages: Sequence[str | None]) -> list[Claim]:
    """The statements that are claims, each with the sentence of its deciding context that it is most like."""
    claims = []
    indexed = cache(SentenceIndex)
    for item, verdict, passage in zip(items, verdicts, passages, strict=True):
        if verdict in CLAIM_VERDICTS:
            nearest = indexed(passage or "").nearest(item.text)
            claims.append(Claim(text=item.text, span=item.span, verdict=verdict, passages=nearest))
    return claims


class _Hearing:
    def __init__(self, client: Client, question: Question) -> None:
        self.client = client
        self.question = question
        self.ledger = Ledger()
        self.declined: dict[str, bool] = {}

    @cached_property
    def statements(self) -> list[Statement]:
        response = self.question.response
        return statements.split(response) or [Statement(response, response)]

    async def assessment(self) -> Assessment:
        groups = await together(
            [
                self._group(self._grounding, "faithfulness", "answer_relevancy", "abstention"),
                self._group(self._coverage, "context_recall", "context_precision"),
                self._group(self._agreement, "answer_correctness", "answer_completeness"),
            ]
        )
        findings = {name: found for group in groups for name, found in group.items() if self.question.wants(name)}
        declined = self.declined.get("grounding", self.declined.get("agreement"))
        usage, dropped = self.ledger.total(self.client.price), sorted(self.ledger.dropped)
        return Assessment(declined=declined, findings=findings, usage=usage, dropped_options=dropped)

    async def _group(self, work: Callable[[Calls], Awaitable[Findings]], *metrics: str) -> Findings:
        """The metrics that one call serves. If it fails, they alone are errors."""
        if not self.question.wants(*metrics):
            return {}
        calls = Calls(self.client, self.question.user_input, self.ledger)
        try:
            findings = await work(calls)
        except CaseError as error:
            findings = {name: [Finding(error=str(error))] for name in metrics}
        return {
            name: [item.model_copy(update={"raw": calls.raw}) for item in found] for name, found in findings.items()
        }

    def _own_claims(self, checked: Checked, call: str) -> list[Claim]:
        claims = _claims(self.statements, checked.verdicts, checked.passages)
        self.declined[call] = not claims
        return claims

    async def _references(self, calls: Calls) -> tuple[list[list[str]], list[str]]:
        """The claims of each reference, and all of them in one list for a single call."""
        each = [await calls.split(reference) for reference in self.question.references]
        return each, list(dict.fromkeys(claim for claims in each for claim in claims))

    async def _grounding(self, calls: Calls) -> Findings:
        contexts = [text for text in self.question.contexts if text.strip()]
        checked = await calls.grounding([item.text for item in self.statements], contexts)
        claims = self._own_claims(checked, "grounding")
        if not contexts:
            claims = [claim.model_copy(update={"verdict": "unsupported"}) for claim in claims]
        relevancy = Finding(value=checked.relevancy / 4)
        return {"faithfulness": [Finding(claims=claims)], "answer_relevancy": [relevancy], "abstention": [Finding()]}

    async def _coverage(self, calls: Calls) -> Findings:
        each, texts = await self._references(calls)
        checked = await calls.coverage(texts, [text for text in self.question.contexts if text.strip()])
        flags = iter(checked.useful)
        useful = [bool(text.strip()) and next(flags) for text in self.question.contexts]
        claims = _claims([Statement(text, text) for text in texts], checked.verdicts, checked.passages)
        recall = [Finding(reference_claims=[claim for claim in claims if claim.text in own]) for own in each]
        return {"context_recall": recall, "context_precision": [Finding(useful=useful)]}

    async def _agreement(self, calls: Calls) -> Findings:
        each, texts = await self._references(calls)
        checked = await calls.agreement([item.text for item in self.statements], texts)
        own = self._own_claims(checked, "agreement")
        response = self.question.response
        claims = _claims([Statement(text, text) for text in texts], checked.reference_verdicts, [response] * len(texts))
        stated = [[claim for claim in claims if claim.text in listed] for listed in each]
        findings: Findings = {"answer_completeness": [Finding(reference_claims=listed) for listed in stated]}
        if self.question.wants("answer_correctness"):
            try:
                vectors = await self.client.embed([response, *self.question.references])
                findings["answer_correctness"] = [
                    Finding(claims=own, reference_claims=listed, similarity=float(vectors[0] @ vector))
                    for listed, vector in zip(stated, vectors[1:], strict=True)
                ]
            except CaseError as error:
                findings["answer_correctness"] = [Finding(error=str(error))]
        return findings
