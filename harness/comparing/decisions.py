"""Comparing and gating."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.comparing import compare as comparing
from harness.comparing import gate as gating
from harness.comparing import junit, markdown
from harness.errors import HarnessError
from harness.planning.plan import plan_of, workspace_of
from harness.planning.spec import RunSpec
from harness.records import Comparison, Comparisons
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


def compare(
    baseline: RunName, *candidates: RunName, workspace: str | Path = ".", report: Path | None = None
) -> Comparison | Comparisons:
    """One candidate gives its comparison; several give a list of them. `report` is an HTML file."""
    if not candidates:
        raise HarnessError("Name two or more runs. The first is the baseline.")
    first, *others = (load(run, workspace) for run in (baseline, *candidates))
    for run in (first, *others):
        _refuse_outdated(run)
    comparisons = comparing.compare(first, others)
    if report:
        files.write_text(report, html.page(*others, baseline=first, comparisons=comparisons))
    return comparisons[0] if len(comparisons) == 1 else Comparisons(baseline=first.name, comparisons=comparisons)


def compare_with_page(
    runs: Sequence[str], workspace: str | Path = ".", page: Path | None = None
) -> tuple[Comparison | Comparisons, Path]:
    """The comparison and its page, which by default goes into the last run's folder."""
    page = page or load(runs[-1], workspace).folder / f"against-{safe_name(load(runs[0], workspace).name)}.html"
    return compare(*runs, workspace=workspace, report=page), page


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
    _refuse_outdated(results)
    before = None if baseline is None else load(baseline, root)
    if before:
        _refuse_outdated(before)
    stored = results.manifest
    home = results.folder.resolve().parent.parent
    if home != root.resolve() and (home / (stored.config_file or "")).is_file():  # another workspace's config
        stored = stored.replace(gate_changes={"gate": stored.config["gate"]})
    outcome = gating.gate(results, before, plan_of(spec, stored).config)
    if newer := _newer_labels(results, LabelBook(Workspace(home))):
        outcome.notes.append(
            f"{newer} label(s) that overrule the judge were given after this run was scored, and don't count here. "
            "Score it again to apply them."
        )
    summary = markdown.gate_summary(outcome, results)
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
