"""Metrics from the phrases that a golden expects or forbids."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.config import Suite, secrets
from harness.judges.base import Finding
from harness.metrics import formulas
from harness.metrics.base import Metric, quoted
from harness.records import Golden, Score, TestCase
from harness.text.phrases import has_phrase


def _missing(case: TestCase, phrases: list[str]) -> list[str]:
    return [phrase for phrase in phrases if not has_phrase(case.response or "", phrase)]


@dataclass(frozen=True)
class Facts(Metric):
    """The share of the expected facts that the response holds."""

    threshold = 1.0
    if_declined = "score"
    shows = "omission"
    about = "The share of expected facts that the answer has."
    order = 30

    def is_stated_by(self, golden: Golden) -> bool:
        return bool(golden.expected_facts)

    def threshold_for(self, golden: Golden, suite: Suite) -> float | None:
        return super().threshold_for(golden, suite) if golden.min_score is None else golden.min_score

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        wanted = case.expected_facts
        if not wanted:
            return Score.not_applicable("The golden has no expected_facts.")
        missing = _missing(case, wanted)
        reason = f"{len(wanted) - len(missing)} of {len(wanted)} facts stated." + (
            f" Missing: {quoted(missing)}" if missing else ""
        )
        return Score.of(formulas.share([fact not in missing for fact in wanted]), reason, details={"missing": missing})


@dataclass(frozen=True)
class Rubric(Metric):
    """The share of the must and must-not phrases that hold."""

    threshold = 1.0
    if_declined = "score"
    for_unanswerable = True
    shows = "phrases"
    about = "The share of must and must-not phrases that hold."
    order = 31

    def is_stated_by(self, golden: Golden) -> bool:
        return bool(golden.must_include or golden.must_not_include or golden.preferably_includes)

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        before_hiding = case.phrases_before_hiding or {}
        absent = [phrase for phrase in _missing(case, case.must_not_include) if not before_hiding.get(phrase)]
        presence = {
            "missing": _missing(case, case.must_include),
            "forbidden": [phrase for phrase in case.must_not_include if phrase not in absent],
            "preferred_missing": _missing(case, case.preferably_includes),
        }
        labels = ("Missing", "Forbidden", "Preferred but missing")
        reason = " ".join(
            f"{label}: {quoted(items)}." for label, items in zip(labels, presence.values(), strict=True) if items
        )
        if not (count := len(case.must_include) + len(case.must_not_include)):
            return Score(
                status="not_applicable",
                reason=f"The golden has no must or must-not phrases. {reason}".strip(),
                details=presence,
            )
        is_hidden = secrets.HIDDEN in (case.response or "") and not before_hiding.keys() >= set(absent)
        if is_hidden and not presence["missing"] and not presence["forbidden"]:
            return Score.not_checked("A credential in the response is hidden, and a forbidden phrase may be in it.")
        return Score.of(
            1 - (len(presence["missing"]) + len(presence["forbidden"])) / count,
            reason or "The rubric holds.",
            details=presence,
        )
