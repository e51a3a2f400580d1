"""Applies one metric to one case: whether it applies, what it asks, and its score from the judge's findings."""

import inspect
from collections.abc import Sequence
from numbers import Real
from typing import Any

from harness.config import Suite, secrets
from harness.errors import HarnessError, describe
from harness.judges.base import Ask, Finding, MetricAsks, Stake
from harness.metrics import Metric
from harness.metrics.silence import is_silent, silence
from harness.records import Score, TestCase
from harness.runtime import plugins
from harness.runtime.loop import wait_for
from harness.scoring.suite_metrics import is_built_in

_EXPECTS_NO_ANSWER = Score.not_applicable("The golden expects no answer.")
_LACKING = {
    "response": Score.not_checked("The case has no response.", "response"),
    "reference": Score.not_applicable("The golden has no reference."),
    "retrieved_contexts": Score.not_checked("The case has no retrieved_contexts.", "retrieved_contexts"),
}


class MetricCall:
    """`requests` is what the judge must be asked. It is empty if the score is known without."""

    def __init__(self, metric: Metric, case: TestCase, suite: Suite) -> None:
        if metric.reads_all_evidence and (evidence := case.evidence) != case.retrieved_contexts:
            case = case.model_copy(update={"retrieved_contexts": evidence})
        self.metric = metric
        self.threshold = metric.threshold_for(case, suite)
        self._chosen = metric.name in suite.thresholds
        self.case = case
        self.requests: list[MetricAsks] = []
        self._known = self._without_scoring() or self._if_declined(is_silent(case))
        self._variants = [case]
        if self._known is None:
            if "reference" in metric.needs and case.references != [case.reference]:
                self._variants = [case.model_copy(update={"reference": text}) for text in case.references]
            if metric.is_judged:
                self._ask()

    @property
    def _stake(self) -> Stake:
        if self.threshold is None:
            return "cause" if self.metric.shows == "coverage" else "value"
        return "outcome"

    def _ask(self) -> None:
        needs = self.metric.needs
        try:
            for case in self._variants:
                asks = tuple(self.metric.asks(case))
                if strange := [ask for ask in asks if not isinstance(ask, Ask)]:
                    raise TypeError(f"a judge cannot be asked {str(strange[0])[:60]}")
                reference = case.reference if "reference" in needs else None
                self.requests.append(MetricAsks(self.metric.name, reference, "response" in needs, asks, self._stake))
        except (Exception, SystemExit) as error:
            self._known, self.requests = self._raised(error), []
        if not any(request.asks for request in self.requests):
            self.requests = []

    def _without_scoring(self) -> Score | None:
        metric, case = self.metric, self.case
        if case.error and (not metric.about_retrieval or case.retrieved_contexts is None):
            return Score.error(f"Phase 1 failed: {case.error}")
        if case.history_ignored:
            return Score.not_checked("The target takes no history, so it cannot answer a follow-up. Give it `history`.")
        if case.expect != "answer" and not metric.for_unanswerable:
            return _EXPECTS_NO_ANSWER
        for need in metric.needs:
            if need == "retrieved_contexts" and case.trace_missing and case.retrieved_contexts is None:
                return Score.not_checked("No trace came for this case, so it has no contexts.")
            if need == "retrieved_contexts" and case.evidence is None and (why := (case.not_read or {}).get(need)):
                return Score.not_checked(f"The contexts are unknown, since {why}.")
            if not case.references if need == "reference" else getattr(case, need) is None:
                return _LACKING[need]
        return None

    def _if_declined(self, declined: bool | None) -> Score | None:
        if not declined or "response" not in self.metric.needs or self.metric.if_declined == "score":
            return None
        reason = silence(self.case)
        return Score.of(0, reason) if self.metric.if_declined == "zero" else Score.not_applicable(reason)

    def score(self, findings: Sequence[Sequence[Finding]], declined: bool | None) -> Score:
        """`findings` answer the requests. The score comes with its threshold, and its pass or fail."""
        score, threshold = self._best(findings, declined), self.threshold
        lost = (self.case.not_read or {}).get("response") if "response" in self.metric.needs else None
        is_failed = (
            threshold is not None
            and score.value is not None
            and not self.metric.passes(score, threshold, chosen=self._chosen)
        )
        if lost and score.value is not None and not is_failed:  # what is missing may be what would fail it
            score = Score.not_checked(f"A part of the response may be missing, since {lost}.")
        if threshold is None or (score.value is None and not score.unchecked):
            return score
        passed = None if score.value is None else self.metric.passes(score, threshold, chosen=self._chosen)
        return score.model_copy(update={"threshold": threshold, "passed": passed})

    def _best(self, findings: Sequence[Sequence[Finding]], declined: bool | None) -> Score:
        if known := self._known or self._if_declined(declined and not any(map(self.metric.outlives_decline, findings))):
            return known
        if len(self._variants) == 1:
            return self._score(self._variants[0], findings[0] if findings else ())
        scores = [
            self._score(case, own_findings)
            for case, own_findings in zip(self._variants, findings or [()] * len(self._variants), strict=True)
        ]
        perfect = float(self.metric.higher_is_better)
        best = min(
            scores,
            key=lambda score: 2 if score.value is None else abs(perfect - score.value) - 1e-6 * (score.p_pass or 0),
        )
        # If one of several references failed, the best match is unknown, unless another is already perfect.
        return best if best.value == perfect else next((s for s in scores if s.status == "error" or s.unchecked), best)

    def _score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        if not findings:
            return self._own_score(case, findings)
        if error := next((finding.error for finding in findings if finding.error), None):
            score = Score.error(error)
        elif unreadable := next((finding.unreadable for finding in findings if finding.unreadable), None):
            score = Score.not_checked(unreadable).model_copy(update={"details": {"unreadable": True}})
        elif (whole := findings[0].whole) is not None:
            score = Score.of(whole, "As the judge rated it.", claims=findings[0].claims)
        else:
            score = self._own_score(case, findings)
            if self.threshold is not None and score.value is not None:
                chance = self.metric.p_pass(score, findings, self.threshold)
                score = score if chance is None else score.model_copy(update={"p_pass": round(chance, 4)})
        raw = next((finding.raw for finding in findings if finding.raw), None)
        judge = next((finding.judge for finding in findings if finding.judge), None)
        reader = ", ".join(dict.fromkeys(finding.reader for finding in findings if finding.reader)) or None
        details = score.details | {"raw": raw} if raw else score.details
        return score.model_copy(update={"details": details, "judge": judge, "reader": reader})

    def _own_score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        if is_built_in(self.metric):
            return self.metric.score(case, findings)  # type: ignore[no-any-return]
        try:
            result = self.metric.score(case, findings)
            score = _as_score(wait_for(plugins.awaited(result)) if inspect.isawaitable(result) else result)
            return score.model_copy(update={"reason": secrets.scrub_keys(score.reason)})
        except (Exception, SystemExit) as error:
            return self._raised(error)

    def _raised(self, error: BaseException) -> Score:
        if isinstance(error, HarnessError) and is_built_in(self.metric):
            raise error
        return Score.error(secrets.scrub(f"The metric raised {describe(error)}"))


def _as_score(result: Any) -> Score:
    if isinstance(result, Score) and result.status != "scored":
        return result.model_copy(update={"value": None, "passed": None})
    if isinstance(result, Score):
        value, reason = result.value, result.reason
    else:
        value, reason = result if isinstance(result, tuple) else (result, "")
    if value is None:
        return Score.not_checked(str(reason) or "The metric returned None.")
    if getattr(value, "shape", None) == ():  # one of NumPy's
        value = float(value)
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        return Score.error(f"The metric returned {str(value)[:60]}, which is not a number from 0 to 1.")
    return result if isinstance(result, Score) else Score.of(float(value), str(reason))
