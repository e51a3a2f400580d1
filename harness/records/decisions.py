"""Comparisons, sweeps and the candidates of the review queue."""

from typing import Any, Literal

from pydantic import ConfigDict

from harness.records.base import Json, Record
from harness.records.conversations import Message
from harness.records.exchange import Calls, Usage
from harness.records.runs import Expense, Figure, SuiteSummary


class Difference(Record):
    """One metric in two runs, paired by golden. `p` is corrected for the number of comparisons."""

    baseline: float
    candidate: float
    delta: float
    low: float
    high: float
    goldens: int
    unchecked: int
    p_uncorrected: float
    p: float
    verdict: Literal["better", "worse", "unclear"]
    detectable: float | None = None
    moved: int | None = None  # the goldens whose value changed


class TagDifference(Difference):
    tag: str
    metric: str


class SuiteComparison(Record):
    metrics: dict[str, Difference]
    refused: dict[str, str]
    baseline: Expense
    candidate: Expense


class PairedGoldens(Record):
    compared: int
    changed: list[str]
    removed: list[str]
    added: list[str]


class PairVerdict(Record):
    """Which answer to one question is better. `by` says whether a rule, a person's vote or the judge decided."""

    id: str
    repeat: int
    winner: Literal["candidate", "baseline", "tie"]
    by: Literal["rule", "vote", "judge"]
    reason: str


class LengthEffect(Record):
    """Of the pairs that were read and not tied, how many the longer answer won."""

    decided: int
    longer_won: int
    win_rate_at_equal_length: float | None


class Preference(Record):
    """The candidate's wins, losses and ties, in goldens. A tie counts as half a win in `win_rate`."""

    wins: int
    losses: int
    ties: int
    win_rate: float
    low: float
    high: float
    p: float
    verdict: Literal["better", "worse", "unclear"]
    undecided: int
    errors: int
    first_error: str | None
    length: LengthEffect
    votes: dict[str, int]
    usage: Usage
    reasons: list[PairVerdict]


class Comparison(Record):
    baseline: str
    candidate: str
    suites: dict[str, SuiteComparison]
    fixed: list[str]
    broke: list[str]
    regressed_tags: list[TagDifference]
    goldens: PairedGoldens
    notes: list[str]
    comparisons_made: int
    unsure: list[str] = []
    flips_not_compared: dict[str, str] = {}
    differences: list[str] = []
    preference: Preference | None = None


class Comparisons(Record):
    """Several candidates against one baseline."""

    baseline: str
    comparisons: list[Comparison]


class SettingScore(Record):
    value: float
    low: float
    high: float
    context_tokens: float | None
    latency_s: float | None
    cost_per_case: float | None
    worst_case: float
    within_margin: bool
    goldens: int = 0
    declined: int = 0
    efficient: bool = False
    over_ceiling: bool = False


class Setting(Record):
    """One cell of a sweep. It has no `score` if none of its cases was scored."""

    name: str
    retriever: str
    top_k: int
    settings: Json
    score: SettingScore | None
    errors: int
    suites: dict[str, SuiteSummary]


class TestResult(Figure):
    name: str
    suites: dict[str, SuiteSummary]


class Sweep(Record):
    format: int
    name: str
    metric: str
    margin: float
    goldens: int
    recommended: str
    proven: bool
    best: str
    reason: str
    test: TestResult | None
    runs: list[Setting]
    dropped: list[Json] = []
    written: str | None = None


class Candidate(Record):
    """A question that waits for review. It may carry any field of a golden."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    id: str
    user_input: str
    count: int
    data: Any = None
    history: list[Message] = []
    suite: str | None = None
    reference: str | None = None
    expect: str = "answer"
    response: str | None = None
    retrieved_contexts: list[str] | None = None
    tool_calls: Calls | None = None
    why_bad: str | None = ""
    source: Any = None
    topic: str | None = None
    traces: list[str] = []
