"""A user's own metric: one function of a test case."""

import inspect
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from harness.config import secrets
from harness.errors import describe
from harness.phase2.metrics.base import Metric, Subject
from harness.records import Score, TestCase
from harness.runtime import plugins
from harness.runtime.loop import wait_for


def from_function(name: str, function: Callable[[TestCase], Any]) -> Metric:
    """The function returns a bool, a number from 0 to 1, either with a reason, or a Score. None leaves it unchecked."""

    def settle(subject: Subject) -> Score:
        try:
            result = function(subject.case)
            score = _score(wait_for(plugins.awaited(result)) if inspect.isawaitable(result) else result)
            return score.model_copy(update={"reason": secrets.scrub_keys(score.reason)})
        except (Exception, SystemExit) as error:
            return Score.error(secrets.scrub(f"The metric raised {describe(error)}"))

    return Metric(name, (), settle, needs_response=False)


def _score(result: Any) -> Score:
    if isinstance(result, Score) and result.status != "scored":
        return result.model_copy(update={"value": None, "passed": None})
    if isinstance(result, Score):
        value, reason = result.value, result.reason
    else:
        value, reason = result if isinstance(result, tuple) else (result, "")
    if value is None:
        return Score.not_checked(str(reason) or "The metric returned None.")
    if not isinstance(value, Real | np.bool_) or not 0 <= float(value) <= 1:
        return Score.error(f"The metric returned {str(value)[:60]}, which is not a number from 0 to 1.")
    return result if isinstance(result, Score) else Score.of(float(value), str(reason))
