"""A run's run.json and summary.json."""

from typing import Literal

from harness.records.base import KEEPS_UNKNOWN_FIELDS, Json, Record
from harness.records.exchange import Usage


class GoldenVersion(Record):
    file: str
    hash: str
    release: int | None
    count: int


class Traits(Record):
    """What analysis must know of a metric. A run stores them for each that is not built in."""

    threshold: float | None = None
    higher_is_better: bool = True
    silent_if_declined: bool = True
    about: str = ""


class Manifest(Record):
    """All that a run was made with. `settings` is the part that a run must share to be resumed."""

    model_config = KEEPS_UNKNOWN_FIELDS

    format: int
    name: str
    created: str
    complete: bool
    retrieval_only: bool
    goldens: GoldenVersion
    catalogs: dict[str, str]
    models: dict[str, str | None]
    settings: Json
    config_file: str | None
    config: Json
    packages: dict[str, str]
    git_commit: str | None
    device: str | None = None  # that of its local models
    gate_changes: Json = {}
    dropped_options: dict[str, list[str]] = {}
    case_count: int | None = None
    planned_cases: int | None = None
    to_be_scored: bool = False  # its command goes on to phase 2


class ScoredManifest(Manifest):
    source: str
    judge: Json
    unanswered: int
    own_metrics: dict[str, Traits] = {}


class Figure(Record):
    """A mean over goldens with its 95% interval, and the counts of cases behind it."""

    mean: float | None
    low: float | None
    high: float | None
    scored: int
    errors: int
    total: int
    unchecked: int = 0


class CorrectedRate(Record):
    mean: float
    low: float
    high: float
    labelled: int


class Expense(Record):
    latency_s: float | None
    latency_p95_s: float | None
    context_tokens: float | None
    usage: Usage
    cost_per_case: float | None


class Counts(Record):
    tp: int
    fp: int
    fn: int
    precision: float | None
    recall: float | None


class Commonest(Record):
    """What always giving the commonest answer would score."""

    answer: str
    metrics: dict[str, float]


class Survival(Record):
    """How many goldens pass and have a variant of one kind, and the ids of those whose variant does not pass."""

    passing: int
    lost: list[str]


class SuiteSummary(Expense):
    kind: Literal["rag", "label", "structured"]
    goldens: int
    cases: int
    metrics: dict[str, Figure]
    causes: dict[str, int]
    next_steps: list[str]
    waived: list[str] = []
    unsure: int = 0
    labelled: int = 0
    other_language: int = 0
    corrected_pass_rate: CorrectedRate | None = None
    commonest: Commonest | None = None
    variants: dict[str, Survival] = {}
    confusion: dict[str, dict[str, int]] = {}
    per_label: dict[str, Counts] = {}
    per_rule: dict[str, Counts] = {}
    pooled_rules: Counts | None = None


class GroupSummary(Record):
    metrics: dict[str, Figure]
    corrected_pass_rate: CorrectedRate | None = None


class Cascade(Record):
    """How many of the cases that needed a judge were sent on to the chat model."""

    cases: int
    sent: int
    calls: int
    calls_saved: int


class Step(Record):
    """Something to do next, with the failed goldens that it bears on."""

    text: str
    goldens: list[str]
    command: str


class Summary(ScoredManifest):
    suites: dict[str, SuiteSummary]
    tags: dict[str, GroupSummary]
    overall: GroupSummary
    judge_usage: Usage
    cascade: Cascade | None = None
    advice: list[Step] = []
