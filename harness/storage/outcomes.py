"""Whether a case passed. New scores and stored ones are decided by the same rule."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from harness.config import Config
from harness.records import CaseScores, Json, Score, TestCase

ANSWERING = "answering"  # the check that every golden with an answer has: the response must not decline
_OPTIONAL_INPUTS = ("retrieved_contexts", "response")
# How release 1 said that a metric could not be scored, and what the case lacked.
_RELEASE_1_REASONS = {
    "The case has no retrieved_contexts.": "retrieved_contexts",
    "The case has no contexts, or no ids, to look for the evidence in.": "retrieved_contexts",
    "The case has no response.": "response",
    "The metric returned None.": None,
}
_RELEASE_1_THRESHOLDS = {"faithfulness": 0.8, "answer_completeness": 0.6, "facts": 1.0, "rubric": 1.0,
                         "abstention": 1.0, "exact_match": 1.0}  # fmt: skip


def judges_verdict(case: TestCase, scores: CaseScores) -> bool | None:
    """Whether a case passes on its scores alone, whatever a person has said of it."""
    return _verdict(case, scores, (), otherwise=None)


def _verdict(case: TestCase, scores: CaseScores, set_aside: Collection[str], *, otherwise: bool | None) -> bool | None:
    """`otherwise` is the verdict where nothing decides the case."""
    verdicts = [s.passed for name, s in scores.scores.items() if s.passed is not None and name not in set_aside]
    withheld = scores.declined and case.is_due_to_answer and ANSWERING not in set_aside
    if case.error or scores.has_error or withheld or not all(verdicts):
        return False
    if _unchecked(scores, set_aside):
        return None
    return True if verdicts else otherwise


def _unchecked(scores: CaseScores, set_aside: Collection[str]) -> list[str]:
    return [
        name
        for name, score in scores.scores.items()
        if score.unchecked and score.threshold is not None and name not in (*scores.waived, *set_aside)
    ]


class Outcomes:
    """A case passes if every metric with a threshold was scored and passed.

    An application may give no contexts at all. A metric that needs them is then waived for the whole suite, unless
    the user asked for it by name, in the config or in `named`.
    """

    def __init__(self, cases: Iterable[TestCase], config: Config, named: Collection[str] = ()) -> None:
        self.config = config
        self.named = named
        self._given: dict[str, set[str]] = defaultdict(set)
        for case in cases:
            self._given[config.suite_name(case)].update(
                name for name in _OPTIONAL_INPUTS if getattr(case, name) is not None
            )

    def _is_waived(self, metric: str, score: Score, case: TestCase) -> bool:
        lacks = score.details.get("lacks")
        if lacks is None or case.trace_missing or lacks in self._given[self.config.suite_name(case)]:
            return False
        return metric not in self.named and metric not in self.config.suite_of(case).thresholds

    def decide(self, case: TestCase, scores: CaseScores) -> CaseScores:
        """A person's fail decides the case. Their pass sets aside the checks that `scores.overruled` names."""
        lost = {name: s for name, s in scores.scores.items() if s.unchecked and s.threshold is not None}
        waived = [name for name, score in lost.items() if self._is_waived(name, score, case)]
        scores = scores.model_copy(update={"waived": waived})
        judged = passed = judges_verdict(case, scores)
        if scores.label is not None and not scores.has_error:
            passed = scores.label and _verdict(case, scores, scores.overruled, otherwise=True)
        unchecked = [] if scores.label is False else _unchecked(scores, scores.overruled)
        update: Json = {"passed": passed, "unchecked": unchecked}
        if passed == scores.label and passed != judged:
            update["cause"] = None if passed else "wrong_answer"
            update["reason"] = f"A person {'passed' if passed else 'failed'} this answer, which overrules the scores."
        elif passed is not False:
            update["reason"] = f"Not checked. {unchecked[0]}: {lost[unchecked[0]].reason}" if unchecked else ""
        return scores.model_copy(update=update)

    def of_stored(self, case: TestCase, scores: CaseScores) -> CaseScores:
        """Release 1 did not tell a score that was lost from one that doesn't apply."""
        marked = {name: self._marked(name, score, case) for name, score in scores.scores.items()}
        return self.decide(case, scores.model_copy(update={"scores": marked}))

    def _marked(self, metric: str, score: Score, case: TestCase) -> Score:
        if (
            score.unchecked
            or score.status != "not_applicable"
            or not (score.details.get("unreadable") or score.reason in _RELEASE_1_REASONS)
        ):
            return score
        lacks = _RELEASE_1_REASONS.get(score.reason)
        details = score.details | ({"lacks": lacks} if lacks else {})
        threshold = self.config.suite_of(case).thresholds.get(metric, _RELEASE_1_THRESHOLDS.get(metric))
        return score.model_copy(update={"unchecked": True, "threshold": threshold, "details": details})
