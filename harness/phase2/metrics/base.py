"""What a metric is: a pure function from a case and a judge's verdicts to a score."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.config import Suite
from harness.phase2.judges.base import Assessment, Finding
from harness.records import Score, TestCase

_UNHEARD = Assessment()
NO_CONTEXTS = Score.not_checked("The case has no retrieved_contexts.", "retrieved_contexts")


@dataclass(frozen=True)
class Subject:
    """A case, its suite and, once the judge has been heard, its verdicts."""

    case: TestCase
    suite: Suite
    assessment: Assessment = _UNHEARD

    @property
    def declined(self) -> bool | None:
        """Whether the response is empty, withheld by the server or an abstention. None if nobody has read it."""
        response = self.case.response
        if response is None:
            return None
        return True if self.case.server_refusal or not response.strip() else self.assessment.declined


Settle = Callable[[Subject], Score | None]
Formula = Callable[[Finding], Score]


@dataclass(frozen=True)
class Metric:
    """`settle` scores what it can without verdicts. If it gives None, the judge is asked and `formula` applied."""

    name: str
    kinds: tuple[str, ...]
    settle: Settle
    formula: Formula | None = None
    needs_response: bool = True

    def score(self, subject: Subject) -> Score:
        if (settled := self.settle(subject)) is not None:
            return settled
        findings = subject.assessment.findings.get(self.name)
        if not findings or not self.formula:
            return Score.error("The judge gave no verdicts for this metric.")
        scores = [_apply(self.formula, finding) for finding in findings]
        best = max(scores, key=lambda score: -1 if score.value is None else score.value)
        # If one of several references failed, the best match is unknown, unless another is already perfect.
        return best if best.value == 1 else next((s for s in scores if s.status == "error" or s.unchecked), best)


def _apply(formula: Formula, finding: Finding) -> Score:
    if finding.error:
        score = Score.error(finding.error)
    elif finding.unreadable:
        score = Score.not_checked(finding.unreadable).model_copy(update={"details": {"unreadable": True}})
    elif finding.value is not None:
        score = Score.of(finding.value, "As the judge rated it.", claims=finding.claims)
    else:
        score = formula(finding)
    details = score.details | ({"raw": finding.raw} if finding.raw else {})
    return score.model_copy(update={"details": details, "judge": finding.judge})


REGISTRY: dict[str, Metric] = {}


def metric(*kinds: str, formula: Formula | None = None, needs_response: bool = True) -> Callable[[Settle], Settle]:
    """Declares a metric under its function's name. It is a default for suites of these kinds."""

    def register(settle: Settle) -> Settle:
        REGISTRY[settle.__name__] = Metric(settle.__name__, kinds, settle, formula, needs_response)
        return settle

    return register


def quoted(texts: Iterable[str], limit: int = 3) -> str:
    listed = [text if len(text) <= 120 else f"{text[:117]}..." for text in texts]
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(f'"{text}"' for text in listed[:limit]) + more
