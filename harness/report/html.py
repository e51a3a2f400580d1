"""report.html: one file that works offline, for a run, a comparison or a sweep."""

import base64
import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from harness.analysis.breakdowns import outcome
from harness.analysis.rows import by_id, by_suite
from harness.config import secrets
from harness.models import hub
from harness.records import Comparison, Json, Sweep, as_plain, digest
from harness.report import chart, figures, headline
from harness.report import comparisons as comparison_words
from harness.report.cases import CaseViews
from harness.storage import files
from harness.storage.runs import ScoredRun

_GRID_GOLDENS = 200
_NOTEBOOK_CASES = 20
_NOTICE = "<!--notice-->"


@cache
def templates() -> jinja2.Environment:
    """The templates of every feature."""
    loader = jinja2.FileSystemLoader(sorted(Path(__file__).parents[1].glob("*/templates")))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    with suppress(OSError):  # compiling them takes longer than the rest of a small command
        (compiled := hub.own_cache() / "templates").mkdir(exist_ok=True)
        environment.bytecode_cache = (
            jinja2.FileSystemBytecodeCache(str(compiled)) if os.access(compiled, os.W_OK) else None
        )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": as_plain}

    def asset(*names: str) -> Markup:
        return Markup("\n".join(loader.get_source(environment, name)[0] for name in names))

    environment.globals |= {"f": figures, "c": comparison_words, "asset": asset, "sha256": _sha256, "digest": digest}
    return environment


def _sha256(script: str) -> Markup:
    """By which a page's policy lets its one script run."""
    return Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode())


def overview(views: CaseViews, sweep: Sweep | None = None) -> dict[str, Any]:
    """What the report's template shows above the cases."""
    run = views.runs[-1]
    return {
        "summary": run.summary,
        "headline": headline.of(run),
        "comparisons": views.comparisons,
        "sweep": sweep,
        "chart": chart.of_sweep(sweep) if sweep else None,
        "grids": {name: _rule_grid(run, name) for name, suite in run.summary.suites.items() if suite.get("per_rule")},
    }


def page(
    *runs: ScoredRun,
    baseline: ScoredRun | None = None,
    comparisons: Sequence[Comparison] = (),
    sweep: Sweep | None = None,
) -> str:
    """The last run's report, under the comparisons or the sweep that led to it."""
    views = CaseViews(runs, baseline, comparisons)
    shown = [run.name for run in (baseline, *runs) if run] if baseline else []
    return (
        templates()
        .get_template("report.html")
        .render(overview(views, sweep), data=secrets.hidden(views.whole()), runs=shown)
    )


def mark_outdated(root: Path, run: str) -> None:
    """Puts a notice on the stored comparisons that show an earlier scoring of a run."""
    for path in (root / "phase2").glob("*/against-*.html"):
        with path.open(encoding="utf-8") as file:
            shows_it = f"run-{digest(run)}" in file.read(4000)
        if shows_it:
            notice = Markup(
                '<p class="note bad" role="alert">{} was scored again after this page was made. Compare again.</p>'
            )
            files.write_text(path, path.read_text(encoding="utf-8").replace(_NOTICE, notice.format(run), 1))


def notebook(run: ScoredRun) -> str:
    """A run's figures and its first cases, failures first, as plain tables."""
    rows = sorted(run.rows, key=lambda row: row[1].passed is not False)
    return (
        templates()
        .get_template("notebook.html")
        .render(summary=run.summary, rows=rows[:_NOTEBOOK_CASES], total=len(rows))
    )


def _rule_grid(run: ScoredRun, suite: str) -> Json:
    """For each golden and rule: whether the rule should fail, and in how many repeats the reply said so."""
    rules, lines = list(run.summary.suites[suite]["per_rule"]), []
    goldens = by_id(by_suite(run.rows)[suite])
    for name, repeats in list(goldens.items())[:_GRID_GOLDENS]:
        if results := [item for _, scores in repeats if (item := outcome(scores))]:
            cited = [rule for item in results for rule in (item["given"] or {}).get("rules", ())]
            cells = [(rule in results[0]["expected"]["rules"], cited.count(rule)) for rule in rules]
            lines.append(
                {
                    "id": name,
                    "repeats": len(results),
                    "unreadable": sum(not item["given"] for item in results),
                    "cells": cells,
                }
            )
    return {"rules": rules, "lines": lines, "more": max(0, len(goldens) - _GRID_GOLDENS)}
