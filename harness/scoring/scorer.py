"""The one way to score: gathers what the metrics ask, has the judge answer, and decides each case."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

from harness import judges
from harness.config import secrets
from harness.errors import HarnessError
from harness.formats.importing.conversations import with_rubrics
from harness.judges.base import NO_CHAT, Answers, Ask, Declines, Finding, JudgeInput, MetricAsks, RelevantPassages
from harness.metrics import Metric
from harness.metrics.base import has_contexts
from harness.metrics.context_relevance import ContextRelevance
from harness.models.dropped import DroppedOptions
from harness.records import CaseScores, Golden, Json, TestCase, Usage
from harness.runtime.context import Context
from harness.runtime.events import progress
from harness.scoring.earlier_turns import with_earlier_turns
from harness.scoring.judging import CachedJudge
from harness.scoring.open_case import OpenCase, judge_input_of, language_of
from harness.scoring.outcomes import Outcomes
from harness.scoring.suite_metrics import SuiteMetrics, is_built_in
from harness.storage.labels import LabelBook
from harness.text.language import Language
from harness.text.scripts import length

log = logging.getLogger(__name__)
_NOT_ASKED = Answers()
_REFERENCE_WORDS = range(2, 70)  # a reference of another length is not read for whether it declines
# Any other judge than the local one costs a call, so it is asked only about a reference that denies something.
_DENIES = re.compile(r"(?i)\b(?:no|not|none|nothing|cannot|unable|unanswerable|insufficient)\b|n['’]t\b")
Done = Callable[[TestCase, CaseScores], None]


def _is_unexplained_decline(case: TestCase, scores: CaseScores) -> bool:
    expects_nothing = not (case.references or case.has_evidence or case.expected_facts or case.must_include)
    is_due = case.is_due_to_answer and case.retrieved_contexts is not None and not case.error
    return bool(scores.declined) and is_due and expects_nothing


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
        self.judges = [CachedJudge(stage, context, self.spent, self.dropped) for stage in judges.stages(config.judge)]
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

    def open(self, case: TestCase) -> OpenCase:
        return OpenCase(case, self.metrics_for(case), self.config.suite_of(case))

    def models(self, cases: Sequence[TestCase]) -> dict[str, str | None]:
        """The models that the judge needs for these cases, each with its revision."""
        languages = {judge_input.language for case in cases if (judge_input := self.open(case).judge_input)}
        return {
            name: revision
            for language in sorted(languages, key=lambda language: language.code)
            for name, revision in judges.models(self.config.judge, self.context.workspace.root, language).items()
        }

    def check(self, goldens: Sequence[Golden]) -> None:
        """Refuses what the judge cannot do, before anything is spent."""
        for golden in goldens:
            for criterion in (*self.config.suite_of(golden).criteria, *golden.stated_criteria):
                if criterion.is_ambiguous:
                    raise HarnessError(
                        f'Golden {golden.id}: `threshold: 1` of "{criterion.text}" could be its first level or its top '
                        f"one. Write `level: 1` or `level: {len(criterion.levels)}` in its place."
                    )
        if self.config.judge.name != "local":
            return
        for golden in goldens:
            for metric in self.metrics_for(golden):
                if metric.needs_chat and (metric.parts(golden) or not is_built_in(metric)):
                    raise HarnessError(
                        f"Golden {golden.id} is scored on `{metric.name}`. {NO_CHAT} Or leave it out with --metrics."
                    )

    def prepare(self, cases: Sequence[TestCase]) -> list[TestCase]:
        """The cases as they are scored: with their earlier turns, and `expect: abstain` if their reference declines.

        For a chat judge, RAGAS's `rubrics` are a criterion.
        """
        if self.config.judge.model:
            cases = [with_rubrics(case) for case in cases]
        prepared = with_earlier_turns(cases)
        positions = [position for position, case in enumerate(prepared) if self._reference_may_decline(case)]

        def answered(number: int, answers: Answers) -> None:
            if answers.declined:
                position = positions[number]
                prepared[position] = prepared[position].model_copy(update={"expect": "abstain"})

        self.judges[0].ask([self._about_reference(prepared[position]) for position in positions], answered)
        return prepared

    def _language(self, case: TestCase) -> Language:
        return language_of(case, self.config.suite_of(case))

    def _reference_may_decline(self, case: TestCase) -> bool:
        if "expect" in case.model_fields_set or case.response is None or case.also_correct:
            return False
        if self.judges[0].settings.name != "local" and not _DENIES.search(case.reference or ""):
            return False
        return length(case.reference or "") in _REFERENCE_WORDS and any(
            metric.is_judged and "response" in metric.needs for metric in self.metrics_for(case)
        )

    def _about_reference(self, case: TestCase) -> JudgeInput:
        """Shows the judge the reference as if it were the response, and asks whether it declines."""
        reference = case.reference or ""
        asks = MetricAsks("", None, True, (Declines(reference),))
        return JudgeInput(case.user_input, reference, (), (), (asks,), (), self._language(case))

    def score(self, cases: Sequence[TestCase], outcomes: Outcomes, done: Done) -> None:
        """Scores prepared cases, and calls `done` for each as soon as its scores, outcome and cause are known."""

        def decided(case: TestCase, scores: CaseScores) -> None:
            done(case, outcomes.decide(case, scores))

        def finish(open_case: OpenCase) -> None:
            scores = open_case.scores()
            for score in scores.scores.values():
                if score.details.get("unreadable") and score.reason not in self._warned:
                    self._warned.add(score.reason)
                    log.warning("%s: not scored. %s", scores.id, score.reason)
            if _is_unexplained_decline(open_case.case, scores):
                declines.append((open_case.stored, scores))
            else:
                decided(open_case.stored, scores)

        declines: list[tuple[TestCase, CaseScores]] = []
        waiting = []
        with progress("Scoring", len(cases) if len(cases) >= 2000 else 0) as advance:
            for open_case in map(self.open, cases):
                if open_case.judge_input:
                    waiting.append(open_case)
                else:
                    open_case.fill(_NOT_ASKED, self.judges[0].label)
                    finish(open_case)
                advance(1)
        for judge in self.judges:
            waiting = self._put_to(judge, waiting, finish)
        self._explain_declines(declines, decided)

    def _explain_declines(self, declines: Sequence[tuple[TestCase, CaseScores]], done: Done) -> None:
        """Asks whether any context bears on the question. If none does, declining was right."""
        asking = []
        for case, scores in declines:
            if has_contexts(case) and any(score.judge for score in scores.scores.values()):
                asking.append((case, scores))
            else:
                done(case, scores.model_copy(update={"contexts_relevant": None if has_contexts(case) else False}))

        findings = self.relevance([case for case, _ in asking])
        for (case, scores), finding in zip(asking, findings, strict=True):
            done(case, scores.model_copy(update={"contexts_relevant": any(finding.useful) if finding.useful else None}))

    def relevance(self, cases: Sequence[TestCase]) -> list[Finding]:
        """For each case, which of its contexts bear on its question."""
        asked = [(case, [RelevantPassages(case.retrieved_contexts or ())]) for case in cases]
        return [findings[0] for findings in self.findings(asked)]

    def findings(self, asked: Sequence[tuple[TestCase, Sequence[Ask]]]) -> list[list[Finding]]:
        """What the first judge finds for some asks about each case, outside any metric."""
        found: dict[int, list[Finding]] = {}

        def answered(index: int, answers: Answers) -> None:
            found[index] = answers.findings[0]

        inputs = [
            judge_input_of(case, (MetricAsks(ContextRelevance.name, None, False, tuple(asks)),), self._language(case))
            for case, asks in asked
        ]
        self.judges[0].ask(inputs, answered)
        return [found[index] for index in range(len(inputs))]

    def _put_to(
        self, judge: CachedJudge, open_cases: list[OpenCase], finish: Callable[[OpenCase], None]
    ) -> list[OpenCase]:
        """Gives the cases that are left for the next judge."""
        left: list[OpenCase] = []
        held_back: list[tuple[int, Answers]] = []

        def fill(index: int, answers: Answers) -> None:
            open_case = open_cases[index]
            open_case.fill(answers, judge.label)
            if judge is not self.judges[-1]:
                open_case.reopen()
                if open_case.judge_input:
                    left.append(open_case)
                    return
            finish(open_case)

        def hold_back(index: int, answers: Answers) -> None:
            held_back.append((index, answers))

        inputs = [open_case.judge_input for open_case in open_cases if open_case.judge_input]
        # A user's metric may block, or be async, so it runs outside the event loop.
        judge.ask(inputs, hold_back if self.own else fill)
        for index, answers in held_back:
            fill(index, answers)
        return left

    def calls_saved(self, rows: Sequence[tuple[TestCase, CaseScores]]) -> Json:
        """Counts the cases and calls that a cascade sent to the chat model, and the calls that it saved."""
        if len(self.judges) == 1:
            return {}
        chat, counts = self.judges[-1], dict.fromkeys(("cases", "sent", "calls", "calls_saved"), 0)
        for case, scores in rows:
            if whole := self.open(case).judge_input:
                sent = tuple(item for item in whole.requests if scores.scores[item.metric].judge == chat.label)
                calls = chat.spending(replace(whole, requests=sent)).calls
                counts["cases"] += 1
                counts["sent"] += bool(sent)
                counts["calls"] += calls
                counts["calls_saved"] += chat.spending(whole).calls - calls
        return {"cascade": counts}

    def judged(self, cases: Sequence[TestCase]) -> list[tuple[TestCase, CaseScores]]:
        """Prepares and scores some cases that belong to no run, and gives them in their order. No label counts."""
        prepared, by_case = self.prepare(cases), dict[int, CaseScores]()
        self.score(prepared, self.outcomes(prepared), lambda case, scores: by_case.update({id(case): scores}))
        return [(case, by_case[id(case)]) for case in prepared]

    def outcomes(self, cases: Sequence[TestCase], labels: LabelBook | None = None) -> Outcomes:
        named = {name for suite in self.suites.values() for name in suite.listed if self.only}
        return Outcomes(cases, self.config, self.metrics_for, named, labels)
