"""A golden's one outcome, over its turns and its repeats. Every headline, list, comparison and gate shows this one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.analysis.rows import ScoredCase, attempts, by_golden
from harness.metrics import RETRIEVAL_MEASURE
from harness.records import CaseScores, TestCase

# The worst first. With repeats, `passed` is always and `failed` is never.
OUTCOMES = ("error", "failed", "missed", "unchecked", "sometimes", "passed", "found", "undecided")
GOOD = ("passed", "found")


def case_outcome(case: TestCase, scores: CaseScores) -> str:
    """A case with no response is `found` or `missed`, by its evidence."""
    recall = scores.value(RETRIEVAL_MEASURE) if case.response is None and scores.outcome == "undecided" else None
    if recall is None:
        return scores.outcome
    return "found" if recall == 1 else "missed"


@dataclass(frozen=True)
class GoldenOutcome:
    """`repeats` has the outcome of each repeat, which is that of its worst turn."""

    rows: Sequence[ScoredCase]
    repeats: tuple[str, ...]

    @property
    def successes(self) -> int:
        return sum(outcome in GOOD for outcome in self.repeats)

    @property
    def name(self) -> str:
        worst = min(self.repeats, key=OUTCOMES.index)
        return "sometimes" if self.successes and worst not in GOOD else worst

    @property
    def rank(self) -> int | None:
        """2 if it always succeeds, 1 if sometimes and 0 if never. None if nothing decides it."""
        if self.name == "undecided":
            return None
        return 2 if self.name in GOOD else int(self.name == "sometimes")

    @property
    def is_unsure(self) -> bool:
        """Whether it succeeded with a doubt, or failed only with doubts."""
        failures = [scores for _, scores in self.rows if scores.passed is False]
        if failures:
            return all(scores.is_unsure for scores in failures)
        return any(scores.is_unsure for _, scores in self.rows)

    @cached_property
    def worst(self) -> ScoredCase:
        """The case to show for it."""
        return min(self.rows, key=lambda row: (OUTCOMES.index(case_outcome(*row)), row[1].is_unsure))


def golden_outcomes(rows: Sequence[ScoredCase]) -> dict[str, GoldenOutcome]:
    outcomes = {}
    for name, own in by_golden(rows).items():
        repeats = (min((case_outcome(*row) for row in turns), key=OUTCOMES.index) for turns in attempts(own).values())
        outcomes[name] = GoldenOutcome(own, tuple(repeats))
    return outcomes
