"""Compares runs golden by golden, and says which differences are real."""

from collections.abc import Sequence

from harness.analysis import statistics
from harness.analysis.rows import (
    by_id,
    by_tag,
    metric_names,
)
from harness.analysis.summary import expense
from harness.comparing.pairing import Pairing, Tested
from harness.errors import HarnessError, choices
from harness.metrics import RETRIEVAL_MEASURE
from harness.records import Comparison, Json
from harness.storage.runs import ScoredRun, differences


def decide(family: Sequence[Tested]) -> int:
    """Adds the corrected `p` and the `verdict` to each of a family of tests, and gives the number corrected for."""
    corrected, tested = statistics.corrected_p([test.differences for test in family])
    at_worst, _ = statistics.corrected_p([test.worst for test in family])
    for test, p, worst_p in zip(family, corrected, at_worst, strict=True):
        figure = test.figure
        verdict = "better" if test.gain > 0 else "worse"
        holds_at_worst = worst_p <= statistics.ALPHA and sum(test.worst) > 0
        if p > statistics.ALPHA or (verdict == "better" and not holds_at_worst):
            verdict = "unclear"
        figure |= {"p": p, "verdict": verdict}
        if verdict == "unclear":
            figure["detectable"] = statistics.detectable(test.differences, max(1, tested))
    return tested


def settings_that_differ(baseline: ScoredRun, candidate: ScoredRun) -> list[str]:
    """What the two runs were made with, where that is not the same."""

    def made_with(run: ScoredRun) -> Json:
        manifest = run.manifest
        config = {name: manifest.config.get(name) for name in ("suites", "repeats", "seed", "judge")}
        config["suites"] = {name: suite for name, suite in manifest.config["suites"].items() if name in shared}
        source = {} if manifest.source.startswith("phase1/") else {"file": manifest.source}
        return config | source | {"catalog version": manifest.catalogs, "commit": (manifest.git_commit or "")[:10]}

    shared = {case.suite for case in baseline.cases} & {case.suite for case in candidate.cases}
    prefix = f"suites.{next(iter(shared))}." if len(shared) == 1 else "suites."
    return [change.removeprefix(prefix) for change in differences(made_with(baseline), made_with(candidate))]


def _regressed_tags(pairing: Pairing, metric: str) -> list[Json]:
    suites = [suite for suite in pairing.before if not pairing.refusal(suite, metric)]
    before = by_id(row for suite in suites for row in pairing.before[suite])
    tests = {
        tag: pairing.test([row for name in by_id(rows) for row in before[name]], rows, metric)
        for tag, rows in by_tag(row for suite in suites for row in pairing.after[suite]).items()
    }
    decide([test for test in tests.values() if test])
    dropped = [
        {"tag": tag, "metric": metric} | test.figure for tag, test in tests.items() if test and test.gain < -1e-9
    ]
    return sorted(dropped, key=lambda item: (item["p"], -abs(item["delta"])))


def _comparison(pairing: Pairing, family: list[Tested], only: str | None) -> Json:
    names = pairing.baseline.name, pairing.candidate.name
    if not pairing.shared:
        raise HarnessError(
            f"The runs '{names[0]}' and '{names[1]}' share no unchanged golden, so nothing can be paired."
        )
    known = {name for rows in pairing.before.values() for name in metric_names(rows)}
    if only and only not in known:
        raise HarnessError(f"The run '{names[0]}' has no metric '{only}'. {choices(only, known)}")
    suites: Json = {}
    for suite, before in pairing.before.items():
        after = pairing.after[suite]
        suites[suite] = {"metrics": {}, "refused": {}, "baseline": expense(before), "candidate": expense(after)}
        for metric in [only] if only else metric_names(before):
            if not (test := pairing.test(before, after, metric)):
                continue
            if refusal := pairing.refusal(suite, metric):
                suites[suite]["refused"][metric] = refusal
            else:
                suites[suite]["metrics"][metric] = test.figure
                family.append(test)
    compared = [metric for suite in suites.values() for metric in suite["metrics"]]
    if not compared:
        why = next(
            (why for suite in suites.values() for why in suite["refused"].values()), "no metric was scored in both"
        )
        raise HarnessError(f"The runs '{names[0]}' and '{names[1]}' cannot be compared: {why}.")
    fixed, broke = pairing.flips()
    headline = next((name for name in ("pass_rate", RETRIEVAL_MEASURE) if name in compared), compared[0])
    return {
        "baseline": names[0],
        "candidate": names[1],
        "differences": settings_that_differ(pairing.baseline, pairing.candidate),
        "suites": suites,
        "fixed": fixed,
        "broke": broke,
        "unsure": pairing.unsure_flips(),
        "flips_not_compared": pairing.suites_without_flips(),
        "regressed_tags": _regressed_tags(pairing, headline),
        "goldens": {
            "compared": len(pairing.shared),
            "changed": pairing.changed,
            "removed": pairing.removed,
            "added": pairing.added,
        },
        "notes": pairing.notes(),
    }


def compare(baseline: ScoredRun, candidates: Sequence[ScoredRun], metric: str | None = None) -> list[Comparison]:
    """Each candidate against the baseline. One correction covers every suite, metric and candidate.

    With `metric`, no other is tested.
    """
    family: list[Tested] = []
    comparisons = [_comparison(Pairing(baseline, candidate), family, metric) for candidate in candidates]
    tested = decide(family)
    return [Comparison.model_validate(comparison | {"comparisons_made": tested}) for comparison in comparisons]
