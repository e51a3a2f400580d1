"""The judge of release 1, which is asked for whole metrics by name, and its place among today's."""

from typing import Protocol

from harness.judges import base
from harness.records import Claim, Record, Usage

RESPONSE_METRICS = frozenset({"faithfulness", "answer_relevancy", "answer_correctness", "answer_completeness"})
_KNOWN = RESPONSE_METRICS | {"context_precision", "context_recall", "abstention"}


class Question(Record):
    """The texts of one case and the judged metrics that are wanted for it."""

    user_input: str
    response: str = ""
    contexts: list[str] = []
    references: list[str] = []
    metrics: list[str]

    def wants(self, *metrics: str) -> bool:
        return any(metric in self.metrics for metric in metrics)

    @property
    def about_response(self) -> bool:
        return self.wants("abstention", *RESPONSE_METRICS)


class Finding(Record):
    """The verdicts behind one metric, or a `value` where the judge has a formula of its own."""

    claims: list[Claim] = []
    reference_claims: list[Claim] = []
    set_aside: list[str] = []
    useful: list[bool] = []
    similarity: float | None = None
    value: float | None = None
    error: str | None = None
    unreadable: str | None = None
    judge: str | None = None
    raw: list[str] = []


class Assessment(Record):
    """A judge's findings by metric. The metrics that use references have one finding for each reference."""

    declined: bool | None = None
    findings: dict[str, list[Finding]] = {}
    usage: Usage | None = None
    dropped_options: list[str] = []

    @property
    def has_error(self) -> bool:
        return any(finding.error for findings in self.findings.values() for finding in findings)


class Judge(Protocol):
    """Gives verdicts. It loads nothing until it is asked."""

    concurrency: int

    async def assess(self, question: Question) -> Assessment: ...


class Adapter:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.concurrency = judge.concurrency

    async def answer(self, judge_input: base.JudgeInput) -> base.Answers:
        names = [name for name in dict.fromkeys(request.metric for request in judge_input.requests) if name in _KNOWN]
        given = await self._assess(judge_input, names) if names else Assessment()
        findings = [
            [_finding(ask, _for_request(request, judge_input, given), given) for ask in request.asks]
            for request in judge_input.requests
        ]
        return base.Answers(
            findings=findings, declined=given.declined, usage=given.usage, dropped_options=given.dropped_options
        )

    async def _assess(self, judge_input: base.JudgeInput, names: list[str]) -> Assessment:
        """Faithfulness is asked for apart where it has more evidence than the retrieved contexts."""
        question = Question(
            user_input=judge_input.user_input,
            response=judge_input.response,
            contexts=list(judge_input.contexts),
            references=list(judge_input.references),
            metrics=names,
        )
        if not judge_input.other_evidence or "faithfulness" not in names:
            return await self.judge.assess(question)
        with_evidence = {"contexts": list(judge_input.evidence), "metrics": ["faithfulness"]}
        faithfulness = await self.judge.assess(question.model_copy(update=with_evidence))
        others = [name for name in names if name != "faithfulness"]
        if not others:
            return faithfulness
        rest = await self.judge.assess(question.model_copy(update={"metrics": others}))
        usage = _added(faithfulness.usage, rest.usage)
        return rest.model_copy(update={"findings": rest.findings | faithfulness.findings, "usage": usage})


def _added(first: Usage | None, second: Usage | None) -> Usage | None:
    if first is None or second is None:
        return first or second
    pairs = {name: (getattr(first, name), getattr(second, name)) for name in Usage.model_fields}
    return Usage(**{name: sum(pair) for name, pair in pairs.items() if None not in pair})


def _for_request(request: base.MetricAsks, judge_input: base.JudgeInput, given: Assessment) -> Finding:
    if request.metric not in _KNOWN:
        return Finding(error="This judge knows only the built-in metrics. Give it an `answer` method, or use another.")
    if not (findings := given.findings.get(request.metric)):
        return (
            Finding()
            if request.metric == "abstention"
            else Finding(error="The judge gave no verdicts for this metric.")
        )
    place = judge_input.references.index(request.reference) if request.reference in judge_input.references else 0
    return findings[min(place, len(findings) - 1)]


def _finding(ask: base.Ask, old: Finding, given: Assessment) -> base.Finding:
    of_reference = isinstance(ask, base.Verify) and ask.role == "reference" and old.value is None
    return base.Finding(
        claims=old.reference_claims if of_reference else old.claims,
        set_aside=old.set_aside,
        useful=old.useful,
        value=old.similarity if isinstance(ask, base.Similarity) else None,
        declined=given.declined,
        whole=old.value,
        error=old.error,
        unreadable=old.unreadable,
        judge=old.judge,
        raw=old.raw,
    )
