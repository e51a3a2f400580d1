"""Tables for label suites and structured suites, and what the commonest answer would score."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from harness.analysis.rows import ScoredCase, by_id
from harness.metrics import formulas
from harness.metrics.replies import rule_order
from harness.records import CaseScores, Json

UNREADABLE = "(unreadable)"


def outcome(scores: CaseScores) -> Json | None:
    """What was expected and what was given, from whichever metric recorded them."""
    return next((score.details for score in scores.scores.values() if "given" in score.details), None)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _counted(hits: int, false_alarms: int, misses: int) -> Json:
    return {
        "tp": hits,
        "fp": false_alarms,
        "fn": misses,
        "precision": _ratio(hits, hits + false_alarms),
        "recall": _ratio(hits, hits + misses),
    }


def _expected(rows: Sequence[ScoredCase]) -> list[Json]:
    """One outcome for each golden."""
    return list({case.id: result for case, scores in rows if (result := outcome(scores))}.values())


def labels(rows: Sequence[ScoredCase], names: Sequence[str]) -> Json:
    pairs = Counter(
        (result["expected"], result["given"] or UNREADABLE) for _, scores in rows if (result := outcome(scores))
    )
    if not pairs:
        return {}
    truths = list(dict.fromkeys([*names, *(expected for expected, _ in pairs)]))
    columns = list(dict.fromkeys([*truths, *(given for _, given in pairs)]))
    matrix = {expected: {given: pairs[expected, given] for given in columns} for expected in truths}
    per_label = {
        name: _counted(hits, sum(line[name] for line in matrix.values()) - hits, sum(matrix[name].values()) - hits)
        for name in truths
        for hits in [matrix[name][name]]
    }
    expected = Counter(result["expected"] for result in _expected(rows))
    ((commonest, count),) = expected.most_common(1)
    baseline = {"answer": commonest, "metrics": {"exact_match": count / expected.total()}}
    return {"confusion": matrix, "per_label": per_label, "commonest": baseline}


def rules(rows: Sequence[ScoredCase]) -> Json:
    results = [item for _, scores in rows if (item := outcome(scores))]
    if not results:
        return {}
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for item in results:
        expected, given = set(item["expected"]["rules"]), set((item["given"] or {}).get("rules", ()))
        counts.update((rule, rule in expected, rule in given) for rule in expected | given)
    per_rule = {
        rule: _counted(counts[rule, True, True], counts[rule, False, True], counts[rule, True, False])
        for rule in sorted({rule for rule, _, _ in counts}, key=rule_order)
    }
    pooled = _counted(*(sum(line[kind] for line in per_rule.values()) for kind in ("tp", "fp", "fn")))
    return {"per_rule": per_rule, "pooled_rules": pooled, "commonest": _commonest_result(rows)}


def _commonest_result(rows: Sequence[ScoredCase]) -> Json:
    """Each metric gets its own commonest answer: the whole result, the verdict, or the rule that fails most."""
    results = [(item["expected"]["verdict"], tuple(item["expected"]["rules"])) for item in _expected(rows)]
    whole, verdicts = Counter(results), Counter(verdict for verdict, _ in results)
    ((verdict, failed), count), (usual, agreeing) = whole.most_common(1)[0], verdicts.most_common(1)[0]
    metrics = {"exact_match": count / len(results), "verdict": agreeing / len(results)}
    answer = (
        f"{'yes' if verdict else 'no'}{''.join(f', {rule}' for rule in failed)}; for verdict, "
        f"{'yes' if usual else 'no'}"
    )
    for rule, times in Counter(rule for _, listed in results for rule in listed).most_common(1):
        metrics["rule_precision"] = times / len(results)
        metrics["rule_recall"] = fmean((rule in listed) / len(listed) for _, listed in results if listed)
        answer += f"; for rules, {rule}"
    return {"answer": answer, "metrics": metrics}


def consistency(rows: Sequence[ScoredCase]) -> list[float]:
    """Measures how alike the labels or failed rules of each golden's replies are, where it has two or more."""
    values = []
    for repeats in by_id(rows).values():
        given = [result["given"] for _, scores in repeats if (result := outcome(scores))]
        if len(given) > 1:
            values.append(
                formulas.consistency([item["rules"] if isinstance(item, dict) else item and [item] for item in given])
            )
    return values
