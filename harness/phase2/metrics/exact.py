"""Exact match, for labels and for structured results."""

from harness.phase2.metrics.base import Subject, metric, quoted
from harness.phase2.replies import Result, expected_result, read_label, read_result
from harness.records import Json, Score
from harness.text.phrases import bare_label

_NO_EXPECTED = Score.not_applicable("The golden has no `expected` result, or its suite no `structure`.")


def _results(subject: Subject) -> tuple[Result, Result | None] | None:
    structure, case = subject.suite.structure, subject.case
    if not structure or case.expected is None:
        return None
    return expected_result(case.expected, structure, f"Golden {case.id}"), read_result(case.response or "", structure)


def _details(expected: Result, given: Result | None) -> Json:
    return {"expected": expected.to_json(), "given": given.to_json() if given else None}


def _unreadable(subject: Subject, wanted: str, details: Json) -> Score:
    reason = f"The reply cannot be read as {wanted}: {quoted([subject.case.response or ''])}"
    return Score.of(0, reason, details=details | {"wrong_format": True})


@metric("label", "structured")
def exact_match(subject: Subject) -> Score:
    if not subject.suite.structure:
        return _label_match(subject)
    if not (results := _results(subject)):
        return _NO_EXPECTED
    expected, given = results
    if given is None:
        return _unreadable(subject, "a result", _details(expected, given))
    faults = ["The verdict is wrong."] * (given.verdict != expected.verdict)
    for label, these, those in (("Missed", expected, given), ("Wrongly failed", given, expected)):
        if rules := [rule for rule in these.rules if rule not in those.rules]:
            faults.append(f"{label}: {', '.join(rules)}.")
    return Score.of(float(not faults), " ".join(faults) or "The result matches.", details=_details(expected, given))


def _label_match(subject: Subject) -> Score:
    case, labels = subject.case, subject.suite.labels
    if not case.references:
        return Score.not_applicable("The golden has no reference.")
    reply = case.response or ""
    given = read_label(reply, labels) if labels else bare_label(reply)
    right = bare_label(reply) in map(bare_label, case.references)
    expected = given if right and given else read_label(case.references[0], labels) or case.references[0]
    details = {"expected": expected, "given": given}
    if given is None and not right:
        return _unreadable(subject, "a label", details)
    return Score.of(float(right), f"Expected {expected}, and got {quoted([given or reply])}.", details=details)


@metric("structured")
def verdict(subject: Subject) -> Score:
    if not (results := _results(subject)):
        return _NO_EXPECTED
    expected, given = results
    if given is None:
        return _unreadable(subject, "a result", _details(expected, given))
    said = {True: "yes", False: "no"}
    reason = f"Expected {said[expected.verdict]}, and got {said[given.verdict]}."
    return Score.of(float(given.verdict == expected.verdict), reason, details=_details(expected, given))


def _rule_share(subject: Subject, *, of_given: bool) -> Score:
    if not (results := _results(subject)):
        return _NO_EXPECTED
    expected, given = results
    reported = given.rules if given else ()
    whole, kind = (reported, "reported") if of_given else (expected.rules, "expected")
    if not whole:
        return Score.not_applicable(f"No failed rule is {kind}.")
    both = len(set(reported) & set(expected.rules))
    reason = f"{both} of {len(whole)} {kind} failures are {'real' if of_given else 'reported'}."
    return Score.of(both / len(whole), reason, details=_details(expected, given))


@metric("structured")
def rule_precision(subject: Subject) -> Score:
    return _rule_share(subject, of_given=True)


@metric("structured")
def rule_recall(subject: Subject) -> Score:
    return _rule_share(subject, of_given=False)
