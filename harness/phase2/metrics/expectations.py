"""Metrics from a golden's facts, rubric and `expect`."""

from harness.phase2.metrics import formulas
from harness.phase2.metrics.base import Subject, metric, quoted
from harness.records import Golden, Score
from harness.text.phrases import has_phrase


def stated_by(golden: Golden) -> list[str]:
    """The metrics that this golden asks for by having their fields."""
    asks = {
        "facts": golden.expected_facts,
        "rubric": golden.must_include or golden.must_not_include or golden.preferably_includes,
        "abstention": "expect" in golden.model_fields_set,
    }
    return [name for name, asked in asks.items() if asked]


def _missing(subject: Subject, phrases: list[str]) -> list[str]:
    return [phrase for phrase in phrases if not has_phrase(subject.case.response or "", phrase)]


@metric()
def facts(subject: Subject) -> Score:
    wanted = subject.case.expected_facts
    if not wanted:
        return Score.not_applicable("The golden has no expected_facts.")
    missing = _missing(subject, wanted)
    reason = f"{len(wanted) - len(missing)} of {len(wanted)} facts stated." + (
        f" Missing: {quoted(missing)}" if missing else ""
    )
    return Score.of(formulas.share([fact not in missing for fact in wanted]), reason, details={"missing": missing})


@metric()
def rubric(subject: Subject) -> Score:
    """The share of the must and must-not phrases that hold."""
    case = subject.case
    absent = _missing(subject, case.must_not_include)
    found = {
        "missing": _missing(subject, case.must_include),
        "forbidden": [phrase for phrase in case.must_not_include if phrase not in absent],
        "preferred_missing": _missing(subject, case.preferably_includes),
    }
    labels = ("Missing", "Forbidden", "Preferred but missing")
    reason = " ".join(
        f"{label}: {quoted(items)}." for label, items in zip(labels, found.values(), strict=True) if items
    )
    if not (count := len(case.must_include) + len(case.must_not_include)):
        return Score(
            status="not_applicable",
            reason=f"The golden has no must or must-not phrases. {reason}".strip(),
            details=found,
        )
    return Score.of(
        1 - (len(found["missing"]) + len(found["forbidden"])) / count, reason or "The rubric holds.", details=found
    )


@metric(formula=lambda _: Score.error("The judge did not say whether the response declines."))
def abstention(subject: Subject) -> Score | None:
    """1 when the response answers or declines as the golden expects. Refusing and abstaining are both declining."""
    case = subject.case
    if "abstention" not in stated_by(case):
        return Score.not_applicable("The golden has no `expect`.")
    if subject.declined is None:
        return None
    did = "declines" if subject.declined else "answers"
    return Score.of(
        float(subject.declined == (case.expect != "answer")), f"It {did}, and was expected to {case.expect}."
    )
