"""Measures a judge against people's labels, and adapts the local judge to them."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.config import secrets
from harness.errors import HarnessError, choices
from harness.formats.importing.goldens import read_cases
from harness.formats.loading import memory
from harness.goldens import selection
from harness.judges.local.probabilities import FITTED, Leniency
from harness.judges.local.setup import Setup
from harness.labelling import calibration
from harness.metrics import Metric
from harness.planning.engine import Engine, working
from harness.planning.plan import Plan, plan_of
from harness.planning.spec import RunSpec
from harness.records import Golden, Json, TestCase
from harness.records.reports import Calibration
from harness.runtime.context import Context
from harness.scoring.scorer import Scorer
from harness.storage import files
from harness.storage.labels import FILE, LabelBook

_SHIFTS = (1, -1, 2, -2, 3, -3)  # log-odds, the smallest first, since the first of equals wins
_FEWEST_TO_FIT = 20


def _is_workspaces(plan: Plan, file: Any) -> bool:
    """Whether it is the workspace's own labels, where one answer may have several people's."""
    if file is None or not memory.is_path(file):
        return file is None
    return plan.workspace.path(file) == plan.workspace.path(FILE) and bool(LabelBook(plan.workspace).labels)


def _labelled(plan: Plan, file: Any) -> tuple[str, list[TestCase]]:
    if _is_workspaces(plan, file):
        origin = "This workspace"
        cases = [label.case for label in LabelBook(plan.workspace).latest()]
    elif memory.is_path(file):
        path = plan.workspace.path(file)
        origin, cases = str(path), read_cases(path)
    else:
        origin, cases = memory.ORIGIN.capitalize(), read_cases(file)
    cases = [case for case in selection.in_suites(cases, plan) if calibration.label_of(case, origin) is not None]
    if not cases:
        fix = "Run `harness label`, or give a file." if file is None else "Write 1 for good and 0 for bad."
        raise HarnessError(f"{origin} has no case with a `label`. {fix}")
    return origin, cases


def _measured(scorer: Scorer, cases: Sequence[TestCase], given: str) -> Metric:
    known = {metric.name: metric for case in cases for metric in scorer.metrics_for(case)}
    if given.startswith("criterion:") and given not in known:
        raise HarnessError(f"No case has the {given}. {choices(given, known)}")
    return known.get(given) or next(iter(known.values()))


def calibrate(
    file: Any = None, metric: Any = "pass_rate", *, fit: bool = False, engine: Engine | None = None, **options: Any
) -> Calibration:
    """`file` has test cases with a `label`, and is by default all of the workspace's labels.

    The metric `pass_rate` measures the whole pass or fail. With `fit`, the figures are those from before the fit.
    """
    plan = plan_of(RunSpec.of(options | {"metrics": [] if metric == "pass_rate" else [metric]}))
    origin, cases = _labelled(plan, file)
    with working(plan, engine) as context:
        scorer = Scorer(context, plan.metrics)
        cases = [secrets.hidden(case) for case in cases]
        scorer.check(cases)
        measured, name, threshold, upward = None, "pass_rate", None, True
        if plan.metrics:
            measured = _measured(scorer, cases, plan.metrics[0])
            name, upward = measured.name, measured.higher_is_better
            threshold = measured.threshold_for(Golden(id="", user_input=""), plan.config.suite_of(cases[0]))
        result = calibration.calibrate(scorer.judged(cases), name, threshold, origin, higher_is_better=upward)
        if fit and measured and threshold is None:
            raise HarnessError(
                f"{name} has no threshold, so there is no pass or fail to fit. Give it one, or fit pass_rate."
            )
        result["judge"] = scorer.judge
        if _is_workspaces(plan, file):
            result["people"] = calibration.between_people(LabelBook(plan.workspace).by_answer())
        if fit:
            result["fit"] = _fit(plan, context, cases, name, origin)
        return Calibration.model_validate(result)


def _fit(plan: Plan, context: Context, cases: Sequence[TestCase], metric: str, origin: str) -> Json:
    """Tries the judge at other leniencies. Choosing among them must beat today's on groups that had no say in it."""
    settings = plan.config.judge
    if settings.name != "local":
        raise HarnessError("Only the local judge can be fitted, and a cascade then uses it. Add --judge local.")
    if len(cases) < _FEWEST_TO_FIT:
        raise HarnessError(f"{origin} has {len(cases)} labels, and a fit needs {_FEWEST_TO_FIT}. Run `harness label`.")
    today = Setup.of(settings, plan.workspace.root)
    shifted = [
        today.leniency.model_copy(update={name: value + shift}) for shift in _SHIFTS for name, value in today.leniency
    ]
    options = [today.leniency, *shifted]

    def verdicts(leniency: Leniency, scratch: str) -> list[bool]:
        trial = Path(scratch, FITTED)
        files.write_json(trial, {"leniency": leniency.model_dump()})
        config = plan.config.model_copy(update={"judge": settings.model_copy(update={"weights": str(trial)})})
        return [
            bool(calibration.passed(scores, metric))
            for _, scores in Scorer(replace(context, config=config), plan.metrics).judged(cases)
        ]

    with tempfile.TemporaryDirectory(dir=plan.workspace.scratch) as scratch:
        given = np.array([verdicts(leniency, str(Path(scratch).resolve())) for leniency in options])
    truth = np.array([calibration.label_of(case, origin) for case in cases])
    _, folds = calibration.folds_of(cases)

    def best(rows: Any) -> int:
        is_mixed = 0 < truth[rows].mean() < 1
        return (
            int(np.argmax([calibration.balanced_accuracy(truth[rows], each[rows]) for each in given]))
            if is_mixed
            else 0
        )

    choices = {fold: best(folds != fold) for fold in set(folds.tolist())}
    crossed = np.array([given[choices[fold], index] for index, fold in enumerate(folds.tolist())])
    before, after = (calibration.balanced_accuracy(truth, passes) for passes in (given[0], crossed))
    chosen, path = options[best(folds >= 0)], plan.workspace.path(settings.weights or FITTED)
    if kept := after > before and chosen != today.leniency:
        files.write_json(path, {"leniency": chosen.model_dump()})
    return {"kept": bool(kept), "before": before, "after": after, "leniency": chosen.model_dump(), "file": str(path)}
