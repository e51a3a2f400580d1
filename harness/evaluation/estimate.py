"""What a command would call and cost, worked out before anything is spent."""

from collections.abc import Sequence
from typing import Any

from harness.evaluation.answering import AnsweringPhase
from harness.evaluation.scoring import ScoringPhase
from harness.evaluation.sources import Source
from harness.goldens import selection
from harness.judges.base import Spending
from harness.models.endpoints import price_of, priced
from harness.phase1.cases import CaseMaker
from harness.phase1.pipeline import Pipeline
from harness.planning.engine import working
from harness.planning.plan import Plan, plan_of, workspace_of
from harness.planning.spec import RunSpec
from harness.records import Json, TestCase, Usage, golden_fields
from harness.retrieval.retrievers import Bm25
from harness.retrieval.search import CatalogSearch
from harness.scoring.scorer import Scorer
from harness.text.words import estimate_tokens

_REPLY_TOKENS = 100


def priced_step(step: str, model: str, spent: Spending, plan: Plan, *, free: bool = False) -> Json:
    usage = Usage(input_tokens=spent.input_tokens, output_tokens=spent.output_tokens)
    line = {"step": step, "model": model, "calls": spent.calls} | priced(
        usage, price_of(model, plan.config.prices)
    ).model_dump()
    return line | {"cost": 0.0} if free or not spent.calls else line


def _judging(cases: Sequence[TestCase], scorer: Scorer, plan: Plan) -> list[Json]:
    chat = scorer.judges[-1]
    if not chat.settings.model:
        return []
    briefs = {judge_input for case in cases if (judge_input := scorer.open(case).judge_input)}
    spent = sum((chat.spending(judge_input) for judge_input in briefs if not chat.stored(judge_input)), Spending())
    step = f"judge {plan.config.judge.name}" + (", at most" if len(scorer.judges) > 1 else "")
    return [priced_step(step, chat.settings.model, spent, plan)]


def _answering(maker: CaseMaker, answering: AnsweringPhase, cases: list[TestCase]) -> list[Json]:
    """Adds the cases that the suite would give to `cases`, with stand-ins for what is not yet known."""
    plan, suite, target, lines = answering.plan, maker.suite, maker.target, []
    tasks = answering.tasks(maker, {case.key: case for case in cases})
    if not isinstance(target, Pipeline):
        waiting = [(task, {"retrieved_contexts": ["word " * suite.chunk_size] * suite.top_k}) for task in tasks]
        lines.append(
            priced_step(f"target {maker.name}", "", Spending(len(tasks)), plan)
            | {"input_tokens": None, "output_tokens": None}
        )
    else:
        search = target.search
        if isinstance(search, CatalogSearch) and suite.embedding.is_hosted and search.retriever.embeds:
            texts = [item.text for item in search.library.chunks] + [golden.user_input for golden, _ in tasks]
            spent = Spending(-(-len(texts) // 64), sum(map(estimate_tokens, texts)))
            lines.append(priced_step(f"embed {maker.name}, at most", suite.embedding.model, spent, plan))
            search.retriever = Bm25()  # stands in, so that no embedding is bought
        if suite.follow_ups == "rewrite" and (count := sum(bool(golden.earlier_messages) for golden, _ in tasks)):
            said = sum(estimate_tokens(message.content) for golden, _ in tasks for message in golden.earlier_messages)
            lines.append(
                priced_step(
                    f"rewrite {maker.name}, at most",
                    suite.generator.model,
                    Spending(count, said + 50 * count, 20 * count),
                    plan,
                    free=suite.generator.is_local,
                )
            )
            target.suite = suite.model_copy(update={"follow_ups": "blend"})  # stands in, so that nothing is generated
        if not target.generates:
            maker.run(tasks, cases.append)
            return lines
        # A stand-in for the retriever gives other prompts than the cache has.
        calls = target.plan(maker.requests(tasks), maker.saving(tasks, cases.append), cached=not lines) if tasks else []
        waiting = [(tasks[index], unfinished.fields) for call in calls for index, unfinished in call.waiting]
        reply = 5 if suite.labels else min(_REPLY_TOKENS, suite.generator.max_tokens or _REPLY_TOKENS)
        spent = Spending(len(calls), sum(estimate_tokens(call.request.prompt) for call in calls), reply * len(calls))
        lines.append(
            priced_step(f"generate {maker.name}", suite.generator.model, spent, plan, free=suite.generator.is_local)
        )
    for (golden, repeat), unfinished in waiting:
        stand_in = f"{golden.id} {repeat} " + "word " * (_REPLY_TOKENS * 4 // 5)
        cases.append(TestCase.model_validate(golden_fields(golden) | unfinished | {"response": stand_in}))
    return lines


def total_of(steps: list[Json]) -> Json:
    costs = [step["cost"] for step in steps]
    return {
        "dry_run": True,
        "calls": sum(step["calls"] for step in steps),
        "cost": None if None in costs else sum(costs),
        "steps": steps,
    }


def steps_of(spec: RunSpec, *, judged: bool) -> list[Json]:
    plan = plan_of(spec)
    with working(plan) as context:
        answering = AnsweringPhase(plan, context, selection.select(selection.load_set(plan).goldens, plan))
        cases = list(answering.resume(spec.name)[1].values()) if spec.name else []
        steps = [line for maker in answering.makers for line in _answering(maker, answering, cases)]
        if judged:
            steps += _judging(cases, ScoringPhase(plan, context, retrieval_only=spec.retrieval_only).scorer, plan)
        return steps


def of_run(spec: RunSpec, *, judged: bool) -> Json:
    """Estimates the calls and the cost of phase 1, and of phase 2 as well if `judged`."""
    return total_of(steps_of(spec, judged=judged))


def of_scoring(source: Any, spec: RunSpec) -> Json:
    to_score = Source.find(workspace_of(spec), source, spec.file_map)
    plan = plan_of(spec, to_score.manifest)
    with working(plan) as context:
        scoring = ScoringPhase(plan, context, retrieval_only=to_score.retrieval_only)
        cases, _ = scoring.cases_of(to_score, rescore=spec.goldens is not None)
        return total_of(_judging(cases, scoring.scorer, plan))
