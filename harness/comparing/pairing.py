"""Pairs the goldens of two runs, and tests one metric on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from statistics import fmean

from harness import judges
from harness.analysis import statistics
from harness.analysis.outcomes import golden_outcomes
from harness.analysis.rows import (
    ScoredCase,
    by_golden,
    by_suite,
    golden_means,
    is_lost,
    merits,
    waived,
    withheld,
)
from harness.metrics import BUILT_IN, traits_of
from harness.metrics.criteria import Criteria
from harness.records import CaseScores, Json, TestCase
from harness.storage.label_keys import CRITERION, response_hash
from harness.storage.runs import ScoredRun

SETTLING = "Settle them with `harness label`, or score with --judge cascade."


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
        old, new = _contents(baseline), _contents(candidate)
        self.shared = {name for name in old if old[name] == new.get(name)}
        self.repinned = _repinned(baseline, candidate, old.keys() & new.keys() - self.shared)
        self.shared |= self.repinned
        self.changed = sorted(old.keys() & new.keys() - self.shared)
        self.removed, self.added = sorted(old.keys() - new.keys()), sorted(new.keys() - old.keys())
        before, after = ([row for row in run.rows if row[0].unit in self.shared] for run in (baseline, candidate))
        self.relabelled: set[str] = set()
        if baseline.manifest.created <= candidate.manifest.created:
            before = self._as_labelled_in(before, after)
            after = self._as_labelled_in(after, before)
        else:
            after = self._as_labelled_in(after, before)
            before = self._as_labelled_in(before, after)
        self.before, self.after = by_suite(before), by_suite(after)
        # A run holds every golden that was chosen for it. A file of test cases may just have lost rows.
        from_file = not candidate.manifest.source.startswith("phase1/")
        chosen = candidate.manifest.settings["suite"]
        self.missing = [
            row
            for row in baseline.rows
            if from_file and row[0].unit not in new and (not chosen or row[0].suite in chosen)
        ]

    def _as_labelled_in(self, rows: list[ScoredCase], others: list[ScoredCase]) -> list[ScoredCase]:
        """One answer must not count as fixed, or as broken, because it was labelled between the two runs."""
        labelled = {(case.id, response_hash(case)): scores for case, scores in others if scores.label is not None}
        if not labelled:
            return rows
        same = []
        for case, scores in rows:
            other = labelled.get((case.id, response_hash(case)))
            is_alike = other and (other.label is False or _faults(scores) <= _faults(other))
            if other and is_alike and not scores.has_error and other.label == other.passed != scores.passed:
                self.relabelled.add(case.unit)
                scores = scores.model_copy(update={"passed": other.passed, "label": other.label, "unchecked": []})
            same.append((case, scores))
        return same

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
        if changed := self._other_options(suite, metric):
            return f"the metric_options of {changed} differ; score both runs with one config"
        if metric == "pass_rate" and not self._same_pass_rule(suite):
            return "different metrics or thresholds decide a pass; score both runs with one config"
        if metric == "pass_rate" and (lost := waived(self.after[suite]) - waived(self.before[suite])):
            return f"{', '.join(sorted(lost))} could not be checked in {self.candidate.name}"
        after = [scores for _, scores in self.after[suite]]
        if all(scores.value(metric) is None for scores in after) and any(is_lost(scores, metric) for scores in after):
            return f"it could not be checked in {self.candidate.name}"
        return None

    def _other_options(self, suite: str, metric: str) -> str | None:
        """The metric whose options differ, among this one or those that decide a pass."""
        runs = (self.baseline, self.candidate)
        first, second = (run.manifest.settings["suites"][suite].get("metric_options", {}) for run in runs)
        for name in sorted(first.keys() | second.keys()):
            if first.get(name, {}) != second.get(name, {}):
                scored = (scores.scores.get(name) for _, scores in (*self.before[suite], *self.after[suite]))
                if name == metric or (metric == "pass_rate" and any(s and s.threshold is not None for s in scored)):
                    return str(name)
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
        if self.repinned and _reads_evidence(metric):
            before, after = ([row for row in rows if row[0].unit not in self.repinned] for rows in (before, after))
        old, new = golden_means(before, metric), golden_means(after, metric, lost=float(not traits.higher_is_better))
        if not (names := [name for name in old if name in new]):
            return None
        differences = [new[name] - old[name] for name in names]
        estimate = statistics.difference_interval(differences)
        means = {"baseline": fmean(old[name] for name in names), "candidate": fmean(new[name] for name in names)}
        bounds = {"delta": estimate.value, "low": estimate.low, "high": estimate.high}
        counts = {
            "goldens": len(names),
            "moved": sum(abs(value) > 1e-9 for value in differences),
            "unchecked": len({case.unit for case, s in after if is_lost(s, metric)}),
        }
        suites = {case.suite for case, _ in before}
        gone = merits([row for row in self.missing if row[0].suite in suites], metric, traits)
        reached = new if traits.higher_is_better else {name: 1 - value for name, value in new.items()}
        # A candidate that says less has fewer scores, and those that are left must not make it better.
        silent = {case.family for case in withheld(after, metric, traits)}
        worst = [
            (0.0 if name in silent else reached[name]) - value
            for name, value in merits(before, metric, traits, lost=1.0).items()
            if name in new or name in silent
        ]
        figure = bounds | means | counts | {"p_uncorrected": statistics.paired_p(differences)}
        gain = estimate.value if traits.higher_is_better else -estimate.value
        return Tested(figure, gain, differences, worst + [-value for value in gone.values()])

    def suites_without_flips(self) -> dict[str, str]:
        """The suites whose outcomes cannot be compared, each with the reason."""
        return {suite: why for suite in self.before if (why := self.refusal(suite, "pass_rate"))}

    @cached_property
    def _flips(self) -> list[tuple[str, bool, bool]]:
        """Each golden that changed: its name, whether it was fixed, and whether the judge is unsure of it."""
        flips = []
        for suite in self.before.keys() - self.suites_without_flips().keys():
            after = golden_outcomes(self.after[suite])
            for name, old in golden_outcomes(self.before[suite]).items():
                new = after[name]
                if old.rank is None or new.rank is None or old.name == "unchecked":
                    continue
                if (new.rank == 2) != (old.rank == 2):
                    flips.append((name, new.rank > old.rank, old.is_unsure or new.is_unsure))
        order = {name: position for position, name in enumerate(by_golden(self.baseline.rows))}
        return sorted(flips, key=lambda flip: order[flip[0]])

    def flips(self) -> tuple[list[str], list[str]]:
        """The goldens that were fixed, and those that broke.

        A golden is fixed when it comes to pass always. It breaks when it no longer does, also by going unchecked.
        One that was unsteady over the baseline's repeats cannot break.
        """
        fixed = [name for name, is_fixed, _ in self._flips if is_fixed]
        return fixed, [name for name, is_fixed, _ in self._flips if not is_fixed]

    def unsure_flips(self) -> list[str]:
        return [name for name, _, is_unsure in self._flips if is_unsure]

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
            if lost := {case.unit for rows in groups.values() for case, scores in rows if scores.unchecked}:
                counted = f"{len(lost)} goldens were" if len(lost) > 1 else "1 golden was"
                notes.append(f"{counted} not fully checked in {run.name}; {effect}.")
        if self.repinned:
            notes.append(
                f"{len(self.repinned)} goldens have other evidence, and are left out of the retrieval metrics."
            )
        if self.relabelled:
            notes.append(
                f"{len(self.relabelled)} goldens have an answer that was labelled between the two runs; "
                "the label counts in both."
            )
        if unsure := self.unsure_flips():
            notes.append(f"The judge is unsure of {len(unsure)} of the goldens that were fixed or broke. {SETTLING}")
        return notes


def _contents(run: ScoredRun) -> dict[str, set[tuple[str, str | None, str]]]:
    """What each golden asks and expects, in all of its turns."""
    return {
        name: {(case.id, case.suite, case.content_hash()) for case, _ in rows}
        for name, rows in by_golden(run.rows).items()
    }


def _reads_evidence(metric: str) -> bool:
    """A user's own metric may."""
    if metric == "pass_rate" or metric.startswith(CRITERION):
        return False
    return metric not in BUILT_IN or BUILT_IN[metric].reads_golden_evidence


def _repinned(baseline: ScoredRun, candidate: ScoredRun, changed: set[str]) -> set[str]:
    """The changed goldens that differ only in their evidence, where their outcomes do not rest on that."""

    def without_evidence(rows: Sequence[ScoredCase]) -> set[tuple[str, str | None, str]]:
        return {(case.id, case.suite, case.without_evidence().content_hash()) for case, _ in rows}

    def rests_on_evidence(case: TestCase, scores: CaseScores) -> bool:
        deciding = (name for name, score in scores.scores.items() if score.threshold is not None)
        return (case.response is None and not case.error) or any(map(_reads_evidence, deciding))

    old, new = (by_golden(row for row in run.rows if row[0].unit in changed) for run in (baseline, candidate))
    return {
        name
        for name in changed
        if without_evidence(old[name]) == without_evidence(new[name])
        and not any(starmap(rests_on_evidence, (*old[name], *new[name])))
    }


def _faults(scores: CaseScores) -> set[str]:
    return {name for name, score in scores.scores.items() if score.threshold is not None and not score.passed}


def _pass_rule(run: ScoredRun, suite: str, scored: set[str]) -> Json:
    """The thresholds of the suite's metrics, and of those among `scored` that its goldens asked for."""
    settings = run.manifest.settings["suites"][suite]
    applied = {*settings["metrics"], *(() if run.manifest.settings["metrics"] else scored)}
    thresholds = {name: settings["thresholds"].get(name, traits_of(name, run.manifest).threshold) for name in applied}
    return {name: value for name, value in thresholds.items() if value is not None}
