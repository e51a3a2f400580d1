"""Plain-language criteria: one row for each, and `criteria` for the share that hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from harness.config import Suite
from harness.judges.base import Ask, Finding, Holds
from harness.metrics.base import Metric
from harness.records import Criterion, Golden, Score, TestCase


class _ByChatJudge(Metric):
    if_declined = "score"
    for_unanswerable = True
    needs_chat = True


@dataclass(frozen=True)
class OneCriterion(_ByChatJudge):
    """The score of a single criterion. It has no threshold, since `criteria` decides the case."""

    criterion: Criterion
    name: str = ""

    def asks(self, case: TestCase) -> list[Ask]:
        return [Holds(self.criterion.text, self.criterion.levels)]

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        finding, levels = findings[0], self.criterion.levels
        value = finding.value or 0.0
        grade = f"Level {round(value * (len(levels) - 1)) + 1} of {len(levels)}. " if levels else ""
        verdict = "supported" if self.criterion.holds(value) else "unsupported"
        return Score.of(
            value,
            grade + finding.reason,
            claims=[claim.model_copy(update={"verdict": verdict}) for claim in finding.claims],
        )


@dataclass(frozen=True)
class Criteria(_ByChatJudge):
    of_suite: tuple[Criterion, ...] = ()

    threshold = 1.0
    about = "The share of your criteria that hold."
    order = 33

    def in_suite(self, suite: Suite) -> Self:
        return replace(self, of_suite=tuple(suite.criteria))

    def _all(self, golden: Golden) -> list[Criterion]:
        """A golden's criterion takes the place of its suite's of the same name. Any others of one name all count."""
        own = golden.stated_criteria
        replaced = {criterion.metric for criterion in own}
        criteria: dict[str, Criterion] = {}
        for criterion in dict.fromkeys([*(one for one in self.of_suite if one.metric not in replaced), *own]):
            name, number = criterion.name or criterion.text.strip(), 1
            while criterion.metric in criteria:
                number += 1
                criterion = criterion.model_copy(update={"name": f"{name} ({number})"})
            criteria[criterion.metric] = criterion
        return list(criteria.values())

    def is_stated_by(self, golden: Golden) -> bool:
        return bool(self.of_suite or golden.stated_criteria)

    def parts(self, golden: Golden) -> list[Metric]:
        return [OneCriterion(criterion, criterion.metric) for criterion in self._all(golden)]

    def asks(self, case: TestCase) -> list[Ask]:
        return [Holds(criterion.text, criterion.levels) for criterion in self._all(case)]

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        failed = [
            f'"{criterion.name or criterion.text}": {finding.reason}'
            for criterion, finding in zip(self._all(case), findings, strict=True)
            if not criterion.holds(finding.value or 0.0)
        ]
        if not findings:
            return Score.not_applicable("The golden and its suite have no criteria.")
        reason = f"{len(findings) - len(failed)} of {len(findings)} criteria hold."
        return Score.of(1 - len(failed) / len(findings), " ".join([reason, *failed[:2]]))
