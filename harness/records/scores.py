"""What phase 2 makes of a test case."""

from typing import Any, Literal, Self

from pydantic import Field

from harness.records.base import Json, Record

ANSWERING = "answering"  # the check that every golden with an answer has: the response must not decline
Verdict = Literal["supported", "unsupported", "contradicted"]
Cause = Literal[
    "not_in_catalog",
    "not_retrieved",
    "ignored",
    "invented",
    "contradicted",
    "wrong_abstention",
    "missed_abstention",
    "suspect_golden",
    "wrong_format",
    "wrong_tool",
    "wrong_answer",
    "failed_check",
    "error",
]


class Place(Record):
    """Where a deciding passage stands: in which of the texts that were checked against, counted from 0."""

    context: int
    start: int
    end: int


class Claim(Record):
    """One statement, its verdict and the passages that decided it.

    `span` is the statement as it was written, from `start` to `end` of the response or the reference.
    """

    text: str
    verdict: Verdict
    span: str | None = None
    passages: list[str] = Field(default_factory=list)
    confidence: float | None = None
    start: int | None = None
    end: int | None = None
    places: list[Place] = Field(default_factory=list)
    note: str | None = None

    @property
    def supported(self) -> bool:
        return self.verdict == "supported"


class Score(Record):
    """One metric on one case. Only a `scored` one has a value.

    One that is `not_applicable` either doesn't apply to its golden, or is `unchecked`: it could not be scored.
    `p_pass` is the probability that a person would pass it, from a judge that was calibrated.
    `reader` names the local judge's reader that decided it.
    """

    status: Literal["scored", "not_applicable", "error"]
    value: float | None = None
    passed: bool | None = None
    reason: str = ""
    judge: str | None = None
    reader: str | None = None
    threshold: float | None = None
    p_pass: float | None = None
    unchecked: bool = False
    claims: list[Claim] = Field(default_factory=list)
    reference_claims: list[Claim] = Field(default_factory=list)
    details: Json = Field(default_factory=dict)

    @classmethod
    def of(cls, value: float, reason: str = "", **evidence: Any) -> Self:
        return cls(status="scored", value=value, reason=reason, **evidence)

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        return cls(status="not_applicable", reason=reason)

    @classmethod
    def silent(cls, reason: str) -> Self:
        """The score of a response that says too little to be scored, which must not make a run look better."""
        return cls(status="not_applicable", reason=reason, details={"silent": True})

    @classmethod
    def not_checked(cls, reason: str, lacks: str | None = None) -> Self:
        """`lacks` names the field of the case that the metric needs, if that is the cause."""
        return cls(status="not_applicable", reason=reason, unchecked=True, details={"lacks": lacks} if lacks else {})

    @classmethod
    def error(cls, reason: str, **evidence: Any) -> Self:
        return cls(status="error", reason=reason, **evidence)

    @property
    def is_unsure(self) -> bool:
        """Whether a person would decide otherwise more than one time in five."""
        if self.p_pass is None or self.passed is None:
            return False
        return (self.p_pass if self.passed else 1 - self.p_pass) < 0.8

    def to_json(self) -> Json:
        required = {"status": self.status, "value": self.value, "passed": self.passed, "reason": self.reason}
        return required | self.model_dump(mode="json", exclude_defaults=True)


class CaseScores(Record):
    """Every score of one case: a line of scores.jsonl.

    `unchecked` names the metrics that would decide the case and could not be scored. `waived` names those that it
    was decided without, because no case of its suite has what they need. `label` is a person's verdict on
    this same answer, and `overruled` names the checks that their pass sets aside. `unsure` is stored for other readers
    of the file, from `is_unsure`. `other_language` flags an answer that is not in its question's.
    `contexts_relevant` is asked only of a decline that has no reference to be judged by.
    """

    id: str
    repeat: int = 0
    passed: bool | None = None
    cause: Cause | None = None
    reason: str = ""
    scores: dict[str, Score] = Field(default_factory=dict)
    declined: bool | None = None
    unchecked: list[str] = Field(default_factory=list)
    waived: list[str] = Field(default_factory=list)
    case_hash: str = ""
    label: bool | None = None
    overruled: list[str] = Field(default_factory=list)
    unsure: bool | None = None
    other_language: str | None = None
    contexts_relevant: bool | None = None

    @property
    def key(self) -> tuple[str, int]:
        return self.id, self.repeat

    @property
    def has_error(self) -> bool:
        return self.cause == "error" or any(score.status == "error" for score in self.scores.values())

    @property
    def outcome(self) -> Literal["passed", "failed", "error", "unchecked", "undecided"]:
        if self.has_error:
            return "error"
        if self.passed is None:
            return "unchecked" if self.unchecked else "undecided"
        return "passed" if self.passed else "failed"

    @property
    def is_unsure(self) -> bool:
        """Whether the outcome rests on a score that the judge is unsure of."""
        if self.label == self.passed or self.outcome not in ("passed", "failed"):
            return False
        if self.passed:
            return any(score.is_unsure for score in self.scores.values())
        failing = [s for name, s in self.scores.items() if s.passed is False and name not in self.overruled]
        return bool(failing) and all(score.is_unsure for score in failing)

    def is_unchecked(self, metric: str) -> bool:
        if metric == "pass_rate":
            return self.passed is None and bool(self.unchecked)
        return metric in self.scores and self.scores[metric].unchecked

    def value(self, metric: str) -> float | None:
        """A metric's value, with `pass_rate` as 1 or 0; None where it was not scored."""
        if metric == "pass_rate":
            return None if self.passed is None else float(self.passed)
        score = self.scores.get(metric)
        return score.value if score else None

    def to_json(self) -> Json:
        scores = {name: score.to_json() for name, score in self.scores.items()}
        empty = {name for name in ("unchecked", "waived", "overruled") if not getattr(self, name)}
        empty |= {
            name for name in ("label", "unsure", "other_language", "contexts_relevant") if getattr(self, name) is None
        }
        return self.model_dump(mode="json", exclude={"scores", *empty}) | {"scores": scores}
