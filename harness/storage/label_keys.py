"""What a label is about: the answer that the person saw, the checks that it had, and its golden's expectations."""

from collections.abc import Iterable

from harness.config import Suite
from harness.records import CaseScores, Golden, Json, Score, TestCase, digest
from harness.records.conversations import RECENT_TURNS

CRITERION = "criterion:"
_EXPECTATIONS = (
    "references",
    "expected_facts",
    "min_score",
    "must_include",
    "must_not_include",
    "expected",
    "expected_calls",
    "forbidden_names",
    "max_tool_calls",
)
_FIELD_NAMES = {
    "references": "reference",
    "expected_calls": "expected_tools",
    "forbidden_names": "forbidden_tools",
}
# These metrics read several fields, so one that is filled in later makes them another check.
_FIELDS_OF_CHECK = {
    "rubric": ("must_include", "must_not_include"),
    "facts": ("expected_facts", "min_score"),
    "tool_recall": ("expected_calls",),
    "tool_limits": ("forbidden_names", "max_tool_calls"),
}


def response_hash(case: TestCase) -> str:
    """Identifies what a person sees of a case."""
    earlier = case.earlier_messages[-2 * RECENT_TURNS :] if case.turn_number else case.earlier_messages
    calls = [[call.name, call.arguments] for call in case.known_calls]
    return digest(case.user_input, case.data, earlier, case.response, calls)


def answers_hash(cases: Iterable[TestCase]) -> str:
    """Identifies a run by its answers, which stay the same when it is scored again."""
    return digest(sorted(map(response_hash, cases)))


def checks_of(case: TestCase, scores: CaseScores, suite: Suite) -> Json:
    """What decides a case: for each check, what it demands and how the case scored."""
    return {
        name: {"rule": rule_of(name, score, case, suite), "value": score.value}
        for name, score in scores.scores.items()
        if score.threshold is not None or name.startswith(CRITERION)
    }


def rule_of(name: str, score: Score, case: TestCase, suite: Suite) -> str:
    if name.startswith(CRITERION):
        return digest([claim.text for claim in score.claims])
    return digest([getattr(case, field) for field in _FIELDS_OF_CHECK.get(name, ())], suite.metric_options.get(name))


def changed_expectation(before: Golden, after: Golden) -> str | None:
    """The first expectation that was changed or removed. One that was only added is a new check, and no change."""
    for name in _EXPECTATIONS:
        if getattr(before, name) and getattr(before, name) != getattr(after, name):
            return _FIELD_NAMES.get(name, name)
    if before.expect != after.expect:
        return "expect"
    return None if set(before.stated_criteria) <= set(after.stated_criteria) else "criteria"
