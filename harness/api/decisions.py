"""Comparing, gating, calibrating and looking back."""

import logging
import os
from pathlib import Path
from typing import Unpack

from harness.analysis import calibration
from harness.analysis import compare as comparing
from harness.analysis import gate as gating
from harness.api import selection
from harness.api.options import Options, Setup, workspace_of
from harness.api.results import Results, load
from harness.errors import HarnessError
from harness.formats.goldens import read_cases
from harness.phase2.scorer import Scorer, metric_name
from harness.records import Golden, Json
from harness.report import html, junit, markdown
from harness.storage import files, runs
from harness.storage.workspace import Workspace

log = logging.getLogger(__name__)
RunName = str | Path | Results


def compare(baseline: RunName, *candidates: RunName, workspace: str | Path = ".", report: Path | None = None) -> Json:
    """One candidate gives its comparison; several give `{"baseline", "comparisons"}`. `report` is an HTML file."""
    if not candidates:
        raise HarnessError("Name two or more runs. The first is the baseline.")
    first, *others = (load(run, workspace) for run in (baseline, *candidates))
    for run in (first, *others):
        if run.is_outdated():
            log.warning("'%s' was answered again after it was scored; these are its earlier scores.", run.name)
    comparisons = comparing.compare(first, others)
    if report:
        files.write_text(report, html.page(others[-1], baseline=first, comparisons=comparisons))
    return comparisons[0] if len(comparisons) == 1 else {"baseline": first.name, "comparisons": comparisons}


def gate(
    run: RunName,
    baseline: RunName | None = None,
    *,
    junit_file: Path | None = None,
    markdown_file: Path | None = None,
    **options: Unpack[Options],
) -> gating.GateResult:
    """Holds a run to the config's `gate`. The Markdown summary also goes to GitHub's step summary, if there is one."""
    if isinstance(run, Results):
        options.setdefault("workspace", run.folder.parent.parent)
    root = workspace_of(options).root
    results = load(run, root)
    if results.is_outdated():
        raise HarnessError(
            f"'{results.name}' was answered again after it was scored. Repeat its phase 2, or run: "
            f"harness phase2 {results.name} --overwrite"
        )
    before = None if baseline is None else load(baseline, root)
    stored = results.manifest
    home = results.folder.resolve().parent.parent
    if home != root.resolve() and (home / (stored["config_file"] or "")).is_file():  # another workspace's config
        stored = stored | {"gate_changes": {"gate": stored["config"]["gate"]}}
    outcome = gating.gate(results, before, Setup(options, stored).config)
    summary = markdown.gate_summary(outcome, results)
    files.write_text(markdown_file or results.folder / "gate.md", summary)
    if junit_file:
        files.write_text(junit_file, junit.document(outcome, results))
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(step_summary).open("a", encoding="utf-8") as file:
            file.write(summary)
    return outcome


def calibrate(file: str | Path, metric: str, **options: Unpack[Options]) -> Json:
    """Measures a judge on test cases that have a `label`. The metric `pass_rate` measures the whole pass or fail."""
    setup = Setup(options | {"metrics": [] if metric == "pass_rate" else [metric]})
    path = setup.workspace.path(file)
    cases = [
        case
        for case in selection.in_suites(read_cases(path), setup)
        if calibration.label_of(case, str(path)) is not None
    ]
    if not cases:
        raise HarnessError(f"{path} has no case with a `label`. Write 1 for good and 0 for bad.")
    with setup.resources() as resources:
        scorer = Scorer(setup.config, resources, setup.metrics)
        rows = scorer.judged(cases)
    name = metric_name(metric)
    threshold = setup.config.suite_of(cases[0]).threshold(name, Golden(id="", user_input=""))
    return calibration.calibrate(rows, name, threshold, str(path)) | {"judge": scorer.judge}


def history(workspace: Workspace) -> list[Json]:
    """Every scored run, oldest first, marked where its golden set or its judge differs from the run before."""
    summaries = [
        runs.read_json(folder / "summary.json")
        for folder in workspace.runs("phase2")
        if (folder / "summary.json").exists()
    ]
    entries: list[Json] = []
    for summary in sorted(summaries, key=lambda item: item["created"]):
        entry = {name: summary[name] for name in ("name", "created", "goldens", "judge", "git_commit")}
        before = entries[-1] if entries else entry
        entry["goldens_changed"] = entry["goldens"]["hash"] != before["goldens"]["hash"]
        entry["judge_changed"] = entry["judge"] != before["judge"]
        entries.append(
            entry | {"suites": {name: {"metrics": suite["metrics"]} for name, suite in summary["suites"].items()}}
        )
    return entries
