"""Measures a judge against people's labels."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from harness.analysis.rows import ScoredCase
from harness.errors import HarnessError
from harness.records import CaseScores, Json, TestCase, digest
from harness.storage import verdicts
from harness.storage.labels import Label

_TRUE = frozenset({"1", "1.0", "true", "yes", "y", "pass", "correct", "faithful", "good"})
_FALSE = frozenset({"0", "0.0", "false", "no", "n", "fail", "incorrect", "wrong", "unfaithful", "bad"})
_RESAMPLES = 1000
_FOLDS = 5


def label_of(case: TestCase, source: str) -> bool | None:
    """A case's `label`, or None if it has none."""
    given = next((value for name, value in (case.model_extra or {}).items() if name.strip().lower() == "label"), None)
    text = "" if given is None else str(given).strip().lower()
    if text and text not in _TRUE | _FALSE:
        raise HarnessError(f"{source}, case {case.id}: the label '{given}' is unknown. Write 1 for good and 0 for bad.")
    return text in _TRUE if text else None


def auroc(labels: Any, scores: Any) -> float:
    from scipy.stats import rankdata

    good = labels.sum()
    return float((rankdata(scores)[labels].sum() - good * (good + 1) / 2) / (good * (len(labels) - good)))


def balanced_accuracy(labels: Any, passes: Any) -> float:
    return float(passes[labels].mean() + (~passes[~labels]).mean()) / 2


def accuracy(labels: Any, passes: Any) -> float:
    return float((labels == passes).mean())


def kappa(labels: Any, passes: Any) -> float:
    chance = labels.mean() * passes.mean() + (1 - labels.mean()) * (1 - passes.mean())
    return float((accuracy(labels, passes) - chance) / (1 - chance))


def between_people(answers: Sequence[Sequence[Label]]) -> Json | None:
    """How far the first two people who labelled an answer agree. A settlement is no independent opinion."""
    opinions = (verdicts.each_persons([one for one in labels if "settles" not in one.row]) for labels in answers)
    pairs = np.array(
        [[one.passes for one in sorted(own[:2], key=lambda one: one.by or "")] for own in opinions if own[1:]]
    )
    if not len(pairs):
        return None
    first, second = pairs.T
    return {
        "answers": len(pairs),
        "agreed": int((first == second).sum()),
        "accuracy": accuracy(first, second),
        "kappa": kappa(first, second) if pairs.min() != pairs.max() else None,
        "disputed": sum(map(verdicts.is_disputed, answers)),
    }


def with_interval(statistic: Callable[[Any, Any], float], truth: Any, given: Any, groups: Sequence[Any]) -> Json:
    """A statistic with its 95% interval, from a seeded bootstrap of whole groups."""
    members: dict[Any, list[int]] = defaultdict(list)
    for index, name in enumerate(groups):
        members[name].append(index)
    clusters = list(members.values())
    rng = np.random.default_rng(0)
    draws = (
        np.concatenate([clusters[i] for i in rng.integers(len(clusters), size=len(clusters))])
        for _ in range(_RESAMPLES)
    )
    values = [statistic(truth[draw], given[draw]) for draw in draws if truth[draw].min() != truth[draw].max()]
    low, high = (float(bound) for bound in np.percentile(values, [2.5, 97.5]))
    if low == high:  # resampling cannot find a mistake that the sample lacks; the rule of three bounds their rate
        slack = 3 / min(int(truth.sum()), int(len(truth) - truth.sum()))
        low, high = max(min(low, 0.0), low - slack), min(1.0, high + slack)
    return {"value": statistic(truth, given), "low": low, "high": high}


def best_threshold(labels: Any, scores: Any) -> float:
    """The cut with the best balanced accuracy, half-way between two scores."""
    from sklearn.metrics import roc_curve

    false_passes, true_passes, cuts = roc_curve(labels, scores, drop_intermediate=False)
    cut = cuts[1 + int(np.argmax((true_passes - false_passes)[1:]))]
    below = scores[scores < cut]
    return round(float((cut + below.max()) / 2 if len(below) else cut), 3)


def folds_of(cases: Sequence[TestCase]) -> tuple[list[str], Any]:
    """Each case's group, and its fold. Related cases share both."""
    groups = [str((case.model_extra or {}).get("group") or case.input_hash()) for case in cases]
    groups = groups if len(set(groups)) >= _FOLDS else [f"{case.id}/{case.repeat}" for case in cases]
    fold_of = {name: index % _FOLDS for index, name in enumerate(sorted(set(groups), key=digest))}
    return groups, np.array([fold_of[name] for name in groups])


def passed(scores: CaseScores, metric: str) -> bool | None:
    return scores.passed if metric == "pass_rate" else scores.scores[metric].passed


def _certainty(scores: CaseScores, metric: str) -> float | None:
    """The judge's probability of a pass, where it gives one."""
    if metric != "pass_rate":
        return scores.scores[metric].p_pass
    deciding = [score for score in scores.scores.values() if score.passed is not None]
    if all(score.p_pass is None for score in deciding) or (scores.passed is False and all(s.passed for s in deciding)):
        return scores.value(metric)
    return math.prod(float(bool(score.passed)) if score.p_pass is None else score.p_pass for score in deciding)


def calibrate(
    rows: Sequence[ScoredCase], metric: str, threshold: float | None, source: str, *, higher_is_better: bool = True
) -> Json:
    """`threshold` is the one in force. Another is suggested only if it wins on groups that it was not chosen on."""
    labelled = [(case, scores, label) for case, scores in rows if (label := label_of(case, source)) is not None]
    usable = [(case, scores, label) for case, scores, label in labelled if scores.value(metric) is not None]
    labels, sign = np.array([label for _, _, label in usable], dtype=bool), 1 if higher_is_better else -1
    values = sign * np.array([scores.value(metric) for _, scores, _ in usable], dtype=float)
    if min(labels.sum(), (~labels).sum()) < 2:
        raise HarnessError(
            f"{source} has {labels.sum()} good and {(~labels).sum()} bad cases that are scored for {metric}. "
            "At least two of each are needed."
        )
    groups, folds = folds_of([case for case, _, _ in usable])
    held_out = np.zeros(len(labels), dtype=bool)
    for fold in set(folds.tolist()):
        rest = folds != fold
        cut = best_threshold(labels[rest], values[rest]) if 0 < labels[rest].mean() < 1 else sign * 0.5
        held_out[~rest] = values[~rest] >= cut

    def agreement(passes: Any) -> Json:
        return {
            item.__name__: with_interval(item, labels, passes, groups) for item in (balanced_accuracy, kappa, accuracy)
        }

    cut = best_threshold(labels, values)
    today = values >= cut if threshold is None else np.array([bool(passed(scores, metric)) for _, scores, _ in usable])
    is_better = threshold is None or balanced_accuracy(labels, held_out) > balanced_accuracy(labels, today)
    certainties = [_certainty(scores, metric) for _, scores, _ in usable]
    ranking = with_interval(auroc, labels, values, groups)
    by_certainty = None if None in certainties else with_interval(auroc, labels, np.array(certainties), groups)
    worst = sorted(np.flatnonzero(today != labels), key=lambda index: -abs(values[index] + (sign < 0) - labels[index]))[
        :10
    ]
    return {
        "metric": metric,
        "scored": len(usable),
        "labelled": len(labelled),
        "errors": sum(scores.has_error for _, scores, _ in labelled),
        "auroc": ranking,
        "auroc_of_p_pass": by_certainty,
        "better_than_chance": max(ranking["low"], (by_certainty or ranking)["low"]) > 0.5,
        "threshold": abs(cut) if is_better else threshold,
        **agreement(held_out if is_better else today),
        "current": None if threshold is None else {"threshold": threshold, **agreement(today)},
        "disagreements": [
            {"id": case.id, "label": int(label), "value": scores.value(metric), "response": case.response}
            | {"reason": scores.scores[metric].reason if metric in scores.scores else scores.reason}
            for case, scores, label in (usable[index] for index in worst)
        ],
    }
