"""Runs a grid of settings and recommends one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Unpack, cast

from harness.analysis.recommend import recommend
from harness.analysis.summary import metric_figure
from harness.api import selection
from harness.api.answering import Answering
from harness.api.options import Options, Setup, names, workspace_of
from harness.api.results import Results
from harness.api.scoring import Scoring
from harness.api.sources import Source
from harness.config import secrets
from harness.errors import HarnessError, choices
from harness.phase1.resources import Resources
from harness.phase2.metrics import REGISTRY
from harness.phase2.scorer import metric_name
from harness.records import Golden, Json
from harness.report import html
from harness.runtime import events
from harness.storage import files, runs
from harness.storage.workspace import safe_name

MAX_CELLS = 500
_FLAGS = ("model", "retriever", "top_k")


@dataclass(frozen=True)
class Cell:
    name: str
    settings: Json
    setup: Setup


def _axes(options: Options, grid: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    """The costliest settings change slowest, so that each model is loaded once."""
    flags: Json = {}
    for flag in _FLAGS:
        if (given := options.get(flag)) is not None:
            items = given if isinstance(given, list | tuple | range) else [given]
            flags[flag] = [value for item in items for value in (names(item) if isinstance(item, str) else [item])]
    axes = {"model": flags.pop("model", None), **grid, **flags}
    return {
        key: [item for i, item in enumerate(values) if item not in values[:i]] for key, values in axes.items() if values
    }


def _cell(name: str, settings: Json, varied: Sequence[str], options: Options) -> Cell:
    flags = {key: value for key, value in settings.items() if key in _FLAGS}
    changes = {**(options.get("set") or {}), **{key: value for key, value in settings.items() if key not in _FLAGS}}
    setup = Setup(cast(Options, {**options, **flags, "set": changes}))
    suite = setup.config.suites[setup.suite]
    shown = {
        key: secrets.public(settings[key], key.rpartition(".")[2])
        for key in varied
        if key not in ("retriever", "top_k")
    }
    parts = [name, metric_name(suite.retriever), f"k{suite.top_k}", *(f"{key}={value}" for key, value in shown.items())]
    return Cell(safe_name("-".join(parts)), shown, setup)


def cells_of(name: str, grid: Mapping[str, Sequence[Any]], options: Options) -> list[Cell]:
    axes = _axes(options, grid)
    if math.prod(map(len, axes.values())) > MAX_CELLS:
        raise HarnessError(f"The grid is over the limit of {MAX_CELLS} settings. Sweep fewer values at a time.")
    combinations = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    varied = [key for key, values in axes.items() if len(values) > 1]
    if not options.get("suite") and not any(
        key == "model" or key.startswith(("generator", "suites")) for key in varied
    ):
        # The other suites would give the same result in every cell.
        options = options | {"suite": _cell(name, combinations[0], varied, options).setup.suite}
    cells = [_cell(name, settings, varied, options) for settings in combinations]
    setup = cells[0].setup
    unused = [key for key in varied if key in _FLAGS]
    if unused and all(
        cell.setup.config.suites[n].target for cell in cells for n in setup.suites or setup.config.suites
    ):
        raise HarnessError(f"A target is not given {unused[0]}, so every run would be the same. Vary --set target=A,B.")
    if len({cell.name for cell in cells}) < len(cells):
        return [Cell(f"{cell.name}-{number}", cell.settings, cell.setup) for number, cell in enumerate(cells, 1)]
    return cells


def sweep(
    grid: Mapping[str, Sequence[Any]] | None = None,
    *,
    metric: str | None = None,
    margin: float = 0.05,
    **options: Unpack[Options],
) -> Json:
    """`retriever`, `top_k` and `model` take lists, and `grid` takes lists for any other config keys."""
    if not 0 <= margin <= 1:
        raise HarnessError(f"--margin must be from 0 to 1, not {margin}.")
    workspace = workspace_of(options)
    name = options.get("name") or workspace.new_name("sweep-")
    folder = workspace.folder("phase2", name)
    if (folder / "run.json").exists():
        raise HarnessError(f"'{name}' is the name of a run. Choose another --name for the sweep.")
    events.emit(events.Named(name))
    cells = cells_of(name, grid or {}, options)
    first = cells[0].setup
    golden_set = selection.load_set(first)
    retrieval_only = bool(options.get("retrieval_only"))
    metric = metric or ("retrieval_recall" if retrieval_only else "pass_rate")
    _check_metric(metric, first)
    _check_yardstick(cells, metric)
    goldens = selection.select(golden_set.goldens, first, ["dev"])
    with first.resources() as resources:
        resources.objects = {key: value for cell in cells for key, value in cell.setup.objects.items()}
        plans = [_plan(cell, resources, goldens) for cell in cells]
        selection.warn_of_problems(goldens, first, resources)
        results = [_run(cell.name, *plan, golden_set.version) for cell, plan in zip(cells, plans, strict=True)]
        choice, figures = recommend(results, metric, margin)
        winner = next(cell for cell in cells if cell.name == choice["recommended"])
        tested = _on_test(winner, resources, golden_set, metric) if not options.get("split") else None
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
    files.write_json(folder / "sweep.json", summary)
    files.write_text(folder / "report.html", html.page(results[cells.index(winner)], sweep=summary))
    return summary


def _check_metric(metric: str, setup: Setup) -> None:
    suites = setup.config.suites.values()
    listed = [*setup.metrics, *(item for suite in suites for item in suite.metrics or ())]
    if metric not in (known := {"pass_rate", *REGISTRY, *map(metric_name, listed)}):
        raise HarnessError(f"Unknown metric '{metric}'. {choices(metric, known)}")
    deciding = [name for suite in suites for name in suite.thresholds] if metric == "pass_rate" else [metric]
    if setup.options.get("retrieval_only") and all(n in REGISTRY and REGISTRY[n].needs_response for n in deciding):
        raise HarnessError(f"{metric} needs responses, and --retrieval-only makes none. Try --metric retrieval_recall.")


def _check_yardstick(cells: Sequence[Cell], metric: str) -> None:
    """Settings can be ranked only by one measure: among several judges or thresholds, the most lenient would win."""

    def yardstick(cell: Cell) -> Json:
        config = cell.setup.config
        judged = metric == "pass_rate" or (metric in REGISTRY and REGISTRY[metric].formula)
        deciding = {"thresholds", "metrics"} if metric == "pass_rate" else set()
        suites = {name: suite.model_dump(include=deciding) for name, suite in config.suites.items()}
        judge = config.judge.model_dump(exclude={"base_url", "api_key_env", "max_tokens"}) if judged else None
        return {"judge": judge, "suites": suites}

    for cell in cells[1:]:
        for change in runs.differences(yardstick(cells[0]), yardstick(cell)):
            raise HarnessError(
                f"The sweep varies how {metric} is measured, in {change.partition(' (')[0]}, so the most lenient "
                "setting would win. Keep that fixed; to choose a judge or a threshold, use `harness calibrate`."
            )


def _plan(cell: Cell, resources: Resources, goldens: Sequence[Golden]) -> tuple[Answering, Scoring]:
    answering = Answering(cell.setup, resources, goldens)
    return answering, Scoring(cell.setup, resources, retrieval_only=answering.retrieval_only)


def _run(name: str, answering: Answering, scoring: Scoring, version: Json) -> Results:
    return scoring.run(Source.of_run(answering.run(name, version)), name)


def _on_test(winner: Cell, resources: Resources, golden_set: selection.GoldenSet, metric: str) -> Json | None:
    """The winner on goldens that played no part in choosing it."""
    try:
        goldens = selection.select(golden_set.goldens, winner.setup, ["test"])
    except HarnessError:  # there are none
        return None
    result = _run(f"{winner.name}-test", *_plan(winner, resources, goldens), golden_set.version)
    return (
        {"name": result.name, "suites": result.summary["suites"]}
        | metric_figure(result.rows, metric)
        | {"errors": result.errors}
    )


def _entry(cell: Cell, result: Results, figure: Json | None) -> Json:
    suite = cell.setup.config.suites[cell.setup.suite]
    head = {"name": cell.name, "retriever": suite.retriever, "top_k": suite.top_k, "settings": cell.settings}
    return head | {"score": figure, "errors": result.errors, "suites": result.summary["suites"]}
