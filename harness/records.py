"""The records that move through the harness: Golden, TestCase, Score."""

import hashlib
import json
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

Json = dict[str, Any]
Split = Literal["dev", "test", "holdout"]
Verdict = Literal["supported", "unsupported", "contradicted"]
Cause = Literal[
    "not_in_catalog",
    "not_retrieved",
    "ignored",
    "invented",
    "wrong_abstention",
    "missed_abstention",
    "suspect_golden",
    "wrong_format",
    "wrong_answer",
    "error",
]

EVIDENCE_FIELDS = ("reference_contexts", "reference_context_ids")
EXPECTATION_FIELDS = (
    "reference",
    "also_correct",
    *EVIDENCE_FIELDS,
    "expected_facts",
    "min_score",
    "must_include",
    "must_not_include",
    "preferably_includes",
    "expect",
    "expected",
)


def digest(*parts: Any, length: int = 16) -> str:
    """A stable hash of JSON-like values."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


class Record(BaseModel):
    """A frozen record that is stored as JSON."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def to_json(self) -> Json:
        """The fields that were given, without the defaults of the others."""
        return self.model_dump(mode="json", exclude_unset=True)


class Golden(Record):
    """A question with a known right answer. Unknown fields are carried along."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    id: str = Field(description="Unique name. Derived from the question when left out.")
    user_input: str = Field(description="The question or message.")
    reference: str | None = Field(default=None, description="The expected answer or label.")
    also_correct: list[str] = Field(
        default_factory=list, description="Other acceptable answers; the best match counts."
    )
    reference_contexts: list[str] = Field(default_factory=list, description="Evidence, as quotations from the catalog.")
    reference_context_ids: list[str] = Field(default_factory=list, description="Evidence, as catalog entry ids.")
    whole_quotes: bool = Field(
        default=False, description="The quotations are whole sentences, so words added to one make it stale."
    )
    expected_facts: list[str] = Field(default_factory=list, description="Phrases to mention.")
    min_score: float | None = Field(default=None, ge=0, le=1, description="The share of the facts that passes.")
    must_include: list[str] = Field(default_factory=list, description="Phrases that the response must hold.")
    must_not_include: list[str] = Field(default_factory=list, description="Phrases that the response must not hold.")
    preferably_includes: list[str] = Field(
        default_factory=list, description="Phrases that are reported and never fail a case."
    )
    expect: Literal["answer", "abstain", "refuse"] = Field(default="answer", description="The right behaviour.")
    data: Any = Field(default=None, description="A structured input.")
    expected: Json | None = Field(default=None, description="The result that the suite's oracle gives for `data`.")
    suite: str | None = Field(default=None, description="A suite of the config; its first by default.")
    tags: list[str] = Field(default_factory=list, description="Labels to select and summarise by.")
    split: Split = Field(default="dev", description="Holdout goldens run only when asked for.")
    metric_focus: str | None = Field(default=None, description="The metric that it was written for; a label only.")
    reason: str | None = Field(default=None, description="Why this golden exists.")
    added_by: str | None = Field(default=None, description="Who added it.")
    added_at: str | None = Field(default=None, description="When it was added.")
    source: Any = Field(default=None, description="Where it came from.")

    @property
    def references(self) -> list[str]:
        """Every acceptable answer, the reference first."""
        return [text for text in (self.reference, *self.also_correct) if text and text.strip()]

    @property
    def has_evidence(self) -> bool:
        return bool(self.reference_contexts or self.reference_context_ids)

    def input_hash(self) -> str:
        """Identifies what the application is given."""
        return digest(self.user_input, self.data)

    def content_hash(self) -> str:
        """Identifies what is asked and expected. Tags, splits and notes don't count."""
        return digest(self.user_input, self.data, [getattr(self, name) for name in EXPECTATION_FIELDS])


class Usage(Record):
    """Tokens, and their cost where the config has a price. A figure that the server left out is null."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


class TestCase(Golden):
    """A golden with what the application did."""

    __test__: ClassVar[bool] = False  # keeps pytest from collecting it

    repeat: int = Field(default=0, ge=0)
    response: str | None = None
    retrieved_contexts: list[str] | None = None
    retrieved_context_ids: list[str] | None = None
    latency_s: float | None = None
    usage: Usage | None = None
    error: str | None = None
    prompt: str | None = None
    cached: bool = False
    truncated: bool = False
    context_tokens: int | None = None
    evidence_rank: int | None = None
    evidence_in_catalog: bool | None = None
    phrases_not_in_catalog: list[str] | None = None
    server_refusal: str | None = None
    dropped_options: list[str] | None = None

    @property
    def key(self) -> tuple[str, int]:
        return self.id, self.repeat

    def with_golden(self, golden: Golden) -> Self:
        """This result under the expectations of `golden`, which asks the same question."""
        kept = set(RESULT_FIELDS)
        if any(getattr(self, name) != getattr(golden, name) for name in ("reference", *EVIDENCE_FIELDS)):
            kept -= {"evidence_rank", "evidence_in_catalog"}
        result = {name: value for name, value in self.to_json().items() if name in kept}
        return self.model_validate(golden_fields(golden) | {"suite": self.suite} | result)


RESULT_FIELDS = tuple(name for name in TestCase.model_fields if name not in Golden.model_fields)


def golden_fields(golden: Golden) -> Json:
    """A golden's fields without any result that an imported file carried along."""
    return {name: value for name, value in golden.to_json().items() if name not in RESULT_FIELDS}


class Claim(Record):
    """One statement, its verdict and the passage that decided it."""

    text: str
    verdict: Verdict
    span: str | None = None
    passages: list[str] = Field(default_factory=list)
    confidence: float | None = None

    @property
    def supported(self) -> bool:
        return self.verdict == "supported"


class Score(Record):
    """One metric on one case. Only a `scored` one has a value.

    One that is `not_applicable` either doesn't apply to its golden, or is `unchecked`: it could not be scored.
    """

    status: Literal["scored", "not_applicable", "error"]
    value: float | None = None
    passed: bool | None = None
    reason: str = ""
    judge: str | None = None
    threshold: float | None = None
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
    def not_checked(cls, reason: str, lacks: str | None = None) -> Self:
        """`lacks` names the field of the case that the metric needs, if that is the cause."""
        return cls(status="not_applicable", reason=reason, unchecked=True, details={"lacks": lacks} if lacks else {})

    @classmethod
    def error(cls, reason: str, **evidence: Any) -> Self:
        return cls(status="error", reason=reason, **evidence)

    def to_json(self) -> Json:
        required = {"status": self.status, "value": self.value, "passed": self.passed, "reason": self.reason}
        return required | self.model_dump(mode="json", exclude_defaults=True)


class CaseScores(Record):
    """Every score of one case: a line of scores.jsonl.

    `unchecked` names the metrics that would decide the case and could not be scored. `waived` names those that it
    was decided without, because no case of its suite has what they need.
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
        empty = {name for name in ("unchecked", "waived") if not getattr(self, name)}
        return self.model_dump(mode="json", exclude={"scores", *empty}) | {"scores": scores}
