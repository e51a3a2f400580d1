"""Works out each case's outcome, once: from its scores and any person's label, with its cause and its reason."""

import logging
from collections.abc import Sequence

from harness.analysis import causes
from harness.metrics import RETRIEVAL_MEASURE
from harness.phase2.scorer import Scorer
from harness.records import CaseScores, Json, TestCase
from harness.storage.labels import FILE, LabelBook
from harness.storage.outcomes import ANSWERING

log = logging.getLogger(__name__)
ELSEWHERE = "stated_elsewhere"
DOUBT = "The judge is unsure of this failure."


class Decider:
    def __init__(self, scorer: Scorer, cases: Sequence[TestCase], book: LabelBook) -> None:
        self.scorer = scorer
        self.cases = cases
        self.book = book
        self.outcomes = scorer.outcomes(cases)

    def _label(self, case: TestCase, scores: CaseScores) -> Json:
        label = None if scores.has_error else self.book.current(case)
        if label is None or not label.passes:
            return {"label": None if label is None else False, "overruled": []}
        directions = {metric.name: metric.higher_is_better for metric in self.scorer.metrics_for(case)}
        return {
            "label": True,
            "overruled": label.overrules(case, scores, self.scorer.config.suite_of(case), directions),
        }

    def decide(self, case: TestCase, scores: CaseScores) -> CaseScores:
        if self.book.labels:
            scores = scores.model_copy(update=self._label(case, scores))
        scores = self.outcomes.decide(case, _with_note_on_places(case, scores))
        cause, reason = causes.explain(
            case, _without_overruled(scores), self.scorer.config.suite_of(case).kind, self.scorer.metrics_for(case)
        )
        is_unsure = scores.is_unsure
        if scores.label and not scores.passed:
            reason = f"{reason} A person passed this answer, but had not seen this check fail."
        elif is_unsure and not scores.passed:
            reason = f"{DOUBT} {reason}"
        return scores.model_copy(update={"cause": cause, "reason": reason, "unsure": is_unsure})

    def of_stored(self, case: TestCase, scores: CaseScores) -> CaseScores:
        """Stored scores under today's labels. An outcome that no label bears on stays as it was worded."""
        if scores.label is None and self.book.current(case) is None:
            return self.outcomes.of_stored(case, scores)
        unlabelled = scores.model_copy(update={"label": None, "overruled": [], "cause": None, "reason": ""})
        return self.decide(case, self.outcomes.of_stored(case, unlabelled))

    def warn_of_lapsed_labels(self) -> None:
        lapsed = {case.id: changed for case in self.cases if (changed := self.book.lapsed(case))}
        if lapsed:
            listed = ", ".join(f"{name} (`{changed}`)" for name, changed in list(lapsed.items())[:8])
            log.warning(
                "%d label(s) have lapsed, since an expectation has changed: %s. They stay in %s.",
                len(lapsed),
                listed,
                FILE,
            )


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
