"""The two phases. Each takes a `RunSpec`, its fields as keywords, or both."""

from typing import Any

from harness.evaluation import downloads
from harness.evaluation.answering import AnsweringPhase
from harness.evaluation.scoring import ScoringPhase
from harness.evaluation.sources import Source
from harness.formats.turns import by_turn
from harness.goldens import selection
from harness.planning.engine import Engine, working
from harness.planning.plan import Plan, plan_of, workspace_of
from harness.planning.spec import RunSpec
from harness.report.results import Results
from harness.runtime.context import Context
from harness.storage.runs import Run


def _answer(plan: Plan, context: Context, scoring: ScoringPhase | None = None) -> Run:
    golden_set = selection.load_set(plan)
    goldens = selection.select(golden_set.goldens, plan)
    if scoring:
        scoring.scorer.check(by_turn(goldens))
    downloads.announce(plan, context, goldens, scoring.scorer if scoring else None)
    answering = AnsweringPhase(plan, context, goldens)
    answering.warn_of_problems()
    name = plan.spec.name or plan.workspace.new_name()
    answering.refuse_finished(name, to_be_scored=bool(scoring))
    if scoring:
        scoring.check_resume(name, {str(golden.suite) for golden in goldens})
    return answering.run(name, golden_set.version, to_be_scored=bool(scoring))


def answer(spec: RunSpec | None = None, *, engine: Engine | None = None, **options: Any) -> Run:
    """Phase 1: runs the goldens through the pipeline or the target, and stores the test cases."""
    plan = plan_of(RunSpec.of(options, spec))
    with working(plan, engine) as context:
        return _answer(plan, context)


def score(source: Any = None, spec: RunSpec | None = None, *, engine: Engine | None = None, **options: Any) -> Results:
    """Phase 2: scores a run, the latest by default, or test cases in a file or in memory."""
    spec = RunSpec.of(options, spec)
    to_score = Source.find(workspace_of(spec), source, spec.file_map)
    plan = plan_of(spec, to_score.manifest)
    with working(plan, engine) as context:
        scoring = ScoringPhase(plan, context, retrieval_only=to_score.retrieval_only)
        return scoring.run(to_score, spec.name, rescore=spec.goldens is not None)


def run(spec: RunSpec | None = None, *, engine: Engine | None = None, **options: Any) -> Results:
    """Both phases."""
    plan = plan_of(RunSpec.of(options, spec))
    with working(plan, engine) as context:
        scoring = ScoringPhase(plan, context, retrieval_only=plan.spec.retrieval_only)
        answered = _answer(plan, context, scoring)
        return scoring.run(Source.of_run(answered), answered.name)
