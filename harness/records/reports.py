"""What `calibrate`, `goldens check` and `goldens mine` return."""

from harness.records.base import Json, Record


class Estimate(Record):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class Agreement(Record):
    """How well a judge's passes and fails at one threshold agree with people's labels."""

    threshold: float | None
    balanced_accuracy: Estimate
    kappa: Estimate
    accuracy: Estimate


class Disagreement(Record):
    id: str
    label: int
    value: float
    response: str | None
    reason: str | None


class Fit(Record):
    """The cross-validated balanced accuracy before and after a fit, and whether the fit was written to `file`."""

    kept: bool
    before: float
    after: float
    leniency: dict[str, float]
    file: str


class PeoplesAgreement(Record):
    """How far people agree with each other, on the answers that two of them have labelled."""

    answers: int
    agreed: int
    accuracy: float
    kappa: float | None
    disputed: int


class Calibration(Agreement):
    """A judge measured against labels. Its own agreement is at the suggested threshold, and `current` at today's."""

    metric: str
    judge: Json
    scored: int
    labelled: int
    errors: int
    auroc: Estimate
    auroc_of_p_pass: Estimate | None
    better_than_chance: bool
    current: Agreement | None
    disagreements: list[Disagreement]
    people: PeoplesAgreement | None = None
    fit: Fit | None = None


class GoldenProblem(Record):
    id: str
    kind: str
    message: str
    user_input: str | None


class GoldenSetCheck(Record):
    """The problems of a golden set, the evidence that was pinned or is in doubt, and each suite's coverage."""

    problems: list[GoldenProblem]
    goldens: int
    hash: str
    pinned: list[str]
    pins: list[Json]
    doubtful: list[Json]
    coverage: dict[str, Json]


class UnclearFeedback(Record):
    count: int
    example: str | None


class MinedTraces(Record):
    """How many traces were read and picked, and what became of those that were picked."""

    traces: int
    picked: int
    added: int
    merged: int
    seen_before: int
    already_golden: int
    rejected: int
    errors: int
    goldens_hit: dict[str, int]
    waiting: int
    unclear_feedback: UnclearFeedback
    unreadable: int
    unreadable_records: list[str]
