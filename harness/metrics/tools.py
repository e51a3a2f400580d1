"""Metrics of an agent's tool calls, which need no model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from harness.judges.base import Finding
from harness.metrics.base import Metric
from harness.records import Golden, Json, Score, TestCase, ToolCall

_MOST_MARKED = 50
_ANOTHER_TOOL = 1e6  # a difference beyond any between arguments


def _unknown(case: TestCase) -> Score:
    if why := (case.not_read or {}).get("tool_calls"):
        return Score.not_checked(f"The tool calls are unknown, since {why}.")
    which = "An earlier turn" if case.tool_calls is not None else "The case"
    return Score.not_checked(f"{which} has no tool_calls. Have the target return `tool_calls` or `messages`.")


def is_same(first: Any, second: Any) -> bool:
    """Whether two arguments have one value: 2 is 2.0, but not "2" and not true."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(is_same(first[key], second[key]) for key in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(is_same, first, second))
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def wrong_arguments(expected: ToolCall, call: ToolCall) -> list[str]:
    """Names the arguments in which a call differs from the expected one, of those that the expected one lists."""
    given = call.arguments
    return [name for name, value in expected.arguments.items() if name not in given or not is_same(value, given[name])]


def fulfils(call: ToolCall, expected: ToolCall) -> bool:
    return call.name == expected.name and not wrong_arguments(expected, call)


def matched(expected: Sequence[ToolCall], calls: Sequence[ToolCall]) -> dict[int, int]:
    """Pairs as many expected calls as it can with calls of their own, and maps their positions to the calls'."""
    if not expected or not calls:
        return {}
    fits = [[fulfils(call, wanted) for call in calls] for wanted in expected]
    if len(expected) == 1:  # the usual case, which saves loading SciPy
        return {0: fits[0].index(True)} if True in fits[0] else {}
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    partners = maximum_bipartite_matching(csr_array(fits), perm_type="column")
    return {number: int(position) for number, position in enumerate(partners) if position >= 0}


def matched_in_order(expected: Sequence[ToolCall], calls: Sequence[ToolCall]) -> dict[int, int]:
    """The same for calls that keep their order: the longest common subsequence."""
    lengths = [[0] * (len(calls) + 1)]
    for wanted in expected:
        above, row = lengths[-1], [0]
        for position, call in enumerate(calls):
            row.append(above[position] + 1 if fulfils(call, wanted) else max(row[-1], above[position + 1]))
        lengths.append(row)
    pairs, number, position = {}, len(expected), len(calls)
    while number and position:
        if lengths[number][position] == lengths[number][position - 1]:
            position -= 1
        elif lengths[number][position] == lengths[number - 1][position]:
            number -= 1
        else:
            number, position = number - 1, position - 1
            pairs[number] = position
    return pairs


def _short(value: Any) -> str:
    text = str(value) if isinstance(value, ToolCall) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 100 else f"{text[:97]}..."


def _nearest_calls(unmet: Sequence[ToolCall], calls: Sequence[ToolCall], taken: set[int]) -> dict[int, int]:
    """Pairs the unmet calls with the other calls of their names, one to one, by least difference."""
    free = [position for position in range(len(calls)) if position not in taken]
    if not any(calls[position].name == wanted.name for wanted in unmet for position in free):
        return {}
    from scipy.optimize import linear_sum_assignment

    def difference(wanted: ToolCall, position: int) -> float:
        if (call := calls[position]).name != wanted.name:
            return _ANOTHER_TOOL
        wrong = wrong_arguments(wanted, call)
        # Among equals, the one that agrees in the earlier arguments is nearer: those name what it acts on.
        return len(wrong) + sum(0.5 ** (at + 1) for at, name in enumerate(wanted.arguments) if name in wrong) / 2

    numbers, places = linear_sum_assignment([[difference(wanted, position) for position in free] for wanted in unmet])
    pairs = ((int(number), free[place]) for number, place in zip(numbers, places, strict=True))
    return {number: position for number, position in pairs if calls[position].name == unmet[number].name}


def _fault(expected: ToolCall, calls: Sequence[ToolCall], position: int | None) -> tuple[str, Json | None]:
    """Why an expected call has no match, and which call and arguments to mark."""
    if position is None:
        return f"{_short(expected)} was not called{' again' * any(call.name == expected.name for call in calls)}.", None
    wrong, given = wrong_arguments(expected, calls[position]), calls[position].arguments
    mark = {"call": position, "arguments": wrong, "expected": expected.arguments}
    if not wrong:
        return f"{_short(expected)} was called out of order.", mark
    name = wrong[0]
    got = f"{name}={_short(given[name])}" if name in given else f"no {name}"
    return f"{expected.name} was called with {got}, and {name}={_short(expected.arguments[name])} was expected.", mark


class _OfTools(Metric):
    needs = ()
    if_declined = "score"
    for_unanswerable = True
    shows = "tools"


@dataclass(frozen=True)
class ToolRecall(_OfTools):
    ordered: bool = False

    threshold = 1.0
    about = "The share of the expected tool calls that were made."
    order = 34

    def is_stated_by(self, golden: Golden) -> bool:
        return golden.expected_calls is not None

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        expected, calls = case.expected_calls, case.calls_so_far
        if expected is None:
            return Score.not_applicable("The golden has no expected_tools.")
        if calls is None:
            return _unknown(case)
        if not expected:
            every = {"wrong_calls": [{"call": position, "arguments": []} for position in range(len(calls))]}
            if calls:
                return Score.of(0, f"No call was expected, and {_short(calls[0])} was made.", details=every)
            return Score.of(1, "No call was expected.")
        pairs = (matched_in_order if self.ordered else matched)(expected, calls)
        unmet = [call for number, call in enumerate(expected) if number not in pairs]
        nearest = _nearest_calls(unmet[:_MOST_MARKED], calls, set(pairs.values()))
        faults = [_fault(call, calls, nearest.get(number)) for number, call in enumerate(unmet[:_MOST_MARKED])]
        reason = " ".join(
            [f"{len(pairs)} of {len(expected)} expected calls were made.", *(told for told, _ in faults[:3])]
        )
        marks = [mark for _, mark in faults if mark]
        return Score.of(len(pairs) / len(expected), reason, details={"wrong_calls": marks} if marks else {})


@dataclass(frozen=True)
class ToolPrecision(_OfTools):
    about = "The share of the tool calls that were expected."
    order = 35

    def is_stated_by(self, golden: Golden) -> bool:
        return golden.expected_calls is not None

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        expected, calls = case.expected_calls, case.calls_so_far
        if expected is None:
            return Score.not_applicable("The golden has no expected_tools.")
        if calls is None:
            return _unknown(case)
        if not calls:
            return Score.silent("No tool was called.") if expected else Score.of(1, "No call was expected, or made.")
        wanted = set(matched(expected, calls).values())
        others = ", ".join(_short(call) for call in [call for at, call in enumerate(calls) if at not in wanted][:3])
        reason = f"{len(wanted)} of {len(calls)} calls were expected."
        return Score.of(len(wanted) / len(calls), f"{reason} Not expected: {others}." if others else reason)


@dataclass(frozen=True)
class ToolLimits(_OfTools):
    threshold = 1.0
    about = "No forbidden tool was called, and the calls were few enough."
    order = 36

    def is_stated_by(self, golden: Golden) -> bool:
        return bool(golden.forbidden_names) or golden.max_tool_calls is not None

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        if not self.is_stated_by(case):
            return Score.not_applicable("The golden has no forbidden_tools and no max_tool_calls.")
        calls = case.known_calls
        patterns = [name.replace("[", "[[]").replace("?", "[?]") for name in case.forbidden_names]
        forbidden = [
            position
            for position, call in enumerate(calls)
            if any(fnmatchcase(call.name, pattern) for pattern in patterns)
            and not any(fulfils(call, expected) for expected in case.expected_calls or ())
        ]
        faults = [f"{_short(calls[position])} is forbidden." for position in forbidden[:3]]
        if case.max_tool_calls is not None and len(calls) > case.max_tool_calls:
            faults.append(f"It made {len(calls)} calls, and {case.max_tool_calls} are allowed.")
        if not faults and case.calls_so_far is None:
            return _unknown(case)
        marks = {"wrong_calls": [{"call": position, "arguments": []} for position in forbidden]} if forbidden else {}
        return Score.of(float(not faults), " ".join(faults) or "The calls keep to the limits.", details=marks)
