"""Scores test cases: asks the judge what the metrics need, applies the formulas, and holds them to thresholds."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from harness.config import Config, Requests, Suite, secrets
from harness.errors import CaseError, HarnessError, choices, describe
from harness.models.dropped import DroppedOptions
from harness.phase1.resources import Resources
from harness.phase2 import judges
from harness.phase2.judges.base import Assessment, Finding, Judge, Question
from harness.phase2.metrics import REGISTRY, Metric, Subject, custom
from harness.phase2.metrics.expectations import stated_by
from harness.phase2.replies import without_thinking
from harness.records import CaseScores, Json, Score, TestCase, Usage
from harness.runtime.events import progress
from harness.storage.cache import Cache
from harness.storage.outcomes import Outcomes

log = logging.getLogger(__name__)
ORDER = ("faithfulness", "answer_relevancy", "context_precision", "context_recall", "answer_correctness",
         "answer_completeness", "retrieval_hit", "retrieval_recall", "mrr", "ndcg", "facts", "rubric", "abstention",
         "exact_match", "verdict", "rule_precision", "rule_recall")  # fmt: skip
_NO_RESPONSE = Score.not_checked("The case has no response.", "response")
_EXPECTS_NO_ANSWER = Score.not_applicable("The golden expects no answer.")


def metric_name(reference: str) -> str:
    """A user's metric goes by its function's name."""
    return reference.rpartition(":")[2].rpartition(".")[2]


def in_order(names: Sequence[str] | set[str]) -> list[str]:
    return sorted(names, key=lambda name: (ORDER.index(name) if name in ORDER else len(ORDER), name))


def _as_answered(case: TestCase) -> TestCase:
    """The case as it is scored. A reasoning model's thoughts stay in the run, and are no part of its answer."""
    answer = case.response and without_thinking(case.response)
    return case if answer == case.response else case.model_copy(update={"response": answer})


class Judging:
    """The job that hears cases. It makes its judge where it runs."""

    batch_size = 1

    def __init__(self, config: Config, requests: Requests, cache: Cache, root: Path) -> None:
        self._arguments = config.judge, requests, config.prices, cache, root

    @cached_property
    def judge(self) -> Judge:
        return judges.make(*self._arguments)

    @property
    def concurrency(self) -> int:
        return self.judge.concurrency

    async def __call__(self, batch: list[Question]) -> list[Assessment]:
        try:
            return [await self.judge.assess(batch[0])]
        except (HarnessError, OSError):
            raise
        except Exception as error:
            said = secrets.scrub(str(error) if isinstance(error, CaseError) else f"The judge failed: {describe(error)}")
            return [Assessment(findings={name: [Finding(error=said)] for name in batch[0].metrics})]


class Scorer:
    """`only` names the metrics to score, in place of each suite's own."""

    def __init__(
        self, config: Config, resources: Resources, only: Sequence[str] = (), *, retrieval_only: bool = False
    ) -> None:
        self.config = config
        self.resources = resources
        self.only = list(only)
        self.retrieval_only = retrieval_only
        self.judge = judges.identity(config.judge, resources.workspace.root)
        self.spent: list[Usage] = []
        self.dropped = DroppedOptions()
        self._metrics = {name: self._listed(suite) for name, suite in config.suites.items()}
        self._warned: set[str] = set()

    def _listed(self, suite: Suite) -> dict[str, Metric]:
        defaults = in_order([name for name, item in REGISTRY.items() if suite.kind in item.kinds])
        references: dict[str, str] = {}
        for reference in self.only or suite.metrics or defaults:
            if (other := references.setdefault(metric_name(reference), reference)) != reference:
                raise HarnessError(f"The metrics '{other}' and '{reference}' have one name. Rename one of them.")
        listed = {name: self._metric(reference) for name, reference in references.items()}
        known = {*REGISTRY, *listed, *map(metric_name, suite.metrics or ())}
        for name in (*suite.thresholds, suite.primary_metric):
            if name not in known and (name != "pass_rate" or name in suite.thresholds):
                raise HarnessError(f"The config names the unknown metric '{name}'. {choices(name, known)}")
        return listed

    def _metric(self, name: str) -> Metric:
        if name in REGISTRY:
            return REGISTRY[name]
        if ":" not in name:
            raise HarnessError(f"Unknown metric '{name}'. {choices(name, REGISTRY)}")
        if metric_name(name) in (*REGISTRY, "pass_rate", "consistency"):
            raise HarnessError(f"Your metric '{name}' has the name of a built-in one. Rename the function.")
        return custom.from_function(metric_name(name), self.resources.load(name))

    def settings(self, suites: set[str]) -> Json:
        """All that affects the scores of these suites, besides the cases."""
        scoring = {"thresholds", "labels", "structure"}
        return {
            "judge": self.judge,
            "metrics": self.only,
            "suites": {
                name: suite.model_dump(mode="json", include=scoring) | {"metrics": list(self._metrics[name])}
                for name, suite in self.config.suites.items()
                if name in suites
            },
        }

    @property
    def uses_own_code(self) -> bool:
        """The user's code may change under one name, so its scores are never reused."""
        return ":" in self.config.judge.name or any(
            name not in REGISTRY for listed in self._metrics.values() for name in listed
        )

    def _metrics_for(self, case: TestCase) -> list[Metric]:
        listed = self._metrics[self.config.suite_name(case)]
        if self.only:
            return list(listed.values())
        metrics = list((listed | {name: REGISTRY[name] for name in stated_by(case)}).values())
        if not self.retrieval_only:
            return metrics
        # A run that only retrieved needs no judge for goldens that name their evidence.
        return [item for item in metrics if not item.needs_response and not (item.formula and case.has_evidence)]

    def _excused(self, item: Metric, case: TestCase) -> Score | None:
        if case.error and (item.needs_response or item.name not in REGISTRY or case.retrieved_contexts is None):
            return Score.error(f"Phase 1 failed: {case.error}")
        if case.expect != "answer" and item.name in REGISTRY and item.name not in ("abstention", "rubric"):
            return _EXPECTS_NO_ANSWER
        if item.needs_response and case.response is None:
            return _NO_RESPONSE
        return None

    def question(self, case: TestCase) -> Question | None:
        """What the judge must be asked about a case, if anything."""
        case = _as_answered(case)
        subject = Subject(case, self.config.suite_of(case))
        judged = [item for item in self._metrics_for(case) if item.formula and not self._excused(item, case)]
        wanted = [item.name for item in judged if item.settle(subject) is None]
        if not wanted:
            return None
        contexts = case.retrieved_contexts or []
        return Question(
            user_input=case.user_input,
            response=case.response or "",
            contexts=contexts,
            references=case.references,
            metrics=wanted,
        )

    def cache_key(self, question: Question) -> str:
        return Cache.key("assessment", self.judge, self.models, question.model_dump())

    @cached_property
    def models(self) -> dict[str, str | None]:
        return judges.models(self.config.judge)

    def score(self, cases: Sequence[TestCase], done: Callable[[TestCase, CaseScores], None]) -> None:
        """Calls `done` for each case as soon as its scores are known. `outcomes` turns them into a pass or a fail."""
        cache = Cache() if ":" in self.config.judge.name else self.resources.cache
        waiting: dict[str, list[TestCase]] = defaultdict(list)
        questions: dict[str, Question] = {}
        unheard = Assessment()
        with progress("Scoring", len(cases) if len(cases) >= 2000 else 0) as advance:
            for case in cases:
                if (question := self.question(case)) is None:
                    done(case, self._scores(case, unheard))
                elif (stored := cache.get(key := self.cache_key(question))) is not None:
                    done(case, self._scores(case, Assessment.model_validate(stored)))
                else:
                    waiting[key].append(case)
                    questions[key] = question
                advance(1)
        keys = list(questions)
        heard: list[tuple[TestCase, Assessment]] = []

        def assessed(index: int, assessment: Assessment) -> None:
            self.spent += [assessment.usage] if assessment.usage else []
            if not assessment.has_error:
                cache.put(keys[index], assessment.model_dump(mode="json", exclude_defaults=True, exclude={"usage"}))
            for case in waiting[keys[index]]:
                # A user's metric may block, or be async, so it runs outside the event loop once the judge is done.
                heard.append((case, assessment)) if self._has_own_metric(case) else done(
                    case, self._scores(case, assessment)
                )

        if keys:
            executor = self.resources.executor
            job = self.resources.once(
                ("judge", self.config.judge),
                lambda: Judging(self.config, executor.share(self.config.requests), self.resources.cache, executor.root),
            )
            executor.run(job, list(questions.values()), assessed, f"Judging: {self.config.judge.name}")
        for case, assessment in heard:
            done(case, self._scores(case, assessment))

    def judged(self, cases: Sequence[TestCase]) -> list[tuple[TestCase, CaseScores]]:
        """The scores of some cases that belong to no run, in the cases' order."""
        found: dict[int, CaseScores] = {}
        self.score(cases, lambda case, scores: found.__setitem__(id(case), scores))
        outcomes = self.outcomes(cases)
        return [(case, outcomes.decide(case, found[id(case)])) for case in cases]

    def outcomes(self, cases: Sequence[TestCase]) -> Outcomes:
        return Outcomes(cases, self.config, self.only)

    def _has_own_metric(self, case: TestCase) -> bool:
        return any(name not in REGISTRY for name in self._metrics[self.config.suite_name(case)])

    def _scores(self, case: TestCase, assessment: Assessment) -> CaseScores:
        self.dropped.note(self.config.judge.model or "", assessment.dropped_options)
        subject = Subject(_as_answered(case), self.config.suite_of(case), assessment)
        metrics = self._metrics_for(case)
        scores = {
            item.name: self._held(item, self._excused(item, case) or item.score(subject), subject) for item in metrics
        }
        declined = subject.declined if any(item.needs_response for item in metrics) else None
        return CaseScores(id=case.id, repeat=case.repeat, scores=scores, declined=declined)

    def _held(self, item: Metric, score: Score, subject: Subject) -> Score:
        """The score with its threshold, its pass or fail, and its judge."""
        if score.details.get("unreadable") and score.reason not in self._warned:
            self._warned.add(score.reason)
            log.warning("%s: not scored. %s", subject.case.id, score.reason)
        update: Json = {}
        if item.formula and not score.judge:
            update["judge"] = judges.label(self.judge)
        threshold = subject.suite.threshold(item.name, subject.case)
        if threshold is not None and score.value is not None:
            update |= {"threshold": threshold, "passed": score.value >= threshold - 1e-9}
        elif threshold is not None and score.unchecked:
            update["threshold"] = threshold
        return score.model_copy(update=update) if update else score
