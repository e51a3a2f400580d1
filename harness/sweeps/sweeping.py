"""Runs a grid of settings and recommends one."""

import logging
from collections.abc import Sequence
from typing import Any

from harness.analysis.statistics import mean_interval
from harness.analysis.summary import metric_figure
from harness.comparing import preference
from harness.comparing.pairing import Pairing
from harness.errors import HarnessError, choices
from harness.evaluation.answering import AnsweringPhase
from harness.evaluation.estimate import steps_of, total_of
from harness.evaluation.scoring import ScoringPhase
from harness.evaluation.sources import Source
from harness.formats.turns import by_turn
from harness.goldens import selection
from harness.judges.base import NO_CHAT
from harness.metrics import RETRIEVAL_MEASURE, Metric, traits_of
from harness.planning.engine import Engine, under, working
from harness.planning.plan import Plan, workspace_of
from harness.planning.spec import RunSpec
from harness.records import Golden, Json, Sweep
from harness.records.runs import GoldenVersion
from harness.report import html
from harness.report.results import Results
from harness.runtime import events
from harness.runtime.context import Context
from harness.scoring.scorer import Scorer
from harness.storage import files, runs
from harness.sweeps.grid import Cell, Grid, axes_of, cells_of
from harness.sweeps.recommend import Ceilings, counted_merits, recommend
from harness.sweeps.searching import Search
from harness.sweeps.writing import check_writable, write_choice

log = logging.getLogger(__name__)
PREFERENCE = "preference"


def sweep(
    grid: Grid | None = None,
    spec: RunSpec | None = None,
    *,
    metric: str | None = None,
    margin: float = 0.05,
    max_tokens: float | None = None,
    max_latency: float | None = None,
    write: bool = False,
    engine: Engine | None = None,
    **options: Any,
) -> Sweep:
    """`retriever`, `top_k`, `model` and `param` take lists, and `grid` takes lists for any other config keys.

    With no list, it searches retrievers, top_k and chunk sizes itself. `write` puts its choice into the config.
    """
    if not 0 <= margin <= 1:
        raise HarnessError(f"--margin must be from 0 to 1, not {margin}.")
    spec = RunSpec.of(options, spec)
    workspace = workspace_of(spec)
    name = spec.name or workspace.new_name("sweep-")
    folder = workspace.folder("phase2", name)
    if (folder / "run.json").exists():
        raise HarnessError(f"'{name}' is the name of a run. Choose another --name for the sweep.")
    events.emit(events.Named(name))
    cells = cells_of(name, grid or {}, spec)
    first = cells[0].plan
    golden_set = selection.load_set(first)
    metric = metric or (RETRIEVAL_MEASURE if spec.retrieval_only else "pass_rate")
    goldens = selection.select(golden_set.goldens, first, ["dev"])
    ceilings, dropped = Ceilings(max_tokens, max_latency), []
    if write:
        check_writable(first)
    if (folder / "sweep.json").exists() and not spec.overwrite and first.config.suites[first.suite].target:
        raise runs.finished(name)
    with working(first, engine) as context:
        _check_yardstick(cells, metric, _measure(metric, first, Scorer(context, first.metrics)))
        fixed = set(axes_of(spec, grid or {}))
        if len(cells) == 1 and not {"retriever", "top_k"} <= fixed and _has_settings_to_search(first, fixed):
            search = Search(first.suite, by_turn(goldens), context, fixed)
            cells = cells_of(name, grid or {}, spec, search.settings(margin, ceilings, answers=not spec.retrieval_only))
            dropped = search.dropped
        plans = [_plan(cell, context, goldens) for cell in cells]
        plans[0][0].warn_of_problems()
        results = [_run(cell.name, *plan, golden_set.version) for cell, plan in zip(cells, plans, strict=True)]
        win_rates = _win_rates(results, context) if metric == PREFERENCE else None
        choice, figures = recommend(results, metric, margin, ceilings, win_rates)
        winner = next(cell for cell in cells if cell.name == choice["recommended"])
        tested = _on_test(winner, context, golden_set, metric) if not spec.split and metric != PREFERENCE else None
    summary = {
        "format": runs.FORMAT,
        "name": name,
        "metric": metric,
        "margin": margin,
        "goldens": len(goldens),
    } | choice
    summary["test"] = tested
    summary["runs"] = [
        _entry(cell, result, figures.get(cell.name)) for cell, result in zip(cells, results, strict=True)
    ]
    if dropped:
        summary["dropped"] = dropped
    if write and (errors := results[cells.index(winner)].errors):
        log.warning("Nothing was written, since %d case(s) of %s ended in an error.", errors, winner.name)
    elif write:
        summary["written"] = write_choice(winner)
    swept = Sweep.model_validate(summary)
    files.write_json(folder / "sweep.json", swept)
    files.write_text(folder / "report.html", html.page(results[cells.index(winner)], sweep=swept))
    return swept


def _win_rates(results: Sequence[Results], context: Context) -> dict[str, dict[str, float]]:
    """Each setting against the first, by golden. A pair that the judge could not decide counts as lost."""
    pairs = {run.name: preference.decided_pairs(Pairing(results[0], run), context)[0] for run in results}
    return {
        name: {golden: (1 + gain) / 2 for golden, gain in preference.gains_by_golden(own, unknown=-1).items()}
        for name, own in pairs.items()
    }


def _has_settings_to_search(plan: Plan, fixed: set[str]) -> bool:
    suite = plan.config.suites[plan.suite]
    if suite.target:
        return not any(key.startswith("params.") for key in fixed)  # and the search says how to name some
    return suite.kind == "rag" and suite.retriever != "all"


def _measure(name: str, plan: Plan, scorer: Scorer) -> Metric | None:
    """The metric to choose on, or None for the pass rate and the preference."""
    known = {key: metric for suite in scorer.suites.values() for key, metric in suite.known.items()}
    if name == PREFERENCE:
        if not plan.config.judge.model or plan.spec.retrieval_only:
            raise HarnessError(f"A preference is between answers. {NO_CHAT}")
        return None
    if name.startswith("criterion:"):
        return known["criteria"]
    if name != "pass_rate" and name not in known:
        raise HarnessError(f"Unknown metric '{name}'. {choices(name, ['pass_rate', *known])}")
    deciding = (
        [key for suite in plan.config.suites.values() for key in suite.thresholds] if name == "pass_rate" else [name]
    )
    if plan.spec.retrieval_only and all("response" in known[key].needs for key in deciding):
        raise HarnessError(
            f"{name} needs responses, and --retrieval-only makes none. Try --metric {RETRIEVAL_MEASURE}."
        )
    return known.get(name)


def _check_yardstick(cells: Sequence[Cell], metric: str, measure: Metric | None) -> None:
    """Settings can be ranked only by one measure: among several judges or thresholds, the most lenient would win."""

    def yardstick(cell: Cell) -> Json:
        config = cell.plan.config
        judged = measure is None or measure.is_judged
        deciding = (
            {"metric_options", "criteria"} if measure else {"metric_options", "criteria", "thresholds", "metrics"}
        )
        suites = {name: suite.model_dump(include=deciding) for name, suite in config.suites.items()}
        judge = config.judge.model_dump(exclude={"base_url", "api_key_env", "max_tokens"}) if judged else None
        return {"judge": judge, "suites": suites}

    for cell in cells[1:]:
        if change := next(runs.differences(yardstick(cells[0]), yardstick(cell)), None):
            raise HarnessError(
                f"The sweep varies how {metric} is measured, in {change.partition(' (')[0]}, so the most lenient "
                "setting would win. Keep that fixed; to choose a judge or a threshold, use `harness calibrate`."
            )


def _plan(cell: Cell, context: Context, goldens: Sequence[Golden]) -> tuple[AnsweringPhase, ScoringPhase]:
    context = under(cell.plan, context)
    answering = AnsweringPhase(cell.plan, context, goldens)
    scoring = ScoringPhase(cell.plan, context, retrieval_only=answering.retrieval_only)
    scoring.scorer.check(answering.goldens)
    return answering, scoring


def _run(name: str, answering: AnsweringPhase, scoring: ScoringPhase, version: GoldenVersion) -> Results:
    return scoring.run(Source.of_run(answering.run(name, version)), name, advises=False)


def _on_test(winner: Cell, context: Context, golden_set: selection.GoldenSet, metric: str) -> Json | None:
    """The winner on goldens that played no part in choosing it."""
    try:
        goldens = selection.select(golden_set.goldens, winner.plan, ["test"])
    except HarnessError:  # there are none
        return None
    result = _run(f"{winner.name}-test", *_plan(winner, context, goldens), golden_set.version)
    figure = metric_figure(result.rows, metric) | {"errors": result.errors}
    if figure["mean"] is not None:
        is_upward = traits_of(metric, result.manifest).higher_is_better
        estimate = mean_interval([one if is_upward else 1 - one for one in counted_merits(result, metric).values()])
        figure |= {"mean": estimate.value, "low": estimate.low, "high": estimate.high}
    return {"name": result.name, "suites": result.summary["suites"]} | figure


def _entry(cell: Cell, result: Results, figure: Json | None) -> Json:
    suite = cell.plan.config.suites[cell.plan.suite]
    head = {
        "name": cell.name,
        "retriever": "target" if suite.target else suite.retriever,
        "top_k": suite.top_k,
        "settings": cell.settings,
    }
    return head | {"score": figure, "errors": result.errors, "suites": result.summary["suites"]}


def estimate(grid: Grid, spec: RunSpec) -> Json:
    """The calls and the cost of a sweep."""
    cells = cells_of(spec.name or "sweep", grid, spec)
    specs = (RunSpec.of({"name": cell.name, "split": spec.split or "dev"}, cell.plan.spec) for cell in cells)
    return total_of([step for each in specs for step in steps_of(each, judged=True)])
