"""What a judge is asked, and what it gives back."""

from typing import Protocol

from harness.records import Claim, Record, Usage

RESPONSE_METRICS = frozenset({"faithfulness", "answer_relevancy", "answer_correctness", "answer_completeness"})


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
