"""The pass rule: whether a case passed, from its scores and any person's label, with its cause and its reason."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from harness.config import Config
from harness.metrics import RETRIEVAL_MEASURE, Metric
from harness.records import CaseScores, Cause, Json, Score, TestCase
from harness.records.scores import ANSWERING
from harness.scoring import causes
from harness.storage.labels import FILE, LabelBook

log = logging.getLogger(__name__)
ELSEWHERE = "stated_elsewhere"
DOUBT = "The judge is unsure of this failure."
_OPTIONAL_INPUTS = ("retrieved_contexts", "response")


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
    """A case passes if every metric with a threshold was scored and passed. A person's label may overrule that.

    An application may give no contexts at all. A metric that needs them is then waived for the whole suite, unless
    the user asked for it by name, in the config or in `named`.
    """

    def __init__(
        self,
        cases: Sequence[TestCase],
        config: Config,
        metrics_for: Callable[[TestCase], list[Metric]],
        named: Collection[str],
        labels: LabelBook | None,
    ) -> None:
        self._cases = cases
        self._config = config
        self._metrics_for = metrics_for
        self._named = named
        self._labels = labels if labels and labels.labels else None
        self._given: dict[str, set[str]] = defaultdict(set)
        for case in cases:
            self._given[config.suite_name(case)].update(name for name in _OPTIONAL_INPUTS if case[name] is not None)

    def decide(self, case: TestCase, scores: CaseScores) -> CaseScores:
        """The scores with their outcome. Any outcome that they had is worked out afresh."""
        waived = [name for name, score in scores.scores.items() if self._is_waived(name, score, case)]
        fresh = {"cause": None, "reason": "", "waived": waived} | self._label(case, scores)
        scores = _with_outcome(case, _with_note_on_places(case, scores).model_copy(update=fresh))
        cause, reason = self.explain(case, _without_overruled(scores))
        if scores.label and not scores.passed:
            reason = f"{reason} A person passed this answer, but had not seen this check fail."
        elif scores.is_unsure and not scores.passed:
            reason = f"{DOUBT} {reason}"
        return scores.model_copy(update={"cause": cause, "reason": reason, "unsure": scores.is_unsure})

    def explain(self, case: TestCase, scores: CaseScores) -> tuple[Cause | None, str]:
        return causes.explain(case, scores, self._config.suite_of(case).kind, self._metrics_for(case))

    def _is_waived(self, metric: str, score: Score, case: TestCase) -> bool:
        lacks = score.details.get("lacks") if score.unchecked and score.threshold is not None else None
        if lacks is None or case.trace_missing or lacks in self._given[self._config.suite_name(case)]:
            return False
        return metric not in self._named and metric not in self._config.suite_of(case).thresholds

    def _label(self, case: TestCase, scores: CaseScores) -> Json:
        label = self._labels.current(case) if self._labels and not scores.has_error else None
        if label is None or not label.passes:
            return {"label": None if label is None else False, "overruled": []}
        directions = {metric.name: metric.higher_is_better for metric in self._metrics_for(case)}
        return {"label": True, "overruled": label.overrules(case, scores, self._config.suite_of(case), directions)}

    def warn_of_lapsed_labels(self) -> None:
        book = self._labels
        if lapsed := {case.id: changed for case in self._cases if book and (changed := book.lapsed(case))}:
            listed = ", ".join(f"{name} (`{changed}`)" for name, changed in list(lapsed.items())[:8])
            told = "%d label(s) have lapsed, since an expectation has changed: %s. They stay in %s."
            log.warning(told, len(lapsed), listed, FILE)


def _with_outcome(case: TestCase, scores: CaseScores) -> CaseScores:
    """A person's fail decides the case. Their pass sets aside the checks that `scores.overruled` names."""
    judged = passed = judges_verdict(case, scores)
    if scores.label is not None:
        passed = scores.label and _verdict(case, scores, scores.overruled, otherwise=True)
    unchecked = [] if scores.label is False else _unchecked(scores, scores.overruled)
    update: Json = {"passed": passed, "unchecked": unchecked}
    if passed == scores.label and passed != judged:
        update["cause"] = None if passed else "wrong_answer"
        update["reason"] = f"A person {'passed' if passed else 'failed'} this answer, which overrules the scores."
    elif passed is not False and unchecked:
        update["reason"] = f"Not checked. {unchecked[0]}: {scores.scores[unchecked[0]].reason}"
    return scores.model_copy(update=update)


def _with_note_on_places(case: TestCase, scores: CaseScores) -> CaseScores:
    recall = scores.scores.get(RETRIEVAL_MEASURE)
    if not recall or recall.value in (None, 1) or scores.value("context_recall") != 1 or ELSEWHERE in recall.details:
        return scores
    if not case.reference_contexts:
        return scores
    note = "But the judge finds the reference in the contexts; `harness goldens places` adds that passage as evidence."
    noted = recall.model_copy(
        update={"reason": f"{recall.reason} {note}", "details": recall.details | {ELSEWHERE: True}}
    )
    return scores.model_copy(update={"scores": scores.scores | {RETRIEVAL_MEASURE: noted}})


def _without_overruled(scores: CaseScores) -> CaseScores:
    """A check that a person has set aside is no cause of a failure."""
    if not scores.overruled:
        return scores
    kept = {name: score for name, score in scores.scores.items() if name not in scores.overruled}
    return scores.model_copy(update={"scores": kept, "declined": scores.declined and ANSWERING not in scores.overruled})
