"""One case on its way through the judges."""

from collections.abc import Sequence
from functools import lru_cache

from harness.config import Suite
from harness.judges.base import Answers, Cited, Finding, Holds, JudgeInput, MetricAsks, Verify
from harness.metrics import Metric
from harness.metrics.silence import is_silent
from harness.records import CaseScores, Claim, Score, TestCase
from harness.scoring.metric_call import MetricCall
from harness.text import detection
from harness.text.language import Language, named
from harness.text.thinking import without_thinking

_detected = lru_cache(maxsize=20_000)(detection.of_case)


class OpenCase:
    """A case with its metrics. `judge_input` is what a judge must still be asked, and `scores` what is known so far."""

    def __init__(self, case: TestCase, metrics: Sequence[Metric], suite: Suite) -> None:
        self.stored = case
        # A reasoning model's thoughts stay in the run, and are no part of its answer.
        answer = case.response and without_thinking(case.response)
        self.case = case = case if answer == case.response else case.model_copy(update={"response": answer})
        self._suite = suite
        self._calls = [MetricCall(metric, case, suite) for metric in metrics]
        self._open = self._calls
        self._scores: dict[str, Score] = {}
        self._declined: bool | None = None
        self.judge_input = self._still_to_ask()

    def _still_to_ask(self) -> JudgeInput | None:
        requests = tuple(request for item in self._open for request in item.requests)
        return judge_input_of(self.case, requests, language_of(self.case, self._suite)) if requests else None

    def fill(self, answers: Answers, judge: str) -> None:
        """Scores the open metrics from a judge's answers."""
        if self.case.response is not None and (answers.declined is not None or not self._declined):
            self._declined = is_silent(self.case) or answers.declined
        findings = iter(answers.findings)
        for item in self._open:
            score = item.score([self._placed(request, next(findings)) for request in item.requests], self._declined)
            is_named = score.judge or not item.metric.is_judged
            self._scores[item.metric.name] = score if is_named else score.model_copy(update={"judge": judge})

    def reopen(self) -> None:
        """Leaves open what the judge could not read and, if the case's outcome hangs on it, what it is unsure of."""
        is_decided = any(score.passed is False and not score.is_unsure for score in self._scores.values())
        doubtful = {
            name for name, s in self._scores.items() if s.details.get("unreadable") or (s.is_unsure and not is_decided)
        }
        self._open = [item for item in self._calls if item.metric.name in doubtful]
        self.judge_input = self._still_to_ask()

    def scores(self) -> CaseScores:
        about_response = any("response" in item.metric.needs for item in self._calls)
        declined = self._declined if about_response else None
        case, is_prose = self.case, self._suite.kind == "rag"
        other = detection.mismatch(case.user_input, case.response or "") if is_prose else None
        flag = other and f"It was asked in {other[0].name}, and answers in {other[1].name}."
        return CaseScores(id=case.id, repeat=case.repeat, scores=self._scores, declined=declined, other_language=flag)

    def _placed(self, request: MetricAsks, findings: list[Finding]) -> list[Finding]:
        """With offsets that count the thoughts before the answer too."""
        if self.case is self.stored:
            return findings
        return [
            finding.model_copy(update={"claims": list(map(self._moved, finding.claims))})
            if isinstance(ask, Holds) or (isinstance(ask, Verify | Cited) and ask.text == self.case.response)
            else finding
            for ask, finding in zip(request.asks, findings, strict=False)
        ]

    def _moved(self, claim: Claim) -> Claim:
        if claim.start is None or claim.span is None:
            return claim
        whole = self.stored.response or ""
        start = at + claim.start if (at := whole.rfind(self.case.response or "")) >= 0 else whole.rfind(claim.span)
        return claim.model_copy(
            update={"start": start, "end": start + len(claim.span)} if start >= 0 else {"start": None, "end": None}
        )


def language_of(case: TestCase, suite: Suite) -> Language:
    if suite.language:
        return named(suite.language)
    return _detected((case.user_input, case.response or "", *case.references), tuple(case.retrieved_contexts or ()))


def judge_input_of(case: TestCase, requests: tuple[MetricAsks, ...], language: Language) -> JudgeInput:
    return JudgeInput(
        case.user_input,
        case.response or "",
        tuple(case.retrieved_contexts or ()),
        tuple(case.references if case.expect == "answer" else ()),
        requests,
        tuple(case.earlier_messages),
        language,
        tuple((case.evidence or ())[len(case.retrieved_contexts or ()) :]),
    )
