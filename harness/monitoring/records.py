"""The monitor's result, as monitor.json has it."""

from typing import Any, Literal

from harness.records import Exchange, Json, Record


class PeriodFigure(Record):
    """One metric in one period, with its 95% interval."""

    mean: float
    low: float
    high: float
    traces: int
    sessions: int


class PeriodReport(Record):
    key: str
    traces: int
    sessions: int
    scored: int
    metrics: dict[str, PeriodFigure]


class ChangeReport(Record):
    """`against` are the periods that it was compared with, and `since` is the first in a row that were worse.

    `topics` has the ids of those that account for most of it. `lasts` marks a fall that is not shown to be mended.
    """

    metric: str
    period: str
    verdict: Literal["worse", "better", "mix"]
    before: float
    after: float
    p: float
    against: list[str]
    since: str
    topics: list[str]
    lasts: bool = False


class Conversation(Record):
    """One exchange of a topic, with personal data masked."""

    key: str
    source: str
    period: str
    failed: bool
    reasons: list[str]
    question: str | None
    data: Any
    history: list[Json]
    correction: str | None
    exchange: Exchange


class TopicPeriod(Record):
    """A topic's traces in one period, and the share of them that failed."""

    traces: int
    failed_share: float


class TopicReport(Record):
    """`name` is its most typical question. `worse_in` is the period in which it accounts for a fall that lasts.

    `causes` counts those of the failures that were read, and `confidence` is the share of them that have `cause`.
    `entries` are the catalog's entries that retrieval missed.
    """

    id: str
    name: str
    traces: int
    share: float
    failed_users: int
    failed_share: float
    periods: dict[str, TopicPeriod] = {}
    worse_in: str | None = None
    new_in: str | None
    goldens: int
    golden_ids: list[str]
    cause: str | None
    confidence: float | None = None
    causes: dict[str, int]
    advice: str | None
    entries: list[str]
    questions: list[str]
    conversations: list[Conversation]


class JudgeErrors(Record):
    count: int
    example: str | None


class MonitorReport(Record):
    """`tested` is the newest period that could be tested, and `not_tested` says why there is no all-clear.

    `page` is where the report's page was written. It is not stored.
    """

    format: int
    name: str
    suite: str
    created: str | None = None
    goldens_hash: str | None = None
    by: str
    traces: int
    undated: int
    unreadable: int
    unreadable_records: list[str]
    judge: Json | None
    newly_judged: int
    judge_errors: JudgeErrors
    is_worse: bool
    tested: str | None = None
    not_tested: list[str] = []
    periods: list[PeriodReport]
    changes: list[ChangeReport]
    topics: list[TopicReport]
    topics_from: int
    untested_share: float
    notes: list[str]
    page: str | None = None

    @property
    def exit_status(self) -> int:
        return 1 if self.is_worse else 3 if self.not_tested else 0
