"""Comparing and gating."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.comparing import compare as comparing
from harness.comparing import gate as gating
from harness.comparing import junit, markdown, preference
from harness.comparing.pairing import Pairing
from harness.errors import HarnessError
from harness.evaluation.estimate import priced_step, total_of
from harness.planning.engine import working
from harness.planning.plan import plan_of, workspace_of
from harness.planning.spec import RunSpec
from harness.records import Comparison, Comparisons, Json
from harness.report import html
from harness.report.results import Results, load
from harness.storage import files
from harness.storage.labels import LabelBook
from harness.storage.workspace import Workspace, safe_name

RunName = str | Path | Results


def _refuse_outdated(run: Results) -> None:
    if run.is_outdated():
        raise HarnessError(
            f"'{run.name}' was answered again after it was scored. Repeat its phase 2, or run: "
            f"harness phase2 {run.name} --overwrite"
        )


def _loaded(runs: Sequence[RunName], workspace: str | Path) -> list[Results]:
    if len(runs) < 2:
        raise HarnessError("Name two or more runs. The first is the baseline.")
    loaded = [load(run, workspace) for run in runs]
    for run in loaded:
        _refuse_outdated(run)
    return loaded


def _spec_for(run: RunName, options: dict[str, Any]) -> RunSpec:
    """A run that is given as an object says where its workspace is."""
    return RunSpec.of(({"workspace": run.folder.parent.parent} if isinstance(run, Results) else {}) | options)


def compare(
    baseline: RunName,
    *candidates: RunName,
    metric: str | None = None,
    prefer: bool = False,
    report: Path | None = None,
    **options: Any,
) -> Comparison | Comparisons:
    """One candidate gives its comparison; several give a list of them. `report` is an HTML file.

    `metric` names the only one to test. `prefer` asks which answers are better, with the judge that the options name.
    """
    spec = _spec_for(baseline, options)
    first, *others = _loaded([baseline, *candidates], spec.workspace)
    comparisons = comparing.compare(first, others, metric)
    if prefer:
        with working(plan_of(spec, others[-1].manifest)) as context:
            preferences = [preference.preference(Pairing(first, other), context) for other in others]
        comparisons = [one.replace(preference=own) for one, own in zip(comparisons, preferences, strict=True)]
    if report:
        files.write_text(report, html.page(*others, baseline=first, comparisons=comparisons))
    return comparisons[0] if len(comparisons) == 1 else Comparisons(baseline=first.name, comparisons=comparisons)


def page_for(runs: Sequence[str], workspace: str | Path = ".") -> Path:
    """A comparison's page goes into the last run's folder."""
    return load(runs[-1], workspace).folder / f"against-{safe_name(load(runs[0], workspace).name)}.html"


def estimate(runs: Sequence[str], spec: RunSpec, *, prefer: bool) -> Json:
    """The calls and the cost of a comparison, which makes none without `prefer`."""
    first, *others = _loaded(runs, spec.workspace)
    plan, steps = plan_of(spec, others[-1].manifest), []
    with working(plan) as context:
        for other in others if prefer else ():
            spent = preference.spending(Pairing(first, other), context)
            steps.append(priced_step(f"prefer {other.name}", plan.config.judge.model or "", spent, plan))
    return total_of(steps)


def gate(
    run: RunName,
    baseline: RunName | None = None,
    *,
    prefer: bool = False,
    junit_file: Path | None = None,
    markdown_file: Path | None = None,
    **options: Any,
) -> gating.GateResult:
    """Holds a run to the config's `gate`. The Markdown summary also goes to GitHub's step summary, if there is one."""
    spec = _spec_for(run, options)
    root = workspace_of(spec).root
    results = load(run, root)
    _refuse_outdated(results)
    before = None if baseline is None else load(baseline, root)
    if before:
        _refuse_outdated(before)
    stored = results.manifest
    home = results.folder.resolve().parent.parent
    if home != root.resolve() and (home / (stored.config_file or "")).is_file():  # another workspace's config
        stored = stored.replace(gate_changes={"gate": stored.config["gate"]})
    plan = plan_of(spec, stored)
    outcome = gating.gate(results, before, plan.config)
    if prefer and not before:
        raise HarnessError("A preference is between two runs. Give --baseline RUN.")
    if before and (prefer or plan.config.gate.prefer):
        with working(plan) as context:
            outcome.checks.append(gating.preferred(preference.preference(Pairing(before, results), context)))
    if newer := _newer_labels(results, LabelBook(Workspace(home))):
        outcome.notes.append(
            f"{newer} label(s) that overrule the judge were given after this run was scored, and don't count here. "
            "Score it again to apply them."
        )
    summary = markdown.gate_summary(outcome, results, before)
    files.write_text(markdown_file or results.folder / "gate.md", summary)
    if junit_file:
        files.write_text(junit_file, junit.document(outcome, results))
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(step_summary).open("a", encoding="utf-8") as file:
            file.write(summary)
    return outcome


def _newer_labels(results: Results, book: LabelBook) -> int:
    labelled = ((book.current(case), scores) for case, scores in results.rows)
    return sum(label.passes not in (scores.passed, scores.label) for label, scores in labelled if label)
