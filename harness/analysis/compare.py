"""Compares runs golden by golden."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from harness.analysis import statistics
from harness.analysis.rows import (
    Row,
    by_golden,
    by_suite,
    by_tag,
    golden_means,
    is_lost,
    metric_names,
    succeeded,
    waived,
)
from harness.analysis.summary import expense
from harness.config.schema import DEFAULT_THRESHOLDS
from harness.errors import HarnessError
from harness.phase2 import judges
from harness.records import Json
from harness.storage.runs import ScoredRun


@dataclass(frozen=True)
class Tested:
    """`worst` holds the differences again, with all that either run lacks filled in against the candidate."""

    figure: Json
    differences: list[float]
    worst: list[float]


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
        # A run holds every golden that was chosen for it. A file of test cases may just have lost rows.
        from_file = not candidate.manifest["source"].startswith("phase1/")
        chosen = candidate.manifest["settings"]["suite"]
        self.missing = [
            row
            for row in baseline.rows
            if from_file and row[0].id not in new and (not chosen or row[0].suite in chosen)
        ]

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
        if metric == "pass_rate" and (lost := waived(self.after[suite]) - waived(self.before[suite])):
            return f"{', '.join(sorted(lost))} could not be checked in {self.candidate.name}"
        after = [scores for _, scores in self.after[suite]]
        if all(scores.value(metric) is None for scores in after) and any(is_lost(scores, metric) for scores in after):
            return f"it could not be checked in {self.candidate.name}"
        return None

    def test(self, before: Sequence[Row], after: Sequence[Row], metric: str) -> Tested | None:
        """A score that the candidate lost counts as 0. One that the baseline lost is left out."""
        old, new = golden_means(before, metric), golden_means(after, metric, lost=0.0)
        if not (names := [name for name in old if name in new]):
            return None
        differences = [new[name] - old[name] for name in names]
        estimate = statistics.difference_interval(differences)
        means = {"baseline": fmean(old[name] for name in names), "candidate": fmean(new[name] for name in names)}
        bounds = {"delta": estimate.value, "low": estimate.low, "high": estimate.high}
        counts = {"goldens": len(names), "unchecked": len({case.id for case, s in after if is_lost(s, metric)})}
        suites = {case.suite for case, _ in before}
        gone = golden_means([row for row in self.missing if row[0].suite in suites], metric)
        worst = [new[name] - value for name, value in golden_means(before, metric, lost=1.0).items() if name in new]
        figure = bounds | means | counts | {"p_uncorrected": statistics.paired_p(differences)}
        return Tested(figure, differences, worst + [-value for value in gone.values()])

    def flips(self) -> tuple[list[str], list[str]]:
        """The goldens that were fixed, and those that broke. One that passed and is now unchecked has broken."""
        fixed, broke = [], []
        for suite in self.before:
            if not self.refusal(suite, "pass_rate"):
                old, new = succeeded(self.before[suite]), succeeded(self.after[suite], lost=0.0)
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
        notes = []
        if left_out:
            notes.append(
                f"The golden sets differ: compared the {len(self.shared)} unchanged goldens; left out {left_out}."
            )
        for run, groups, effect in (
            (self.candidate, self.after, "a score that was lost counts as 0"),
            (self.baseline, self.before, "they are left out where a score was lost"),
        ):
            if lost := {case.id for rows in groups.values() for case, scores in rows if scores.unchecked}:
                notes.append(f"{len(lost)} goldens were not fully checked in {run.name}; {effect}.")
        return notes


def _pass_rule(run: ScoredRun, suite: str) -> Json:
    settings = run.manifest["settings"]["suites"][suite]
    thresholds = DEFAULT_THRESHOLDS | settings["thresholds"]
    applied = settings["metrics"] + ([] if run.manifest["settings"]["metrics"] else ["facts", "rubric", "abstention"])
    return {name: thresholds[name] for name in applied if thresholds.get(name) is not None}


def decide(family: Sequence[Tested]) -> None:
    """Adds the corrected `p` and the `verdict` to each of a family of tests."""
    corrected = statistics.holm([test.figure["p_uncorrected"] for test in family])
    at_worst = statistics.holm([statistics.paired_p(test.worst) for test in family])
    for test, p, worst_p in zip(family, corrected, at_worst, strict=True):
        figure = test.figure
        verdict = "unclear" if p > statistics.ALPHA else "better" if figure["delta"] > 0 else "worse"
        if verdict == "better" and (worst_p > statistics.ALPHA or sum(test.worst) <= 0):
            verdict = "unclear"
        figure |= {"p": p, "verdict": verdict}
        if verdict == "unclear":
            figure["detectable"] = statistics.detectable(test.differences, len(family))


def _regressed_tags(pairing: Pairing, metric: str) -> list[Json]:
    suites = [suite for suite in pairing.before if not pairing.refusal(suite, metric)]
    before = by_golden(row for suite in suites for row in pairing.before[suite])
    tests = {
        tag: pairing.test([row for name in by_golden(rows) for row in before[name]], rows, metric)
        for tag, rows in by_tag(row for suite in suites for row in pairing.after[suite]).items()
    }
    decide([test for test in tests.values() if test])
    dropped = [
        {"tag": tag, "metric": metric} | test.figure
        for tag, test in tests.items()
        if test and test.figure["delta"] < -1e-9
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
                suites[suite]["metrics"][metric] = test.figure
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
