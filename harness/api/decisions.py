"""Comparing, gating and calibrating."""

import logging
import os
from pathlib import Path
from typing import Any

from harness.analysis import calibration
from harness.analysis import compare as comparing
from harness.analysis import gate as gating
from harness.api import selection
from harness.api.engine import Engine, working
from harness.api.plan import plan_of, workspace_of
from harness.api.results import Results, load
from harness.api.spec import RunSpec
from harness.errors import HarnessError
from harness.formats import memory
from harness.formats.goldens import read_cases
from harness.phase2.scorer import Scorer
from harness.records import Comparison, Comparisons, Golden, Json
from harness.report import html, junit, markdown
from harness.storage import files

log = logging.getLogger(__name__)
RunName = str | Path | Results


def compare(
    baseline: RunName, *candidates: RunName, workspace: str | Path = ".", report: Path | None = None
) -> Comparison | Comparisons:
    """One candidate gives its comparison; several give a list of them. `report` is an HTML file."""
    if not candidates:
        raise HarnessError("Name two or more runs. The first is the baseline.")
    first, *others = (load(run, workspace) for run in (baseline, *candidates))
    for run in (first, *others):
        if run.is_outdated():
            log.warning("'%s' was answered again after it was scored; these are its earlier scores.", run.name)
    comparisons = comparing.compare(first, others)
    if report:
        files.write_text(report, html.page(others[-1], baseline=first, comparisons=comparisons))
    return comparisons[0] if len(comparisons) == 1 else Comparisons(baseline=first.name, comparisons=comparisons)


def gate(
    run: RunName,
    baseline: RunName | None = None,
    *,
    junit_file: Path | None = None,
    markdown_file: Path | None = None,
    **options: Any,
) -> gating.GateResult:
    """Holds a run to the config's `gate`. The Markdown summary also goes to GitHub's step summary, if there is one."""
    if isinstance(run, Results):
        options.setdefault("workspace", run.folder.parent.parent)
    spec = RunSpec.of(options)
    root = workspace_of(spec).root
    results = load(run, root)
    if results.is_outdated():
        raise HarnessError(
            f"'{results.name}' was answered again after it was scored. Repeat its phase 2, or run: "
            f"harness phase2 {results.name} --overwrite"
        )
    before = None if baseline is None else load(baseline, root)
    stored = results.manifest
    home = results.folder.resolve().parent.parent
    if home != root.resolve() and (home / (stored.config_file or "")).is_file():  # another workspace's config
        stored = stored.replace(gate_changes={"gate": stored.config["gate"]})
    outcome = gating.gate(results, before, plan_of(spec, stored).config)
    summary = markdown.gate_summary(outcome, results)
    files.write_text(markdown_file or results.folder / "gate.md", summary)
    if junit_file:
        files.write_text(junit_file, junit.document(outcome, results))
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(step_summary).open("a", encoding="utf-8") as file:
            file.write(summary)
    return outcome


def calibrate(file: Any, metric: Any, *, engine: Engine | None = None, **options: Any) -> Json:
    """Measures a judge on test cases that have a `label`. The metric `pass_rate` measures the whole pass or fail."""
    plan = plan_of(RunSpec.of(options | {"metrics": [] if metric == "pass_rate" else [metric]}))
    source = plan.workspace.path(file) if memory.is_path(file) else file
    origin = str(source) if memory.is_path(file) else memory.ORIGIN.capitalize()
    cases = [
        case for case in selection.in_suites(read_cases(source), plan) if calibration.label_of(case, origin) is not None
    ]
    if not cases:
        raise HarnessError(f"{origin} has no case with a `label`. Write 1 for good and 0 for bad.")
    with working(plan, engine) as context:
        scorer = Scorer(context, plan.metrics)
        rows = scorer.judged(cases)
    measured = scorer.metrics_for(cases[0])[0] if plan.metrics else None
    threshold = (
        measured.threshold_for(Golden(id="", user_input=""), plan.config.suite_of(cases[0])) if measured else None
    )
    return calibration.calibrate(rows, measured.name if measured else metric, threshold, origin) | {
        "judge": scorer.judge
    }
