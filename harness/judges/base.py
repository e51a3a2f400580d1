"""What a judge can be asked, and what it gives back. Each ask is about one case, and is read with its question."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from harness.records import Claim, Message, Record, Usage
from harness.text.language import ENGLISH, Language

NO_CHAT = "This takes a chat judge. Add --judge llm or --judge cascade, with --judge-model."
# What rests on a metric's findings: an outcome, the cause of a failure, or only a value.
Stake = Literal["outcome", "cause", "value"]


@dataclass(frozen=True)
class Verify:
    """Split a text into claims, and give each a verdict against some passages: `Finding.claims`.

    A response's courtesies and declines are no claims, while all of a reference is. With `against="answer"`, the
    passage is another answer to the same question. With no passages, it only splits, and nothing is supported.
    """

    text: str
    passages: Sequence[str]
    role: Literal["response", "reference"] = "response"
    against: Literal["evidence", "answer"] = "evidence"

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "passages", (self.passages,) if isinstance(self.passages, str) else tuple(self.passages)
        )


@dataclass(frozen=True)
class Relevance:
    """How directly does a text address the question, true or not? `Finding.value`, from 0 to 1."""

    text: str


@dataclass(frozen=True)
class Usefulness:
    """Which passages help to reach a reference? `Finding.useful`, one for each."""

    reference: str
    passages: Sequence[str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "passages", tuple(self.passages))


@dataclass(frozen=True)
class Similarity:
    """How alike are two texts in meaning? `Finding.value`, a cosine."""

    first: str
    second: str


@dataclass(frozen=True)
class Declines:
    """Does a response decline to answer? `Finding.declined`."""

    text: str


@dataclass(frozen=True)
class RelevantPassages:
    """Which passages bear on the question? `Finding.useful`, one for each."""

    passages: Sequence[str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "passages", tuple(self.passages))


@dataclass(frozen=True)
class Cited:
    """`Verify`, and for each (start, end, passage): does that passage alone support what the text claims there?

    `Finding.useful` has one for each. Most follow from the claims' deciding passages, and cost nothing more.
    """

    text: str
    passages: tuple[str, ...]
    pairs: tuple[tuple[int, int, int], ...]


@dataclass(frozen=True)
class Holds:
    """Does a criterion hold of the case's response? `Finding.value`, with `reason`. It takes a chat judge.

    With `levels`, from worst to best, the value is the response's place on that scale.
    """

    criterion: str
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Measure:
    """A library's own metric, run through the chat judge's client: `Finding.value`.

    `make` builds it from the library's view of our client, and `identity` stands for it in the cache.
    """

    library: Literal["ragas", "deepeval"]
    identity: str
    case: str  # its fields, as JSON
    make: Callable[..., Any] = field(compare=False, repr=False)


Ask = Verify | Relevance | Usefulness | Similarity | Declines | RelevantPassages | Cited | Holds | Measure


class Finding(Record):
    """The answer to one ask. `whole` is the value of the whole metric, from a judge with a formula of its own.

    `accepted` is the judge's verdict on the text as a whole, which decides a metric that is at its default threshold.
    `probability`, if the judge is calibrated, is that a person would accept the text, or see a decline.
    `usefulness` has the probabilities behind `useful`, and `reader` names the local judge's reader that decided.
    """

    claims: list[Claim] = []
    set_aside: list[str] = []
    useful: list[bool] = []
    usefulness: list[float] = []
    value: float | None = None
    declined: bool | None = None
    reason: str = ""
    whole: float | None = None
    accepted: bool | None = None
    probability: float | None = None
    error: str | None = None
    unreadable: str | None = None
    judge: str | None = None
    reader: str | None = None
    raw: list[str] = []


@dataclass(frozen=True)
class MetricAsks:
    """What one metric asks, for one of the references if it uses those."""

    metric: str
    reference: str | None
    about_response: bool
    asks: tuple[Ask, ...]
    stake: Stake = "outcome"


@dataclass(frozen=True)
class JudgeInput:
    """The texts of one case with all that its metrics ask, so that a judge can serve many asks in one call."""

    user_input: str
    response: str
    contexts: tuple[str, ...]
    references: tuple[str, ...]
    requests: tuple[MetricAsks, ...]
    history: tuple[Message, ...] = ()
    language: Language = ENGLISH  # English only if all of the case is
    other_evidence: tuple[str, ...] = ()  # tools' results, and what earlier turns showed

    @property
    def evidence(self) -> tuple[str, ...]:
        return self.contexts + self.other_evidence

    @cached_property
    def asks(self) -> list[Ask]:
        return list(dict.fromkeys(ask for request in self.requests for ask in request.asks))

    @property
    def about_response(self) -> bool:
        return any(request.about_response for request in self.requests)

    def findings(self, found: Mapping[Ask, Finding]) -> list[list[Finding]]:
        """Findings in the order of the requests and of their asks."""
        return [[found[ask] for ask in request.asks] for request in self.requests]


class Answers(Record):
    """A judge's findings for one case, and whether its response declines."""

    findings: list[list[Finding]] = []
    declined: bool | None = None
    usage: Usage | None = None
    dropped_options: list[str] = []

    @property
    def has_error(self) -> bool:
        return any(finding.error for findings in self.findings for finding in findings)


@dataclass(frozen=True)
class Spending:
    """What one case would cost a chat judge."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(
            *(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )


class Judge(Protocol):
    """Answers what the metrics ask about a case. It loads nothing until it is asked."""

    concurrency: int

    async def answer(self, judge_input: JudgeInput) -> Answers: ...
