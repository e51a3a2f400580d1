"""A Markdown summary of a gate, short enough for a GitHub step summary."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import Any

from harness.comparing.gate import GateResult
from harness.report import figures, headline
from harness.storage.runs import ScoredRun

_MOST_FAILURES = 30


def _text(value: Any) -> str:
    line = html.escape(figures.printable(figures.shorten(value, 300)), quote=False)
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def _table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [" | ".join(columns), " | ".join(["---"] * len(columns)), *(" | ".join(map(_text, row)) for row in rows)]
    return "\n".join(f"| {line} |" for line in lines)


def gate_summary(result: GateResult, run: ScoredRun) -> str:
    against = f" against {_text(result.baseline)}" if result.baseline else ""
    parts = [
        f"## Gate {'passed' if result.passed else 'failed'}: {_text(run.name)}{against}",
        _text(headline.of(run).result),
        _table(
            ["", "Check", "Result"],
            (
                ["✅" if check.passed else "❌" if check.checked else "❌ not checked", check.name, check.message]
                for check in result.checks
            ),
        ),
        _table(
            ["Suite", "Metric", "Mean", "95% interval", "Scored"],
            (
                [name, metric, figures.number(figure["mean"]), figures.interval(figure), figures.count(figure)]
                for name, suite in run.summary.suites.items()
                for metric, figure in figures.shown(suite["metrics"]).items()
            ),
        ),
    ]
    parts += [_text(note) for note in result.notes]
    parts += [_text(note) for suite in run.summary.suites.values() for note in figures.not_checked(suite)]
    if failed := [
        [case.id, scores.cause or "unchecked", scores.reason]
        for case, scores in run.rows
        if scores.passed is False or scores.unchecked
    ]:
        cut = f", of which the first {_MOST_FAILURES}" if len(failed) > _MOST_FAILURES else ""
        parts.append(f"### Failed cases: {len(failed)}{cut}")
        parts.append(_table(["Golden", "Cause", "Reason"], failed[:_MOST_FAILURES]))
    return "\n\n".join(parts) + "\n"
