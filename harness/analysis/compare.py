"""Compares runs golden by golden."""

from collections.abc import Sequence
from statistics import fmean

from harness.analysis import statistics
from harness.analysis.rows import Row, by_golden, by_suite, by_tag, golden_means, metric_names, succeeded
from harness.analysis.summary import expense
from harness.config.schema import DEFAULT_THRESHOLDS
from harness.errors import HarnessError
from harness.phase2 import judges
from harness.records import Json
from harness.storage.runs import ScoredRun

Tested = tuple[Json, list[float]]


class Pairing:
    """The goldens that two runs share unchanged, and which of their metrics can be compared."""

    def __init__(self, baseline: ScoredRun, candidate: ScoredRun) -> None:
        self.baseline, self.candidate = baseline, candidate
        old, new = ({case.id: (case.suite, case.content_hash()) for case in run.cases} for run in (baseline, candidate))
        self.shared = {name for name in old if old[name] == new.get(name)}
        self.changed = sorted(old.keys() & new.keys() - self.shared)
        self.removed, self.added = sorted(old.keys() - new.keys()), sorted(new.keys() - old.keys())
        self.before, self.after = (
            by_suite(row for row in run.rows if row[0].id in self.shared) for run in (baseline, candidate)
        )

    def refusal(self, suite: str, metric: str) -> str | None:
        """Why a metric means different things in the two runs, if it does."""
        runs = (self.baseline, self.candidate)
        first, second = ({**run.manifest["judge"], "base_url": None} for run in runs)
        rests_on_judge = first != second and any(
            score.judge
            and score.value is not None
            and (name == metric or (metric == "pass_rate" and score.passed is not None))
            for _, scores in (*self.before[suite], *self.after[suite])
            for name, score in scores.scores.items()
        )
        if rests_on_judge:
            names = [judges.label(judge) for judge in (first, second)]
            which = " and ".join(names) if names[0] != names[1] else f"two versions of {names[0]}"
            return f"different judges, {which}; score both runs with one judge"
        if metric == "pass_rate" and len({run.manifest["retrieval_only"] for run in runs}) > 1:
            return "only one of the runs has answers"
        if metric == "pass_rate" and _pass_rule(runs[0], suite) != _pass_rule(runs[1], suite):
            return "different metrics or thresholds decide a pass; score both runs with one config"
        return None

    def test(self, before: Sequence[Row], after: Sequence[Row], metric: str) -> Tested | None:
        old, new = golden_means(before, metric), golden_means(after, metric)
        if not (names := [name for name in old if name in new]):
            return None
        differences = [new[name] - old[name] for name in names]
        estimate = statistics.difference_interval(differences)
        means = {"baseline": fmean(old[name] for name in names), "candidate": fmean(new[name] for name in names)}
        bounds = {"delta": estimate.value, "low": estimate.low, "high": estimate.high}
        return bounds | means | {"goldens": len(names), "p_uncorrected": statistics.paired_p(differences)}, differences

    def flips(self) -> tuple[list[str], list[str]]:
        """The goldens that were fixed, and those that broke."""
        fixed, broke = [], []
        for suite in self.before:
            if not self.refusal(suite, "pass_rate"):
                old, new = succeeded(self.before[suite]), succeeded(self.after[suite])
                fixed += [name for name in old if not old[name] and new.get(name)]
                broke += [name for name in old if old[name] and new.get(name) is False]
        return fixed, broke

    def notes(self) -> list[str]:
        parts = {
            "changed": self.changed,
            f"only in {self.baseline.name}": self.removed,
            f"only in {self.candidate.name}": self.added,
        }
        left_out = ", ".join(f"{len(names)} {label}" for label, names in parts.items() if names)
        return [
            f"The golden sets differ: compared the {len(self.shared)} unchanged goldens; left out {left_out}."
        ] * bool(left_out)


def _pass_rule(run: ScoredRun, suite: str) -> Json:
    settings = run.manifest["settings"]["suites"][suite]
    thresholds = DEFAULT_THRESHOLDS | settings["thresholds"]
    applied = settings["metrics"] + ([] if run.manifest["settings"]["metrics"] else ["facts", "rubric", "abstention"])
    return {name: thresholds[name] for name in applied if thresholds.get(name) is not None}


def decide(family: Sequence[Tested]) -> None:
    """Adds the corrected `p` and the `verdict` to each of a family of tests."""
    for (figure, differences), p in zip(
        family, statistics.holm([item["p_uncorrected"] for item, _ in family]), strict=True
    ):
        verdict = "unclear" if p > statistics.ALPHA else "better" if figure["delta"] > 0 else "worse"
        figure |= {"p": p, "verdict": verdict}
        if verdict == "unclear":
            figure["detectable"] = statistics.detectable(differences, len(family))


def _regressed_tags(pairing: Pairing, metric: str) -> list[Json]:
    suites = [suite for suite in pairing.before if not pairing.refusal(suite, metric)]
    before = by_golden(row for suite in suites for row in pairing.before[suite])
    tests = {
        tag: pairing.test([row for name in by_golden(rows) for row in before[name]], rows, metric)
        for tag, rows in by_tag(row for suite in suites for row in pairing.after[suite]).items()
    }
    decide([test for test in tests.values() if test])
    dropped = [
        {"tag": tag, "metric": metric} | test[0] for tag, test in tests.items() if test and test[0]["delta"] < -1e-9
    ]
    return sorted(dropped, key=lambda item: (item["p"], item["delta"]))


def _comparison(pairing: Pairing, family: list[Tested]) -> Json:
    names = pairing.baseline.name, pairing.candidate.name
    if not pairing.shared:
        raise HarnessError(
            f"The runs '{names[0]}' and '{names[1]}' share no unchanged golden, so nothing can be paired."
        )
    suites: Json = {}
    for suite, before in pairing.before.items():
        after = pairing.after[suite]
        suites[suite] = {"metrics": {}, "refused": {}, "baseline": expense(before), "candidate": expense(after)}
        for metric in metric_names(before):
            if not (test := pairing.test(before, after, metric)):
                continue
            if refusal := pairing.refusal(suite, metric):
                suites[suite]["refused"][metric] = refusal
            else:
                suites[suite]["metrics"][metric] = test[0]
                family.append(test)
    compared = [metric for suite in suites.values() for metric in suite["metrics"]]
    if not compared:
        why = next(
            (why for suite in suites.values() for why in suite["refused"].values()), "no metric was scored in both"
        )
        raise HarnessError(f"The runs '{names[0]}' and '{names[1]}' cannot be compared: {why}.")
    fixed, broke = pairing.flips()
    headline = next((name for name in ("pass_rate", "retrieval_recall") if name in compared), compared[0])
    return {
        "baseline": names[0],
        "candidate": names[1],
        "suites": suites,
        "fixed": fixed,
        "broke": broke,
        "regressed_tags": _regressed_tags(pairing, headline),
        "goldens": {
            "compared": len(pairing.shared),
            "changed": pairing.changed,
            "removed": pairing.removed,
            "added": pairing.added,
        },
        "notes": pairing.notes(),
    }


def compare(baseline: ScoredRun, candidates: Sequence[ScoredRun]) -> list[Json]:
    """Each candidate against the baseline. One correction covers every suite, metric and candidate."""
    family: list[Tested] = []
    comparisons = [_comparison(Pairing(baseline, candidate), family) for candidate in candidates]
    decide(family)
    return [comparison | {"comparisons_made": len(family)} for comparison in comparisons]
