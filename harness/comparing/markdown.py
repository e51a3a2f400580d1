"""A Markdown summary of a gate, short enough for a pull request's comment. What is new comes first."""

from collections.abc import Iterator

from harness.analysis.outcomes import golden_outcomes
from harness.analysis.rows import ScoredCase
from harness.comparing.gate import GateResult
from harness.comparing.pairing import SETTLING
from harness.metrics.faithfulness import Faithfulness
from harness.report import comparisons, figures, headline
from harness.report.markdown import table, text
from harness.storage.runs import ScoredRun

_MOST_FAILURES = 30
_MOST_BROKEN = 15
_LONGEST_ANSWER = 600


def _broken(row: ScoredCase, before: list[ScoredCase]) -> str:
    case, scores = row
    earlier = next((other for other, _ in before if other.id == case.id), None)
    faithfulness = scores.scores.get(Faithfulness.name)
    claims = faithfulness.claims if faithfulness and faithfulness.passed is False else []
    lines = {
        "Question": case.user_input,
        "Before": earlier and earlier.response,
        "Now": case.error or case.response,
        "False claim": " … ".join(claim.text for claim in claims if not claim.supported),
        "Why": scores.reason,
    }
    listed = (f"- **{title}:** {text(value, _LONGEST_ANSWER)}" for title, value in lines.items() if value)
    return "\n".join([f"#### {text(case.id)}: {scores.cause or 'unchecked'}", "", *listed])


def _newly_failing(result: GateResult, run: ScoredRun, baseline: ScoredRun) -> Iterator[str]:
    """Those that broke, and those that are new and fail. A golden that did not pass before either is only counted."""
    now, before = golden_outcomes(run.rows), golden_outcomes(baseline.rows)
    failing = [name for name, outcome in now.items() if outcome.rank in (0, 1)]
    new = [name for name in failing if name not in before or before[name].rank in (None, 2)]
    if new:
        yield f"### Newly failing: {len(new)}" + (f", of which the first {_MOST_BROKEN}" if new[_MOST_BROKEN:] else "")
        yield from (
            _broken(now[name].worst, list(before[name].rows) if name in before else []) for name in new[:_MOST_BROKEN]
        )
    if result.fixed:
        yield text(f"Fixed ({len(result.fixed)}): {', '.join(result.fixed)}")
    if old := len(failing) - len(new):
        yield f"{figures.counted(old, 'other golden')} did not pass in the baseline either."


def _failing(run: ScoredRun) -> Iterator[str]:
    failed = [
        [case.id, scores.cause or "unchecked", scores.reason]
        for case, scores in run.rows
        if scores.passed is False or scores.unchecked
    ]
    if failed:
        yield f"### Failed cases: {len(failed)}" + (
            f", of which the first {_MOST_FAILURES}" if failed[_MOST_FAILURES:] else ""
        )
        yield table(["Golden", "Cause", "Reason"], failed[:_MOST_FAILURES])


def gate_summary(result: GateResult, run: ScoredRun, baseline: ScoredRun | None = None) -> str:
    against = f" against {text(result.baseline)}" if result.baseline else ""
    marks = {"pass": "✅", "fail": "❌", "unchecked": "❌ not checked"}
    checks = sorted(result.checks, key=lambda check: check.passed)
    notes = [*result.notes, *(note for suite in run.summary.suites.values() for note in figures.not_checked(suite))]
    is_unsure = any(SETTLING in note for note in notes)
    scores = (
        [name, metric, figures.number(figure["mean"]), figures.interval(figure), figures.count(figure)]
        for name, suite in run.summary.suites.items()
        for metric, figure in figures.shown(suite["metrics"]).items()
    )
    parts = [
        f"## Gate {'passed' if result.passed else 'failed'}: {text(run.name)}{against}",
        text(headline.of(run).result),
        *([text(comparisons.what_differed(result.differences), 1000)] if baseline else []),
        table(
            ["", "Check", "Result"],
            ([marks[one.outcome], one.name, one.message.replace(SETTLING, "")] for one in checks),
        ),
        *(text(note.replace(SETTLING, ""), 1000) for note in dict.fromkeys(notes)),
        *([text(SETTLING)] if is_unsure else []),
        *(_newly_failing(result, run, baseline) if baseline else _failing(run)),
        "<details><summary>All scores</summary>",
        table(["Suite", "Metric", "Mean", "95% interval", "Scored"], scores),
        "</details>",
    ]
    return "\n\n".join(parts) + "\n"
