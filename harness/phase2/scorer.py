"""Scores test cases: gathers what the metrics ask, has the judge answer, and holds the scores to thresholds."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from harness import judges
from harness.config import secrets
from harness.errors import HarnessError
from harness.formats.conversations import rubric_criteria
from harness.judges.base import Answers, Bearing, Brief, Declines, Request
from harness.judges.local.bundles import bundle_for
from harness.judges.local.judge import NO_CHAT
from harness.metrics import Metric
from harness.metrics.base import has_contexts
from harness.metrics.context_relevance import ContextRelevance
from harness.models.dropped import DroppedOptions
from harness.phase2.earlier_turns import with_earlier_turns
from harness.phase2.listing import SuiteMetrics, is_built_in
from harness.phase2.panel import Panel
from harness.phase2.sheet import Sheet, brief_of, language_of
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
        self.panels = [Panel(stage, context, self.spent, self.dropped) for stage in judges.stages(config.judge)]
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

    def sheet(self, case: TestCase) -> Sheet:
        return Sheet(case, self.metrics_for(case), self.config.suite_of(case))

    def models(self, cases: Sequence[TestCase]) -> dict[str, str | None]:
        """Those that the judge needs for these cases."""
        bundles = {bundle_for(brief.language) for case in cases if (brief := self.sheet(case).brief)}
        return {
            name: revision
            for bundle in bundles
            for name, revision in judges.models(self.config.judge, self.context.workspace.root, bundle).items()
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

        def may_decline(case: TestCase) -> bool:
            text = case.reference or ""
            if "expect" in case.model_fields_set or len(text) > 400 or case.response is None or case.also_correct:
                return False
            if not text or not any(item.is_judged for item in self.metrics_for(case)):
                return False
            if language(case).is_english:
                return bool(_DENIES.search(text) and _OF_KNOWING.search(text))
            return length(text) >= 3

        def language(case: TestCase) -> Language:
            return language_of(case, self.config.suite_of(case))

        def of_reference(case: TestCase) -> Brief:
            text = case.reference or ""
            return Brief(
                case.user_input, text, (), (), (Request("", None, True, (Declines(text),)),), (), language(case)
            )

        def graded(case: TestCase) -> TestCase:
            rubric = rubric_criteria((case.model_extra or {}).get("rubrics"))
            return (
                case.model_copy(update={"criteria": rubric})
                if rubric and "criteria" not in case.model_fields_set
                else case
            )

        found = with_earlier_turns(list(map(graded, cases)) if self.config.judge.model else cases)
        doubtful = [index for index, case in enumerate(cases) if may_decline(case)]

        def answered(number: int, answers: Answers) -> None:
            if answers.declined:
                found[doubtful[number]] = found[doubtful[number]].model_copy(update={"expect": "abstain"})

        self.panels[0].ask(
            [of_reference(cases[index]) for index in doubtful],
            answered,
        )
        return found

    def score(self, cases: Sequence[TestCase], done: Callable[[TestCase, CaseScores], None]) -> None:
        """Calls `done` for each case as soon as its scores are known. `outcomes` turns them into a pass or a fail."""

        def finish(sheet: Sheet) -> None:
            scores = sheet.scores()
            for score in scores.scores.values():
                if score.details.get("unreadable") and score.reason not in self._warned:
                    self._warned.add(score.reason)
                    log.warning("%s: not scored. %s", scores.id, score.reason)
            if _is_unexplained_decline(sheet.case, scores):
                declines.append((sheet.stored, scores))
            else:
                done(sheet.stored, scores)

        declines: list[tuple[TestCase, CaseScores]] = []
        waiting = []
        with progress("Scoring", len(cases) if len(cases) >= 2000 else 0) as advance:
            for sheet in map(self.sheet, cases):
                if sheet.brief:
                    waiting.append(sheet)
                else:
                    sheet.fill(_NOT_ASKED, self.panels[0].label)
                    finish(sheet)
                advance(1)
        for panel in self.panels:
            waiting = self._put_to(panel, waiting, finish)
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

        def brief(case: TestCase) -> Brief:
            request = Request(ContextRelevance.name, None, False, (Bearing(case.retrieved_contexts or ()),))
            return brief_of(case, (request,), language_of(case, self.config.suite_of(case)))

        def answered(index: int, answers: Answers) -> None:
            (case, scores), useful = asking[index], answers.findings[0][0].useful
            done(case, scores.model_copy(update={"contexts_relevant": any(useful) if useful else None}))

        self.panels[0].ask([brief(case) for case, _ in asking], answered)

    def _put_to(self, panel: Panel, sheets: list[Sheet], finish: Callable[[Sheet], None]) -> list[Sheet]:
        """Gives the sheets that are left for the next judge."""
        left: list[Sheet] = []
        later: list[tuple[int, Answers]] = []

        def fill(index: int, answers: Answers) -> None:
            sheet = sheets[index]
            sheet.fill(answers, panel.label)
            if panel is not self.panels[-1]:
                sheet.reopen()
            left.append(sheet) if panel is not self.panels[-1] and sheet.brief else finish(sheet)

        # A user's metric may block, or be async, so it runs outside the event loop.
        panel.ask(
            [sheet.brief for sheet in sheets if sheet.brief], (lambda *given: later.append(given)) if self.own else fill
        )
        for index, answers in later:
            fill(index, answers)
        return left

    def calls_saved(self, rows: Sequence[tuple[TestCase, CaseScores]]) -> Json:
        """For a cascade: the cases and calls that went to the chat model, and the calls that it alone would make."""
        if len(self.panels) == 1:
            return {}
        chat, counts = self.panels[-1], dict.fromkeys(("cases", "sent", "calls", "calls_saved"), 0)
        for case, scores in rows:
            if whole := self.sheet(case).brief:
                sent = tuple(item for item in whole.requests if scores.scores[item.metric].judge == chat.label)
                calls = chat.spending(replace(whole, requests=sent)).calls
                for name, count in zip(counts, (1, bool(sent), calls, chat.spending(whole).calls - calls), strict=True):
                    counts[name] += count
        return {"cascade": counts}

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
