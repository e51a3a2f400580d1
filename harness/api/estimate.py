"""What a command would call and cost, worked out before anything is spent."""

from collections.abc import Sequence
from pathlib import Path

from harness.api import selection
from harness.api.answering import Answering
from harness.api.options import Options, Setup, workspace_of
from harness.api.scoring import Scoring
from harness.api.sources import Source
from harness.models.endpoints import price_of, priced
from harness.phase1.pipeline import Pipeline
from harness.phase1.resources import Resources
from harness.phase2.judges.base import Question
from harness.phase2.scorer import Scorer
from harness.records import Json, TestCase, Usage, golden_fields
from harness.text.words import estimate_tokens

_REPLY_TOKENS = 100
# For each judge: the tokens of instructions in a call and of a reply, and the calls of each metric.
_JUDGES = {
    "ragas": (
        950,
        150,
        {
            "faithfulness": 2,
            "answer_relevancy": 3,
            "context_recall": 1,
            "answer_correctness": 3,
            "answer_completeness": 2,
        },
    ),
    "deepeval": (
        350,
        150,
        {
            "faithfulness": 3,
            "answer_relevancy": 2,
            "context_precision": 1,
            "context_recall": 1,
            "answer_correctness": 1,
            "answer_completeness": 1,
        },
    ),
}
_LLM_CALLS = (
    ("faithfulness", "answer_relevancy", "abstention"),
    ("context_precision", "context_recall"),
    ("answer_correctness", "answer_completeness"),
)


def _line(step: str, model: str, calls: int, tokens: tuple[int, int], setup: Setup, *, free: bool = False) -> Json:
    usage = priced(Usage(input_tokens=tokens[0], output_tokens=tokens[1]), price_of(model, setup.config.prices))
    return (
        {"step": step, "model": model, "calls": calls}
        | usage.model_dump()
        | ({"cost": 0.0} if free or not calls else {})
    )


def _judge_calls(name: str, question: Question) -> tuple[int, int, int]:
    contexts = sum(map(estimate_tokens, question.contexts))
    answers = estimate_tokens(" ".join([question.user_input, question.response, *question.references]))
    if name == "llm":
        made = [question.wants(*metrics) for metrics in _LLM_CALLS]
        calls = sum(made) + len(question.references) * any(made[1:])
        return calls, calls * (180 + answers) + contexts * sum(made[:2]), calls * 60
    instructions, reply, by_metric = _JUDGES[name]
    by_metric = {"context_precision": len(question.contexts)} | by_metric
    each = {"faithfulness": 1, "answer_relevancy": 1}
    calls = sum(by_metric.get(metric, 0) * each.get(metric, len(question.references)) for metric in question.metrics)
    with_contexts = sum(question.wants(metric) for metric in ("faithfulness", "context_precision", "context_recall"))
    return calls, calls * (instructions + answers) + contexts * with_contexts, calls * reply


def _judging(cases: Sequence[TestCase], scorer: Scorer, setup: Setup) -> list[Json]:
    judge = setup.config.judge
    if judge.name not in ("llm", *_JUDGES):
        return []
    questions = {scorer.cache_key(question): question for case in cases if (question := scorer.question(case))}
    counts = [
        _judge_calls(judge.name, item) for key, item in questions.items() if scorer.resources.cache.get(key) is None
    ]
    calls, given, returned = (sum(count[index] for count in counts) for index in range(3))
    return [_line(f"judge {judge.name}", judge.model or "", calls, (given, returned), setup)]


def _answering(pipeline: Pipeline, answering: Answering, resources: Resources, cases: list[TestCase]) -> list[Json]:
    """Adds the cases that the suite would give to `cases`, with stand-ins for what is not yet known."""
    setup, suite, lines = answering.setup, pipeline.suite, []
    tasks = answering.tasks(pipeline, {case.key: case for case in cases})
    if pipeline.uses_catalog and suite.embedding.is_hosted and suite.retriever not in ("bm25", "all"):
        texts = [item.text for item in resources.library(suite).chunks] + [golden.user_input for golden, _ in tasks]
        lines.append(
            _line(
                f"embed {pipeline.name}, at most",
                suite.embedding.model,
                -(-len(texts) // 64),
                (sum(map(estimate_tokens, texts)), 0),
                setup,
            )
        )
        pipeline.suite = suite.model_copy(update={"retriever": "bm25"})  # stands in, so that no embedding is bought
    if pipeline.retrieval_only:
        pipeline.run(tasks, cases.append)
        return lines
    if suite.target:
        waiting = [(task, {"retrieved_contexts": ["word " * suite.chunk_size] * suite.top_k}) for task in tasks]
        lines.append(
            _line(f"target {pipeline.name}", "", len(tasks), (0, 0), setup)
            | {"input_tokens": None, "output_tokens": None}
        )
    else:
        calls = pipeline.plan(tasks, cases.append, cached=pipeline.suite is suite)  # a stand-in gives other prompts
        waiting = [item for call in calls for item in call.cases]
        reply = 5 if suite.labels else min(_REPLY_TOKENS, suite.generator.max_tokens or _REPLY_TOKENS)
        tokens = sum(estimate_tokens(call.request.prompt) for call in calls), reply * len(calls)
        lines.append(
            _line(
                f"generate {pipeline.name}",
                suite.generator.model,
                len(calls),
                tokens,
                setup,
                free=suite.generator.is_local,
            )
        )
    for (golden, repeat), found in waiting:
        stand_in = f"{golden.id} {repeat} " + "word " * (_REPLY_TOKENS * 4 // 5)
        cases.append(TestCase.model_validate(golden_fields(golden) | found | {"response": stand_in}))
    return lines


def _total(steps: list[Json]) -> Json:
    costs = [step["cost"] for step in steps]
    return {
        "dry_run": True,
        "calls": sum(step["calls"] for step in steps),
        "cost": None if None in costs else sum(costs),
        "steps": steps,
    }


def of_run(cells: Sequence[Options], *, judged: bool) -> Json:
    """For phase 1 with each of these options, and for phase 2 as well if `judged`."""
    steps = []
    for options in cells:
        setup = Setup(options)
        with setup.resources() as resources:
            answering = Answering(setup, resources, selection.select(selection.load_set(setup).goldens, setup))
            cases = list(answering.resume(name)[1].values()) if (name := options.get("name")) else []
            steps += [
                line for pipeline in answering.pipelines for line in _answering(pipeline, answering, resources, cases)
            ]
            if judged:
                steps += _judging(
                    cases, Scoring(setup, resources, retrieval_only=answering.retrieval_only).scorer, setup
                )
    return _total(steps)


def of_scoring(source: str | Path | None, options: Options) -> Json:
    found = Source.find(workspace_of(options), source)
    setup = Setup(options, found.manifest)
    with setup.resources() as resources:
        scoring = Scoring(setup, resources, retrieval_only=found.manifest.get("retrieval_only", False))
        cases, _ = scoring.prepare(found, rescore=bool(options.get("goldens")))
        return _total(_judging(cases, scoring.scorer, setup))
