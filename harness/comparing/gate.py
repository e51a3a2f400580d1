"""Decides whether a run may ship."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.analysis.outcomes import golden_outcomes
from harness.analysis.rows import ScoredCase, by_golden, golden_means, is_lost, metric_names, waived, withheld
from harness.analysis.statistics import ALPHA, paired_p
from harness.analysis.summary import expense, metric_figure
from harness.comparing.compare import decide, settings_that_differ
from harness.comparing.pairing import SETTLING, Pairing
from harness.config import Config, Threshold
from harness.config.schema import EXPENSES
from harness.errors import HarnessError, choices
from harness.goldens.diff import weakened
from harness.metrics import BUILT_IN, RETRIEVAL_MEASURE, traits_of
from harness.records import Json
from harness.records.decisions import Preference
from harness.report import comparisons
from harness.storage.runs import ScoredRun


@dataclass(frozen=True)
class GateCheck:
    """`name` holds no score, so that CI can follow a check from run to run. One that could not be `checked` fails."""

    name: str
    passed: bool
    message: str
    checked: bool = True

    @property
    def outcome(self) -> str:
        return "pass" if self.passed else "fail" if self.checked else "unchecked"


@dataclass(frozen=True)
class GateResult:
    run: str
    baseline: str | None
    checks: list[GateCheck]
    notes: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def to_json(self) -> Json:
        return {
            "run": self.run,
            "baseline": self.baseline,
            "passed": self.passed,
            "quality_checked": all(check.checked for check in self.checks),
            "notes": self.notes,
            "checks": [vars(c) for c in self.checks],
        }


def _some(names: list[str]) -> str:
    more = " and others" if len(names) > 10 else ""
    return f": {', '.join(names[:10])}{more}." if names else "."


def gate(run: ScoredRun, baseline: ScoredRun | None, config: Config) -> GateResult:
    pairing = Pairing(baseline, run) if baseline else None
    checks = [*_health(run, config), *(_threshold(run, floor, config, pairing) for floor in config.gate.thresholds)]
    if pairing:
        checks += _against(pairing, config)
    elif all(threshold.metric in EXPENSES for threshold in config.gate.thresholds):
        checks.append(_every_golden(run))
    notes = [f"{metric} was not checked: no case has what it needs." for metric in sorted(waived(run.rows))]
    outcomes = golden_outcomes(run.rows).values()
    if unsure := [outcome.rank for outcome in outcomes if outcome.is_unsure]:
        passes = unsure.count(2)
        notes.append(f"The judge is unsure of {len(unsure) - passes} failure(s) and {passes} pass(es). {SETTLING}")
    if not pairing:
        return GateResult(run.name, None, checks, notes)
    differences = settings_that_differ(pairing.baseline, run)
    return GateResult(
        run.name, pairing.baseline.name, checks, _weakened(pairing) + notes, pairing.flips()[0], differences
    )


def _weakened(pairing: Pairing) -> list[str]:
    """A changed golden is not compared, so bending one would otherwise hide its failure."""
    before, after = (by_golden(run.rows) for run in (pairing.baseline, pairing.candidate))
    found = {
        name: weakened([case for case, _ in before[name]], [case for case, _ in after[name]])
        for name in pairing.changed
    }
    if not (told := [f"{name} ({how[0]})" for name, how in found.items() if how]):
        return []
    count = "1 golden was" if len(told) == 1 else f"{len(told)} goldens were"
    return [f"{count} weakened since the baseline{_some(told)} See `harness goldens diff`."]


def preferred(preference: Preference) -> GateCheck:
    message = " ".join(comparisons.preference(preference)[: 2 if preference.undecided else 1])
    is_whole = not preference.undecided or preference.verdict != "unclear"
    return GateCheck("preference", is_whole and preference.verdict != "worse", message, checked=is_whole)


def _every_golden(run: ScoredRun) -> GateCheck:
    """Errors and unchecked cases have limits of their own."""
    outcomes = golden_outcomes(run.rows)
    failed = [name for name, outcome in outcomes.items() if {"failed", "missed"} & set(outcome.repeats)]
    message = f"{len(failed)} of {len(outcomes)} goldens failed{_some(failed)}"
    if run.manifest.unanswered:
        message += f" {run.manifest.unanswered} more have no case."
    passed = not failed and not run.manifest.unanswered
    advice = "" if passed else " To allow some, give --baseline RUN, or set gate.thresholds."
    return GateCheck("every golden passes", passed, message + advice)


def _primary(config: Config, run: ScoredRun, suite: str | None) -> str:
    metric = config.suites[suite].primary_metric if suite in config.suites else "pass_rate"
    return RETRIEVAL_MEASURE if metric == "pass_rate" and run.manifest.retrieval_only else metric


def _health(run: ScoredRun, config: Config) -> Iterator[GateCheck]:
    limits = config.gate
    errors = [case.id for case, scores in run.rows if scores.has_error]
    yield GateCheck(
        "errors",
        len(errors) <= limits.max_errors,
        f"{len(errors)} cases ended in an error, of {limits.max_errors} allowed{_some(errors)}",
    )
    if unchecked := [(case.id, scores) for case, scores in run.rows if scores.outcome == "unchecked"]:
        names, first = [name for name, _ in unchecked], unchecked[0][1]
        yield GateCheck(
            "unchecked cases",
            len(names) <= limits.max_unchecked,
            f"{len(names)} cases could not be checked, of {limits.max_unchecked} allowed{_some(names)} "
            f"{first.unchecked[0]}: {first.scores[first.unchecked[0]].reason}",
        )
    scored = sum(
        not scores.has_error
        and (scores.passed is not None or scores.value(_primary(config, run, case.suite)) is not None)
        for case, scores in run.rows
    )
    # A golden that expects no answer has nothing to retrieve.
    due = [case for case in run.cases if case.expect == "answer" or not run.manifest.retrieval_only]
    total = len(due) + run.manifest.unanswered
    needed = max(limits.min_scored, limits.min_scored_share * (total - min(len(errors), limits.max_errors)))
    yield GateCheck(
        "enough cases",
        scored >= needed,
        f"{scored} of {total} cases were scored; at least {math.ceil(needed)} must be.",
    )


def _within(rows: Sequence[ScoredCase], threshold: Threshold) -> list[ScoredCase]:
    return [
        (case, scores)
        for case, scores in rows
        if threshold.suite in (None, case.suite) and (not threshold.tag or threshold.tag in case.tags)
    ]


def _holds(threshold: Threshold, lowest: float, highest: float) -> bool:
    return (threshold.min is None or lowest >= threshold.min - 1e-9) and (
        threshold.max is None or highest <= threshold.max + 1e-9
    )


def _limits(threshold: Threshold) -> str:
    named = (("the threshold is", threshold.min), ("the most allowed is", threshold.max))
    return " and ".join(f"{words} {limit:g}" for words, limit in named if limit is not None)


def _expense(rows: Sequence[ScoredCase], threshold: Threshold, name: str) -> GateCheck:
    """`cost` is that of one case."""
    spent = expense(rows)
    value = spent["cost_per_case" if threshold.metric == "cost" else threshold.metric]
    untimed = threshold.metric != "cost" and any(case.latency_s is None for case, _ in rows if not case.error)
    if value is None or untimed:
        fix = " Give the model's `prices`, or have the target return `usage`." if threshold.metric == "cost" else ""
        return GateCheck(name, False, f"It is not known for every case, and {_limits(threshold)}.{fix}", checked=False)
    return GateCheck(name, _holds(threshold, value, value), f"{value:.4g}; {_limits(threshold)}.")


def _threshold(run: ScoredRun, threshold: Threshold, config: Config, pairing: Pairing | None) -> GateCheck:
    """A limit must hold with every score that was lost, and every golden that has no case, counted against it."""
    metric, known = threshold.metric, {*BUILT_IN, *EXPENSES, "consistency", *metric_names(run.rows)}
    if metric not in known:
        raise HarnessError(f"gate.thresholds names the unknown metric '{metric}'. {choices(metric, known)}")
    scope = " ".join(f"{kind} {name}" for kind, name in (("suite", threshold.suite), ("tag", threshold.tag)) if name)
    rows, name = _within(run.rows, threshold), f"{metric}, {scope or 'overall'}"
    if metric in EXPENSES and metric not in metric_names(run.rows):
        return _expense(rows, threshold, name)
    figure = metric_figure(rows, metric)
    if figure["mean"] is None:
        return GateCheck(
            name,
            False,
            f"No case was scored for this, so it is not shown to hold; {_limits(threshold)}.",
            checked=False,
        )
    message = f"{figure['mean']:.3f} on {figure['scored']} cases; {_limits(threshold)}."
    if metric == "pass_rate" and (doubted := sum(o.is_unsure and o.rank != 2 for o in golden_outcomes(rows).values())):
        message += f" The judge is unsure of {doubted} of the failures."
    declined = len(withheld(rows, metric, traits_of(metric, run.manifest)))
    if figure["scored"] < config.gate.min_scored_share * (figure["scored"] + declined):
        return GateCheck(
            name, False, f"{message} That is too few: {declined} more declined to answer, or claimed nothing."
        )
    skipped = waived(rows) - (waived(pairing.baseline.rows) if pairing else set())
    if metric == "pass_rate" and skipped:
        fix = f"Return what it needs or, to gate without it, set `thresholds: {{{min(skipped)}: null}}` in the suite."
        return GateCheck(name, False, f"{message} But {min(skipped)} was not checked for any case. {fix}")
    absent = max(
        run.manifest.unanswered, len({case.unit for case, _ in _within(pairing.missing, threshold)}) if pairing else 0
    )
    lost = absent + sum(is_lost(scores, metric) for _, scores in rows)
    if not lost or metric == "consistency":
        return GateCheck(name, _holds(threshold, figure["mean"], figure["mean"]), message)

    def counted_as(value: float) -> float:
        means = golden_means(rows, metric, lost=value)
        return (sum(means.values()) + absent * value) / (len(means) + absent)

    worst = 1.0 if threshold.min is None else 0.0
    message += f" With the {lost} that were not checked counted as {worst:g}, it is {counted_as(worst):.3f}."
    return GateCheck(name, _holds(threshold, counted_as(0.0), counted_as(1.0)), message)


def _against(pairing: Pairing, config: Config) -> Iterator[GateCheck]:
    limits, run = config.gate, pairing.candidate
    total = len(pairing.shared) + len(pairing.changed) + len(pairing.removed)
    # A golden that crashed in the baseline cannot be seen to break.
    crashed = {case.unit for case, scores in pairing.baseline.rows if scores.has_error} & set(pairing.shared)
    compared = len(pairing.shared) - len(crashed)
    notes = [f"{len(crashed)} ended in an error in the baseline; run it again."] if crashed else []
    notes += pairing.notes()
    message = " ".join([f"{compared} of the baseline's {total} goldens were compared.", *notes])
    enough = compared >= max(1, limits.min_scored_share * total)
    yield GateCheck("enough goldens compared", enough, message)
    missing = pairing.missing if enough else []  # Otherwise the coverage check has failed already.
    tests = {}
    for suite, before in pairing.before.items():
        metric = _primary(config, run, suite)
        test = pairing.test(before, pairing.after[suite], metric)
        refusal = pairing.refusal(suite, metric) or pairing.refusal(suite, "pass_rate")
        if test and not refusal:
            tests[suite, metric] = test
        else:
            yield GateCheck(
                f"no regression, suite {suite}",
                False,
                f"It cannot be compared: {refusal or f'{metric} was not scored in both runs'}.",
                checked=False,
            )
    decide(list(tests.values()))
    for (suite, metric), test in tests.items():
        figure = test.figure
        change = "{delta:+.3f} [{low:+.3f}, {high:+.3f}], p = {p:.2g}: {verdict}".format(**figure)
        hidden = missing and sum(test.worst) < 0 and paired_p(test.worst) <= ALPHA / len(tests)
        note = " It is worse if the goldens that have no case are counted as 0." if hidden else ""
        if figure["verdict"] == "unclear" and figure["delta"] < 0 and not hidden:
            note = " It fell, but these goldens are too few to rule out chance."
        passed = figure["verdict"] != "worse" and not hidden
        yield GateCheck(f"no regression, suite {suite}", passed, f"{metric} {change}.{note}")
    _, broke = pairing.flips()
    broke += [name for name, outcome in golden_outcomes(missing).items() if outcome.rank == 2]
    if limits.max_broke is not None:
        yield _broken(pairing, broke, limits.max_broke)
    yield _critical(pairing, broke)


def _broken(pairing: Pairing, broke: list[str], allowed: int) -> GateCheck:
    message = f"{len(broke)} broke, of {allowed} allowed{_some(broke)}"
    if unsure := [name for name in pairing.unsure_flips() if name in broke]:
        message += f" The judge is unsure of {len(unsure)} of them{_some(unsure)} {SETTLING}"
    if len(broke) > allowed:
        message += f" To allow more, set gate.max_broke, as in --set gate.max_broke={len(broke)}."
    if not pairing.shared:
        return GateCheck("broken goldens", False, "The runs share no unchanged golden.", checked=False)
    if left_out := pairing.suites_without_flips():
        others = f" In the others, {message}" if len(left_out) < len(pairing.before) else ""
        message = f"The outcomes of {', '.join(left_out)} could not be compared.{others}"
        return GateCheck("broken goldens", False, message, checked=len(broke) > allowed)
    return GateCheck("broken goldens", len(broke) <= allowed, message)


def _critical(pairing: Pairing, broke: list[str]) -> GateCheck:
    cases = (*pairing.candidate.cases, *pairing.baseline.cases)
    critical = {case.unit for case in cases if "critical" in map(str.lower, case.tags)}
    before, now = (golden_outcomes(run.rows) for run in (pairing.baseline, pairing.candidate))
    # A critical golden that cannot be paired must simply pass.
    unpaired = {case.unit for suite in pairing.suites_without_flips() for case, _ in pairing.after[suite]}
    failing = {name for name in (*pairing.changed, *unpaired) if now[name].rank in (0, 1)}
    unscored = {name for name, old in before.items() if old.rank and (name not in now or now[name].rank is None)}
    fallen = {name for name in pairing.shared if before[name].rank == 1 and now[name].rank == 0}
    named = sorted(critical & {*broke, *fallen, *failing, *unscored})
    return GateCheck("critical goldens", not named, f"{len(named)} broke or were not scored{_some(named)}")
