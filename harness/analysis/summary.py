"""The figures of summary.json."""

from collections.abc import Mapping, Sequence
from statistics import fmean, quantiles

from harness.analysis import breakdowns, next_steps
from harness.analysis.rows import (
    ScoredCase,
    all_pass,
    attempt_passed,
    attempts,
    by_id,
    by_suite,
    by_tag,
    golden_means,
    is_attempt_unchecked,
    metric_names,
    waived,
)
from harness.analysis.statistics import corrected_rate, mean_interval
from harness.analysis.variants import survival
from harness.config import Suite
from harness.records import Json, Usage
from harness.scoring.outcomes import judges_verdict

MIN_LABELS = 10


def _figure(values: Sequence[float], scored: int, errors: int, total: int, unchecked: int = 0) -> Json:
    estimate = mean_interval(values) if values else None
    bounds = (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)
    return (
        dict(zip(("mean", "low", "high"), bounds, strict=True))
        | {
            "scored": scored,
            "errors": errors,
            "total": total,
        }
        | ({"unchecked": unchecked} if unchecked else {})
    )


def metric_figure(rows: Sequence[ScoredCase], metric: str) -> Json:
    if metric == "consistency":
        values = breakdowns.consistency(rows)
        return _figure(values, len(values), 0, len(by_id(rows)))
    if metric == "pass_rate":
        return _pass_rate(rows)
    statuses = [scores.scores[metric].status for _, scores in rows if metric in scores.scores]
    unchecked = sum(scores.is_unchecked(metric) for _, scores in rows)
    means = list(golden_means(rows, metric).values())
    return _figure(means, statuses.count("scored"), statuses.count("error"), len(rows), unchecked)


def _pass_rate(rows: Sequence[ScoredCase]) -> Json:
    """Its counts are of conversations, and not of their turns."""
    played = attempts(rows).values()
    scored = sum(attempt_passed(turns) is not None for turns in played)
    errors = sum(any(scores.cause == "error" for _, scores in turns) for turns in played)
    # A case that was not checked has not passed, so losing a check cannot raise the pass rate.
    means = golden_means(rows, "pass_rate", lost=0.0 if scored else None)
    return _figure(list(means.values()), scored, errors, len(played), sum(map(is_attempt_unchecked, played)))


def _metrics(rows: Sequence[ScoredCase]) -> Json:
    figures = {name: metric_figure(rows, name) for name in metric_names(rows)}
    if any(case.repeat for case, _ in rows) and (repeated := metric_figure(rows, "consistency"))["scored"]:
        figures["consistency"] = repeated
    return figures


def total_usage(spent: Sequence[Usage | None]) -> Json:
    """Sums. One is null unless every call gave its figure, since a partial sum would look like the whole."""
    columns = {name: [usage and getattr(usage, name) for usage in spent] for name in Usage.model_fields}
    return {name: sum(values) if values and None not in values else None for name, values in columns.items()}


def _p95(values: list[float]) -> float:
    return quantiles(values, n=20, method="inclusive")[-1] if len(values) > 1 else values[0]


def expense(rows: Sequence[ScoredCase]) -> Json:
    """Time, tokens and cost of the cases that finished."""
    cases = [case for case, _ in rows if not case.error]
    seconds = [case.latency_s for case in cases if case.latency_s is not None]
    tokens = [case.context_tokens for case in cases if case.context_tokens is not None]
    usage = total_usage([case.usage for case in cases])
    return {
        "latency_s": fmean(seconds) if seconds else None,
        "latency_p95_s": _p95(seconds) if seconds else None,
        "context_tokens": fmean(tokens) if tokens else None,
        "usage": usage,
        "cost_per_case": None if usage["cost"] is None else usage["cost"] / len(cases),
    }


def corrected(rows: Sequence[ScoredCase], labels: Mapping[tuple[str, int], bool]) -> Json:
    """The judge's own rate, which leaves every label out, plus its bias on the labelled sample."""
    if len(labels) < MIN_LABELS:
        return {}
    judged = [(case, s.model_copy(update={"passed": judges_verdict(case, s)})) for case, s in rows]
    pairs = []
    for turns in attempts(judged).values():
        given = [labels.get(case.key) for case, scores in turns if scores.passed is not None]
        if given and None not in given:
            pairs.append((float(bool(attempt_passed(turns))), float(bool(all_pass(given, is_unchecked=False)))))
    if len(pairs) < MIN_LABELS:
        return {}
    estimate = corrected_rate(list(golden_means(judged, "pass_rate", lost=0.0).values()), pairs)
    figure = {"mean": estimate.value, "low": estimate.low, "high": estimate.high, "labelled": len(pairs)}
    return {"corrected_pass_rate": figure}


def summarise(rows: Sequence[ScoredCase], suites: Mapping[str, Suite], labels: Mapping[tuple[str, int], bool]) -> Json:
    """`labels` are a person's verdicts on a random sample of the cases."""
    figures = {}
    for name, own in by_suite(rows).items():
        suite = suites[name]
        tables: Json = {}
        if suite.structure:
            tables = breakdowns.rules(own)
        elif suite.labels:
            tables = breakdowns.labels(own, suite.labels)
        head: Json = {
            "kind": suite.kind,
            "goldens": len({case.unit for case, _ in own}),
            "cases": len(own),
            "metrics": _metrics(own),
        }
        head["waived"] = sorted(waived(own))
        counts = {
            "unsure": sum(s.is_unsure for _, s in own),
            "labelled": sum(s.label is not None and s.label == s.passed for _, s in own),
        }
        counts["other_language"] = sum(bool(s.other_language) for _, s in own)
        head |= {key: count for key, count in counts.items() if count}
        if survived := survival(own):
            head["variants"] = survived
        figures[name] = head | corrected(own, labels) | next_steps.by_cause(own) | tables | expense(own)
    return {
        "suites": figures,
        "tags": {tag: {"metrics": _metrics(own)} for tag, own in by_tag(rows).items()},
        "overall": {"metrics": {"pass_rate": metric_figure(rows, "pass_rate")}} | corrected(rows, labels),
    }
