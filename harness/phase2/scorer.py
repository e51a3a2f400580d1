"""Scores test cases: gathers what the metrics ask, has the judge answer, and holds the scores to thresholds."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

from harness import judges
from harness.config import secrets
from harness.errors import HarnessError
from harness.formats.importing.conversations import rubric_criteria
from harness.judges.base import NO_CHAT, Answers, Declines, JudgeInput, MetricAsks, RelevantPassages
from harness.metrics import Metric
from harness.metrics.base import has_contexts
from harness.metrics.context_relevance import ContextRelevance
from harness.models.dropped import DroppedOptions
from harness.phase2.case_scorer import CaseScorer, judge_input_of, language_of
from harness.phase2.earlier_turns import with_earlier_turns
from harness.phase2.judge_runner import JudgeRunner
from harness.phase2.listing import SuiteMetrics, is_built_in
from harness.records import CaseScores, Golden, Json, TestCase, Usage
from harness.runtime.context import Context
from harness.runtime.events import progress
from harness.storage.outcomes import Outcomes
from harness.text.language import Language
from harness.text.scripts import length

log = logging.getLogger(__name__)
_NOT_ASKED = Answers()
# An English reference that denies something about knowing or telling is shown to the judge, to see if it declines.
_DENIES = re.compile(r"(?i)\b(?:no|not|none|nothing|cannot|unable|unanswerable|insufficient)\b|n['’]t\b")
_OF_KNOWING = re.compile(
    r"(?i)know|inform|mention|answer|context|document|passage|source|specif|\bsa(?:y|id)|stated|determin|\btell|\bfind|found|\bsure|detail|\bI\b"
)


def _is_unexplained_decline(case: TestCase, scores: CaseScores) -> bool:
    expects_nothing = not (case.references or case.has_evidence or case.expected_facts or case.must_include)
    is_due = case.is_due_to_answer and case.retrieved_contexts is not None and not case.error
    return bool(scores.declined) and is_due and expects_nothing


def _with_rubrics(case: TestCase) -> TestCase:
    criteria = rubric_criteria((case.model_extra or {}).get("rubrics"))
    if not criteria or "criteria" in case.model_fields_set:
        return case
    return case.model_copy(update={"criteria": criteria})


class Scorer:
    """Scores test cases on their suites' metrics.

    `only` names the metrics to score, in place of each suite's own.
    """

    def __init__(self, context: Context, only: Sequence[str] = (), *, retrieval_only: bool = False) -> None:
        self.context = context
        self.config = config = context.config
        self.only = list(only)
        self.retrieval_only = retrieval_only
        self.judge = judges.identity(config.judge, context.workspace.root)
        self.spent: list[Usage] = []
        self.dropped = DroppedOptions()
        self.runners = [JudgeRunner(stage, context, self.spent, self.dropped) for stage in judges.stages(config.judge)]
        self.suites = {name: SuiteMetrics(suite, context, only) for name, suite in config.suites.items()}
        self.own = {
            name: metric
            for suite in self.suites.values()
            for name, metric in suite.listed.items()
            if not is_built_in(metric)
        }
        self._warned: set[str] = set()

    @classmethod
    def deciding_on(cls, metric: str, context: Context) -> Self:
        """A scorer of one metric, each of whose verdicts matters as if it decided an outcome."""
        config = context.config
        strict = {name: suite.model_copy(update={"thresholds": {metric: 1.0}}) for name, suite in config.suites.items()}
        return cls(replace(context, config=config.model_copy(update={"suites": strict})), [metric])

    def settings(self, suites: set[str]) -> Json:
        """All that affects the scores of these suites, besides the cases."""

        def of_suite(metrics: SuiteMetrics) -> Json:
            optional = {name for name in ("metric_options", "criteria", "language") if getattr(metrics.suite, name)}
            given = metrics.suite.model_dump(mode="json", include={"thresholds", "labels", "structure", *optional})
            return given | {"metrics": list(metrics.listed)}

        chosen = {name: of_suite(metrics) for name, metrics in self.suites.items() if name in suites}
        return {"judge": self.judge, "metrics": self.only, "suites": secrets.public(chosen)}

    @property
    def uses_own_code(self) -> bool:
        """The user's code may change under one name, so its scores are never reused."""
        return ":" in self.config.judge.name or bool(self.own)

    def metrics_for(self, case: Golden) -> list[Metric]:
        metrics = self.suites[self.config.suite_name(case)].for_golden(case)
        if self.only or not self.retrieval_only:
            return metrics
        # A run that only retrieved needs no judge for goldens that name their evidence.
        return [
            item
            for item in metrics
            if "response" not in item.needs
            and item.shows != "tools"
            and not (item.is_judged and case.has_evidence and is_built_in(item))
        ]

    def case_scorer(self, case: TestCase) -> CaseScorer:
        return CaseScorer(case, self.metrics_for(case), self.config.suite_of(case))

    def models(self, cases: Sequence[TestCase]) -> dict[str, str | None]:
        """The models that the judge needs for these cases, each with its revision."""
        languages = {judge_input.language for case in cases if (judge_input := self.case_scorer(case).judge_input)}
        return {
            name: revision
            for language in sorted(languages, key=lambda language: language.code)
            for name, revision in judges.models(self.config.judge, self.context.workspace.root, language).items()
        }

    def check(self, goldens: Sequence[Golden]) -> None:
        """Refuses what the judge cannot do, before anything is spent."""
        if self.config.judge.name != "local":
            return
        for golden in goldens:
            for metric in self.metrics_for(golden):
                if metric.needs_chat and (metric.parts(golden) or not is_built_in(metric)):
                    raise HarnessError(
                        f"Golden {golden.id} is scored on `{metric.name}`. {NO_CHAT} Or leave it out with --metrics."
                    )

    def as_expected(self, cases: Sequence[TestCase]) -> list[TestCase]:
        """The cases, with `expect: abstain` for each whose reference itself declines.

        For a chat judge, RAGAS's `rubrics` are a criterion.
        """
        if self.config.judge.model:
            cases = [_with_rubrics(case) for case in cases]
        prepared = with_earlier_turns(cases)
        positions = [position for position, case in enumerate(prepared) if self._reference_may_decline(case)]

        def answered(number: int, answers: Answers) -> None:
            if answers.declined:
                position = positions[number]
                prepared[position] = prepared[position].model_copy(update={"expect": "abstain"})

        self.runners[0].ask([self._about_reference(prepared[position]) for position in positions], answered)
        return prepared

    def _language(self, case: TestCase) -> Language:
        return language_of(case, self.config.suite_of(case))

    def _reference_may_decline(self, case: TestCase) -> bool:
        """True if it is worth asking the judge whether this case's reference declines."""
        text = case.reference or ""
        if "expect" in case.model_fields_set or len(text) > 400 or case.response is None or case.also_correct:
            return False
        if not text or not any(metric.is_judged for metric in self.metrics_for(case)):
            return False
        if self._language(case).is_english:
            return bool(_DENIES.search(text) and _OF_KNOWING.search(text))
        return length(text) >= 3

    def _about_reference(self, case: TestCase) -> JudgeInput:
        """Shows the judge the reference as if it were the response, and asks whether it declines."""
        reference = case.reference or ""
        asks = MetricAsks("", None, True, (Declines(reference),))
        return JudgeInput(case.user_input, reference, (), (), (asks,), (), self._language(case))

    def score(self, cases: Sequence[TestCase], done: Callable[[TestCase, CaseScores], None]) -> None:
        """Calls `done` for each case as soon as its scores are known. `outcomes` turns them into a pass or a fail."""

        def finish(case_scorer: CaseScorer) -> None:
            scores = case_scorer.scores()
            for score in scores.scores.values():
                if score.details.get("unreadable") and score.reason not in self._warned:
                    self._warned.add(score.reason)
                    log.warning("%s: not scored. %s", scores.id, score.reason)
            if _is_unexplained_decline(case_scorer.case, scores):
                declines.append((case_scorer.stored, scores))
            else:
                done(case_scorer.stored, scores)

        declines: list[tuple[TestCase, CaseScores]] = []
        waiting = []
        with progress("Scoring", len(cases) if len(cases) >= 2000 else 0) as advance:
            for case_scorer in map(self.case_scorer, cases):
                if case_scorer.judge_input:
                    waiting.append(case_scorer)
                else:
                    case_scorer.fill(_NOT_ASKED, self.runners[0].label)
                    finish(case_scorer)
                advance(1)
        for runner in self.runners:
            waiting = self._put_to(runner, waiting, finish)
        self._explain_declines(declines, done)

    def _explain_declines(
        self, declines: Sequence[tuple[TestCase, CaseScores]], done: Callable[[TestCase, CaseScores], None]
    ) -> None:
        """Asks whether any context bears on the question. If none does, declining was right."""
        asking = []
        for case, scores in declines:
            if has_contexts(case) and any(score.judge for score in scores.scores.values()):
                asking.append((case, scores))
            else:
                done(case, scores.model_copy(update={"contexts_relevant": None if has_contexts(case) else False}))

        def judge_input(case: TestCase) -> JudgeInput:
            request = MetricAsks(ContextRelevance.name, None, False, (RelevantPassages(case.retrieved_contexts or ()),))
            return judge_input_of(case, (request,), self._language(case))

        def answered(index: int, answers: Answers) -> None:
            (case, scores), useful = asking[index], answers.findings[0][0].useful
            done(case, scores.model_copy(update={"contexts_relevant": any(useful) if useful else None}))

        self.runners[0].ask([judge_input(case) for case, _ in asking], answered)

    def _put_to(
        self, runner: JudgeRunner, case_scorers: list[CaseScorer], finish: Callable[[CaseScorer], None]
    ) -> list[CaseScorer]:
        """Gives the cases that are left for the next judge."""
        left: list[CaseScorer] = []
        held_back: list[tuple[int, Answers]] = []

        def fill(index: int, answers: Answers) -> None:
            case_scorer = case_scorers[index]
            case_scorer.fill(answers, runner.label)
            if runner is not self.runners[-1]:
                case_scorer.reopen()
                if case_scorer.judge_input:
                    left.append(case_scorer)
                    return
            finish(case_scorer)

        def hold_back(index: int, answers: Answers) -> None:
            held_back.append((index, answers))

        inputs = [case_scorer.judge_input for case_scorer in case_scorers if case_scorer.judge_input]
        # A user's metric may block, or be async, so it runs outside the event loop.
        runner.ask(inputs, hold_back if self.own else fill)
        for index, answers in held_back:
            fill(index, answers)
        return left

    def calls_saved(self, rows: Sequence[tuple[TestCase, CaseScores]]) -> Json:
        """Counts the cases and calls that a cascade sent to the chat model, and the calls that it saved."""
        if len(self.runners) == 1:
            return {}
        chat, counts = self.runners[-1], dict.fromkeys(("cases", "sent", "calls", "calls_saved"), 0)
        for case, scores in rows:
            if whole := self.case_scorer(case).judge_input:
                sent = tuple(item for item in whole.requests if scores.scores[item.metric].judge == chat.label)
                calls = chat.spending(replace(whole, requests=sent)).calls
                counts["cases"] += 1
                counts["sent"] += bool(sent)
                counts["calls"] += calls
                counts["calls_saved"] += chat.spending(whole).calls - calls
        return {"cascade": counts}

    def judged(self, cases: Sequence[TestCase]) -> list[tuple[TestCase, CaseScores]]:
        """The scores of some cases that belong to no run, in the cases' order."""
        by_case: dict[int, CaseScores] = {}

        def keep(case: TestCase, scores: CaseScores) -> None:
            by_case[id(case)] = scores

        self.score(cases, keep)
        outcomes = self.outcomes(cases)
        return [(case, outcomes.decide(case, by_case[id(case)])) for case in cases]

    def outcomes(self, cases: Sequence[TestCase]) -> Outcomes:
        return Outcomes(
            cases, self.config, {name for suite in self.suites.values() for name in suite.listed if self.only}
        )
