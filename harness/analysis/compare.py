"""Compares runs golden by golden."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from harness import judges
from harness.analysis import statistics
from harness.analysis.rows import (
    ScoredCase,
    by_golden,
    by_suite,
    by_tag,
    golden_means,
    is_lost,
    merits,
    metric_names,
    succeeded,
    waived,
)
from harness.analysis.summary import expense
from harness.errors import HarnessError
from harness.metrics import BUILT_IN, RETRIEVAL_MEASURE, traits_of
from harness.metrics.criteria import Criteria
from harness.records import Comparison, Json
from harness.storage.labels import response_hash
from harness.storage.outcomes import Outcomes
from harness.storage.runs import ScoredRun


@dataclass(frozen=True)
class Tested:
    """`gain` is positive where the candidate is better. `worst` holds each golden's gain, with all that either run
    lacks filled in against the candidate.
    """

    figure: Json
    gain: float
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
        # One answer must not count as fixed because it was labelled between the two runs.
        labels = {
            response_hash(case): s.label for run in (baseline, candidate) for case, s in run.rows if s.label is not None
        }
        self.before, self.after = (
            by_suite(_labelled(row, labels) for row in run.rows if row[0].id in self.shared)
            for run in (baseline, candidate)
        )
        # A run holds every golden that was chosen for it. A file of test cases may just have lost rows.
        from_file = not candidate.manifest.source.startswith("phase1/")
        chosen = candidate.manifest.settings["suite"]
        self.missing = [
            row
            for row in baseline.rows
            if from_file and row[0].id not in new and (not chosen or row[0].suite in chosen)
        ]

    def refusal(self, suite: str, metric: str) -> str | None:
        """Why a metric means different things in the two runs, if it does."""
        runs = (self.baseline, self.candidate)
        first, second = ({**run.manifest.judge, "base_url": None} for run in runs)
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
        if metric == "pass_rate" and len({run.manifest.retrieval_only for run in runs}) > 1:
            return "only one of the runs has answers"
        first_rule, second_rule = (run.manifest.settings["suites"][suite] for run in runs)
        if metric in (Criteria.name, "pass_rate") and first_rule.get("criteria") != second_rule.get("criteria"):
            return "the suite's criteria differ; score both runs with one config"
        if metric == "pass_rate" and not self._same_pass_rule(suite):
            return "different metrics or thresholds decide a pass; score both runs with one config"
        if metric == "pass_rate" and (lost := waived(self.after[suite]) - waived(self.before[suite])):
            return f"{', '.join(sorted(lost))} could not be checked in {self.candidate.name}"
        after = [scores for _, scores in self.after[suite]]
        if all(scores.value(metric) is None for scores in after) and any(is_lost(scores, metric) for scores in after):
            return f"it could not be checked in {self.candidate.name}"
        return None

    def _same_pass_rule(self, suite: str) -> bool:
        listed = {
            name
            for run in (self.baseline, self.candidate)
            for name in run.manifest.settings["suites"][suite]["metrics"]
        }
        stated = {name for _, scores in (*self.before[suite], *self.after[suite]) for name in scores.scores} - listed
        stated |= {
            name for name in listed if name in BUILT_IN and not BUILT_IN[name].default_for and BUILT_IN[name].threshold
        }
        return _pass_rule(self.baseline, suite, stated) == _pass_rule(self.candidate, suite, stated)

    def test(self, before: Sequence[ScoredCase], after: Sequence[ScoredCase], metric: str) -> Tested | None:
        """A score that the candidate lost counts as the worst. One that the baseline lost is left out."""
        traits = traits_of(metric, self.candidate.manifest)
        old, new = golden_means(before, metric), golden_means(after, metric, lost=float(not traits.higher_is_better))
        if not (names := [name for name in old if name in new]):
            return None
        differences = [new[name] - old[name] for name in names]
        estimate = statistics.difference_interval(differences)
        means = {"baseline": fmean(old[name] for name in names), "candidate": fmean(new[name] for name in names)}
        bounds = {"delta": estimate.value, "low": estimate.low, "high": estimate.high}
        counts = {"goldens": len(names), "unchecked": len({case.id for case, s in after if is_lost(s, metric)})}
        suites = {case.suite for case, _ in before}
        gone = merits([row for row in self.missing if row[0].suite in suites], metric, traits)
        reached = new if traits.higher_is_better else {name: 1 - value for name, value in new.items()}
        worst = [
            reached[name] - value for name, value in merits(before, metric, traits, lost=1.0).items() if name in new
        ]
        figure = bounds | means | counts | {"p_uncorrected": statistics.paired_p(differences)}
        gain = estimate.value if traits.higher_is_better else -estimate.value
        return Tested(figure, gain, differences, worst + [-value for value in gone.values()])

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
            (self.candidate, self.after, "a score that was lost counts as the worst"),
            (self.baseline, self.before, "they are left out where a score was lost"),
        ):
            if lost := {case.id for rows in groups.values() for case, scores in rows if scores.unchecked}:
                notes.append(f"{len(lost)} goldens were not fully checked in {run.name}; {effect}.")
        return notes


def _labelled(row: ScoredCase, labels: dict[str, bool]) -> ScoredCase:
    case, scores = row
    label = labels.get(response_hash(case)) if labels and not scores.has_error else None
    return row if label is None else (case, Outcomes.overruled(scores, label, scores.passed))


def _pass_rule(run: ScoredRun, suite: str, scored: set[str]) -> Json:
    """The thresholds of the suite's metrics, and of those among `scored` that its goldens asked for."""
    settings = run.manifest.settings["suites"][suite]
    applied = {*settings["metrics"], *(() if run.manifest.settings["metrics"] else scored)}
    thresholds = {name: settings["thresholds"].get(name, traits_of(name, run.manifest).threshold) for name in applied}
    return {name: value for name, value in thresholds.items() if value is not None}


def decide(family: Sequence[Tested]) -> None:
    """Adds the corrected `p` and the `verdict` to each of a family of tests."""
    corrected = statistics.holm([test.figure["p_uncorrected"] for test in family])
    at_worst = statistics.holm([statistics.paired_p(test.worst) for test in family])
    for test, p, worst_p in zip(family, corrected, at_worst, strict=True):
        figure = test.figure
        verdict = "unclear" if p > statistics.ALPHA else "better" if test.gain > 0 else "worse"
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
        {"tag": tag, "metric": metric} | test.figure for tag, test in tests.items() if test and test.gain < -1e-9
    ]
    return sorted(dropped, key=lambda item: (item["p"], -abs(item["delta"])))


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
    headline = next((name for name in ("pass_rate", RETRIEVAL_MEASURE) if name in compared), compared[0])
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


def compare(baseline: ScoredRun, candidates: Sequence[ScoredRun]) -> list[Comparison]:
    """Each candidate against the baseline. One correction covers every suite, metric and candidate."""
    family: list[Tested] = []
    comparisons = [_comparison(Pairing(baseline, candidate), family) for candidate in candidates]
    decide(family)
    return [Comparison.of(comparison | {"comparisons_made": len(family)}) for comparison in comparisons]
