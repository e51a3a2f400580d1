"""report.html: one file that works offline, for a run, a comparison or a sweep."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2

from harness.analysis.breakdowns import outcome
from harness.analysis.rows import by_golden, by_suite
from harness.records import EXPECTATION_FIELDS, Json
from harness.report import figures, marks
from harness.storage.runs import ScoredRun

_TEMPLATES = Path(__file__).with_name("templates")
_GRID_GOLDENS = 200
_NOTEBOOK_CASES = 20
_CHART = {"left": 46, "width": 560, "top": 12, "height": 220}


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script, style = ((_TEMPLATES / name).read_text(encoding="utf-8") for name in ("report.js", "report.css"))
    # The page's policy lets this one script run, and nothing be fetched.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals |= {"f": figures, "script": script, "style": style, "script_hash": script_hash}
    return environment


def page(
    run: ScoredRun, *, baseline: ScoredRun | None = None, comparisons: Sequence[Json] = (), sweep: Json | None = None
) -> str:
    """The run's report, under the comparison or the sweep that led to it."""
    return (
        _templates()
        .get_template("report.html")
        .render(
            summary=run.summary,
            comparisons=comparisons,
            sweep=sweep,
            chart=_chart(sweep) if sweep else None,
            grids={name: _rule_grid(run, name) for name, suite in run.summary.suites.items() if suite.get("per_rule")},
            data=_cases(run, baseline, comparisons[-1] if comparisons else {}),
        )
    )


def notebook(run: ScoredRun) -> str:
    """A run's figures and its first cases, failures first, as plain tables."""
    rows = sorted(run.rows, key=lambda row: row[1].passed is not False)
    return (
        _templates()
        .get_template("notebook.html")
        .render(summary=run.summary, rows=rows[:_NOTEBOOK_CASES], total=len(rows))
    )


def _cases(run: ScoredRun, baseline: ScoredRun | None, comparison: Json) -> Json:
    """The cases for the page's script. A context that many cases share is stored once."""
    texts: dict[str, int] = {}
    before = {case.key: (case, scores) for case, scores in baseline.rows} if baseline else {}
    changes = {name: change for change in ("fixed", "broke") for name in comparison.get(change, ())}
    cases = []
    for case, scores in run.rows:
        entry = {
            "id": case.id,
            "repeat": case.repeat,
            "suite": case.suite,
            "tags": case.tags,
            "question": case.user_input,
            "history": [[message.role, message.content] for message in case.earlier_messages],
            "data": case.data,
            "expects": {
                name: value
                for name in EXPECTATION_FIELDS
                if (value := getattr(case, name)) and (name, value) != ("expect", "answer")
            },
            "response": case.response,
            "truncated": case.truncated,
            "contexts": [texts.setdefault(text, len(texts)) for text in case.retrieved_contexts or ()],
            "ids": case.retrieved_context_ids,
            "outcome": scores.outcome,
            "cause": scores.cause,
            "reason": scores.reason,
            "marks": marks.of(case, scores),
            "label": scores.label,
            "unsure": scores.is_unsure,
            "change": changes.get(case.id),
            "before": before[case.key][0].response if case.key in before else None,
            "scores": [
                [
                    name,
                    "unchecked" if s.unchecked else s.status,
                    s.value,
                    s.passed,
                    s.reason,
                    s.judge,
                    [[c.verdict, c.text, c.passages] for c in s.claims + s.reference_claims],
                    s.p_pass,
                ]
                for name, s in scores.scores.items()
            ],
        }
        cases.append(entry)
    return {"cases": cases, "texts": list(texts)}


def _rule_grid(run: ScoredRun, suite: str) -> Json:
    """For each golden and rule: whether the rule should fail, and in how many repeats the reply said so."""
    rules, lines = list(run.summary.suites[suite]["per_rule"]), []
    goldens = by_golden(by_suite(run.rows)[suite])
    for name, repeats in list(goldens.items())[:_GRID_GOLDENS]:
        if found := [item for _, scores in repeats if (item := outcome(scores))]:
            cited = [rule for item in found for rule in (item["given"] or {}).get("rules", ())]
            cells = [(rule in found[0]["expected"]["rules"], cited.count(rule)) for rule in rules]
            lines.append(
                {
                    "id": name,
                    "repeats": len(found),
                    "unreadable": sum(not item["given"] for item in found),
                    "cells": cells,
                }
            )
    return {"rules": rules, "lines": lines, "more": max(0, len(goldens) - _GRID_GOLDENS)}


def _chart(sweep: Json) -> Json | None:
    """Quality against top_k: a line for each retriever and each other setting."""
    runs = [run for run in sweep["runs"] if run["score"]]
    depths = sorted({run["top_k"] for run in runs})
    if len(depths) < 2:
        return None
    low = int(min(run["score"]["low"] for run in runs) * 10) / 10

    def x(top_k: int) -> float:
        return round(_CHART["left"] + _CHART["width"] * (depths.index(top_k) + 0.3) / (len(depths) - 0.4), 1)

    def y(value: float) -> float:
        return round(_CHART["top"] + _CHART["height"] * (1 - value) / (1 - low), 1)

    series: dict[str, list[Json]] = defaultdict(list)
    for run in sorted(runs, key=lambda item: item["top_k"]):
        label = ", ".join([run["retriever"], *(f"{key} {value}" for key, value in run["settings"].items())])
        series[label].append(
            {"x": x(run["top_k"]), "run": run} | {key: y(run["score"][key]) for key in ("value", "low", "high")}
        )
    levels = [low + (1 - low) * step / 4 for step in range(5)]
    return {"series": series, "across": [(x(k), k) for k in depths], "up": [(y(level), level) for level in levels]}
