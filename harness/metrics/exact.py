"""Exact match, for labels and for structured results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from harness.config import Structure, Suite
from harness.judges.base import Finding
from harness.metrics.base import Metric, quoted
from harness.metrics.replies import Result, expected_result, read_label, read_result
from harness.records import Json, Score, TestCase
from harness.text.phrases import bare_label


def _unreadable(case: TestCase, wanted: str, details: Json) -> Score:
    reason = f"The reply cannot be read as {wanted}: {quoted([case.response or ''])}"
    return Score.of(0, reason, details=details | {"wrong_format": True})


@dataclass(frozen=True)
class _OfResult(Metric):
    structure: Structure | None = None
    labels: tuple[str, ...] = ()

    if_declined = "score"
    default_for: ClassVar[tuple[str, ...]] = ("structured",)

    def in_suite(self, suite: Suite) -> Self:
        return replace(self, structure=suite.structure, labels=tuple(suite.labels))

    def compare(self, expected: Result, given: Result | None) -> Score | None:
        """None if it cannot do without a readable reply."""
        raise NotImplementedError

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        if not self.structure or case.expected is None:
            return Score.not_applicable("The golden has no `expected` result, or its suite no `structure`.")
        expected = expected_result(case.expected, self.structure, f"Golden {case.id}")
        given = read_result(case.response or "", self.structure)
        details = {"expected": expected.to_json(), "given": given.to_json() if given else None}
        if (score := self.compare(expected, given)) is None:
            return _unreadable(case, "a result", details)
        return score.model_copy(update={"details": details}) if score.status == "scored" else score


@dataclass(frozen=True)
class ExactMatch(_OfResult):
    threshold = 1.0
    default_for = ("label", "structured")
    about = "The label or the result is exactly right."
    order, headline = 40, 3

    def compare(self, expected: Result, given: Result | None) -> Score | None:
        if given is None:
            return None
        faults = [] if given.verdict == expected.verdict else ["The verdict is wrong."]
        for label, these, those in (("Missed", expected, given), ("Wrongly failed", given, expected)):
            if rules := [rule for rule in these.rules if rule not in those.rules]:
                faults.append(f"{label}: {', '.join(rules)}.")
        return Score.of(float(not faults), " ".join(faults) or "The result matches.")

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        if self.structure:
            return super().score(case, findings)
        if not case.references:
            return Score.not_applicable("The golden has no reference.")
        reply = case.response or ""
        given = read_label(reply, self.labels) if self.labels else bare_label(reply)
        right = bare_label(reply) in map(bare_label, case.references)
        expected = given if right and given else read_label(case.references[0], self.labels) or case.references[0]
        details = {"expected": expected, "given": given}
        if given is None and not right:
            return _unreadable(case, "a label", details)
        return Score.of(float(right), f"Expected {expected}, and got {quoted([given or reply])}.", details=details)


@dataclass(frozen=True)
class Verdict(_OfResult):
    about = "The yes or no is right."
    order = 41

    def compare(self, expected: Result, given: Result | None) -> Score | None:
        if given is None:
            return None
        said = {True: "yes", False: "no"}
        reason = f"Expected {said[expected.verdict]}, and got {said[given.verdict]}."
        return Score.of(float(given.verdict == expected.verdict), reason)


def _rule_share(these: Sequence[str], those: Sequence[str], kind: str, quality: str) -> Score:
    if not these:
        return Score.not_applicable(f"No failed rule is {kind}.")
    both = len(set(these) & set(those))
    return Score.of(both / len(these), f"{both} of {len(these)} {kind} failures are {quality}.")


@dataclass(frozen=True)
class RulePrecision(_OfResult):
    about = "The share of cited rules that really fail."
    order = 42

    def compare(self, expected: Result, given: Result | None) -> Score:
        return _rule_share(given.rules if given else (), expected.rules, "reported", "real")


@dataclass(frozen=True)
class RuleRecall(_OfResult):
    about = "The share of failing rules that were cited."
    order = 43

    def compare(self, expected: Result, given: Result | None) -> Score:
        return _rule_share(expected.rules, given.rules if given else (), "expected", "reported")
