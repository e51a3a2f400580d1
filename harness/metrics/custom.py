"""A user's function of a test case, as a metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from harness.judges.base import Finding
from harness.metrics.base import Metric
from harness.records import TestCase, Traits


@dataclass(frozen=True)
class Function(Metric):
    """A user's function as a metric. It gets every answered case, and decides for itself where it applies."""

    function: Callable[[TestCase], Any]
    name: str = ""

    needs = ()
    for_unanswerable = True

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Any:
        return self.function(case)

    @property
    def traits(self) -> Traits:
        return Traits()
