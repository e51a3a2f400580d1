"""Scores test cases: gathers what the metrics ask, has the judge answer, and holds the scores to thresholds."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from harness import judges
from harness.judges.base import Answers, Brief
from harness.metrics import Metric
from harness.metrics.silence import is_silent
from harness.models.dropped import DroppedOptions
from harness.phase2.applying import Applied
from harness.phase2.judging import Judging, judging_of
from harness.phase2.listing import SuiteMetrics, is_built_in
from harness.records import CaseScores, Json, Score, TestCase, Usage
from harness.runtime.context import Context
from harness.runtime.events import progress
from harness.storage.cache import Cache
from harness.storage.outcomes import Outcomes
from harness.text.thinking import without_thinking

log = logging.getLogger(__name__)


class Sheet:
    """One case with its metrics, ready to be scored once the judge has answered its `brief`, if it has one."""

    def __init__(self, case: TestCase, metrics: Sequence[Metric]) -> None:
        self.stored = case
        # A reasoning model's thoughts stay in the run, and are no part of its answer.
        answer = case.response and without_thinking(case.response)
        self.case = case = case if answer == case.response else case.model_copy(update={"response": answer})
        self.applied = [Applied(metric, case) for metric in metrics]
        requests = tuple(request for item in self.applied for request in item.requests)
        texts = case.user_input, case.response or "", tuple(case.retrieved_contexts or ()), tuple(case.references)
        self.brief = Brief(*texts, requests) if requests else None


class Scorer:
    """`only` names the metrics to score, in place of each suite's own."""

    def __init__(self, context: Context, only: Sequence[str] = (), *, retrieval_only: bool = False) -> None:
        self.context = context
        self.config = config = context.config
        self.only = list(only)
        self.retrieval_only = retrieval_only
        self.judge = judges.identity(config.judge, context.workspace.root)
        self.spent: list[Usage] = []
        self.dropped = DroppedOptions()
        self.suites = {name: SuiteMetrics(suite, context, only) for name, suite in config.suites.items()}
        self.own = {
            name: metric
            for suite in self.suites.values()
            for name, metric in suite.listed.items()
            if not is_built_in(metric)
        }
        self._warned: set[str] = set()

    def settings(self, suites: set[str]) -> Json:
        """All that affects the scores of these suites, besides the cases."""

        def of_suite(metrics: SuiteMetrics) -> Json:
            optional = {"metric_options"} if metrics.suite.metric_options else set()
            given = metrics.suite.model_dump(mode="json", include={"thresholds", "labels", "structure", *optional})
            return given | {"metrics": list(metrics.listed)}

        chosen = {name: of_suite(metrics) for name, metrics in self.suites.items() if name in suites}
        return {"judge": self.judge, "metrics": self.only, "suites": chosen}

    @property
    def uses_own_code(self) -> bool:
        """The user's code may change under one name, so its scores are never reused."""
        return ":" in self.config.judge.name or bool(self.own)

    def metrics_for(self, case: TestCase) -> list[Metric]:
        metrics = self.suites[self.config.suite_name(case)].for_golden(case)
        if self.only or not self.retrieval_only:
            return metrics
        # A run that only retrieved needs no judge for goldens that name their evidence.
        return [
            item
            for item in metrics
            if "response" not in item.needs and not (item.is_judged and case.has_evidence and is_built_in(item))
        ]

    def sheet(self, case: TestCase) -> Sheet:
        return Sheet(case, self.metrics_for(case))

    @cached_property
    def models(self) -> dict[str, str | None]:
        return judges.models(self.config.judge)

    @property
    def judging(self) -> Judging:
        return judging_of(self.context, str(self.judge))

    def _cache_key(self, brief: Brief) -> str | None:
        return None if ":" in self.config.judge.name else Cache.key("answers", self.judge, self.models, repr(brief))

    def stored_answers(self, brief: Brief) -> Answers | None:
        stored = self.context.cache.get(key) if (key := self._cache_key(brief)) else None
        return None if stored is None else Answers.model_validate(stored)

    def score(self, cases: Sequence[TestCase], done: Callable[[TestCase, CaseScores], None]) -> None:
        """Calls `done` for each case as soon as its scores are known. `outcomes` turns them into a pass or a fail."""
        waiting: dict[Brief, list[Sheet]] = defaultdict(list)
        with progress("Scoring", len(cases) if len(cases) >= 2000 else 0) as advance:
            for sheet in map(self.sheet, cases):
                if sheet.brief is None or (stored := self.stored_answers(sheet.brief)):
                    done(sheet.stored, self._scores(sheet, stored if sheet.brief else None))
                else:
                    waiting[sheet.brief].append(sheet)
                advance(1)
        briefs, sheets = list(waiting), list(waiting.values())
        later: list[tuple[Sheet, Answers]] = []

        def answered(index: int, answers: Answers) -> None:
            self.spent += [answers.usage] if answers.usage else []
            if (key := self._cache_key(briefs[index])) and not answers.has_error:
                self.context.cache.put(key, answers.model_dump(mode="json", exclude_defaults=True, exclude={"usage"}))
            for sheet in sheets[index]:
                if self.own:  # a user's metric may block, or be async, so it runs outside the event loop
                    later.append((sheet, answers))
                else:
                    done(sheet.stored, self._scores(sheet, answers))

        if briefs:
            self.context.executor.run(self.judging, briefs, answered, f"Judging: {self.config.judge.name}")
        for sheet, answers in later:
            done(sheet.stored, self._scores(sheet, answers))

    def judged(self, cases: Sequence[TestCase]) -> list[tuple[TestCase, CaseScores]]:
        """The scores of some cases that belong to no run, in the cases' order."""
        found: dict[int, CaseScores] = {}
        self.score(cases, lambda case, scores: found.__setitem__(id(case), scores))
        outcomes = self.outcomes(cases)
        return [(case, outcomes.decide(case, found[id(case)])) for case in cases]

    def outcomes(self, cases: Sequence[TestCase]) -> Outcomes:
        return Outcomes(
            cases, self.config, {name for suite in self.suites.values() for name in suite.listed if self.only}
        )

    def _scores(self, sheet: Sheet, answers: Answers | None) -> CaseScores:
        case, answers = sheet.case, answers or _NOT_ASKED
        self.dropped.note(self.config.judge.model or "", answers.dropped_options)
        declined = None if case.response is None else is_silent(case) or answers.declined
        findings, scores = iter(answers.findings), {}
        for item in sheet.applied:
            score = item.score([next(findings) for _ in item.requests], declined)
            scores[item.metric.name] = self._with_threshold(score, item.metric, case)
        about_response = any("response" in item.metric.needs for item in sheet.applied)
        return CaseScores(id=case.id, repeat=case.repeat, scores=scores, declined=declined if about_response else None)

    def _with_threshold(self, score: Score, metric: Metric, case: TestCase) -> Score:
        """The score with its threshold, its pass or fail, and its judge."""
        if score.details.get("unreadable") and score.reason not in self._warned:
            self._warned.add(score.reason)
            log.warning("%s: not scored. %s", case.id, score.reason)
        update: Json = {}
        if metric.is_judged and not score.judge:
            update["judge"] = judges.label(self.judge)
        threshold = metric.threshold_for(case, self.config.suite_of(case))
        if threshold is not None and score.value is not None:
            margin = score.value - threshold if metric.higher_is_better else threshold - score.value
            update |= {"threshold": threshold, "passed": margin >= -1e-9}
        elif threshold is not None and score.unchecked:
            update["threshold"] = threshold
        return score.model_copy(update=update) if update else score


_NOT_ASKED = Answers()
