"""Which metrics a suite has: the built-in ones by name, and the user's by where they are."""

from collections.abc import Sequence
from typing import Any

from harness.config import Suite
from harness.errors import HarnessError, choices
from harness.metrics import BUILT_IN, Metric
from harness.metrics.criteria import Criteria, OneCriterion
from harness.metrics.custom import Function
from harness.metrics.libraries import LibraryMetric, library_of
from harness.records import Golden
from harness.runtime import plugins
from harness.runtime.context import Context

_RESERVED = ("pass_rate", "consistency")


def is_built_in(metric: Metric) -> bool:
    return type(metric) is type(BUILT_IN.get(metric.name)) or isinstance(metric, OneCriterion)


class SuiteMetrics:
    """`only` names the metrics to score, in place of the suite's own and of those that goldens ask for."""

    def __init__(self, suite: Suite, context: Context, only: Sequence[str]) -> None:
        self.suite = suite
        self._context = context
        defaults = [name for name, metric in BUILT_IN.items() if suite.kind in metric.default_for]
        configured = self._named(suite.metrics or defaults, {})
        # One criterion is scored with the others, and so are those of the suite whatever else is named.
        named = [Criteria.name if name.startswith("criterion:") else name for name in only]
        self.listed = (
            self._named([*named, *([Criteria.name] if suite.criteria else [])], configured) if only else configured
        )
        self._optional = [] if only else [self._made(name) for name in BUILT_IN if name not in self.listed]
        self.known = BUILT_IN | configured | self.listed
        for name in (*suite.thresholds, *suite.metric_options, *{suite.primary_metric} - {"pass_rate"}):
            if name not in self.known and not name.startswith("criterion:") and not library_of(name):
                raise HarnessError(f"The config names the unknown metric '{name}'. {choices(name, self.known)}")

    def for_golden(self, golden: Golden) -> list[Metric]:
        metrics = [*self.listed.values(), *(metric for metric in self._optional if metric.is_stated_by(golden))]
        return metrics + [part for metric in metrics for part in metric.parts(golden)]

    def _named(self, references: Sequence[str], configured: dict[str, Metric]) -> dict[str, Metric]:
        metrics: dict[str, Metric] = {}
        sources: dict[str, str] = {}
        for reference in references:
            metric = configured.get(reference) or self._made(reference)
            if (other := sources.setdefault(metric.name, reference)) != reference:
                raise HarnessError(f"The metrics '{other}' and '{reference}' have one name. Rename one of them.")
            metrics[metric.name] = metric
        return metrics

    def _made(self, reference: str) -> Metric:
        if reference not in BUILT_IN and ":" not in reference:
            raise HarnessError(f"Unknown metric '{reference}'. {choices(reference, BUILT_IN)}")
        is_named = library_of(reference) and reference not in self._context.objects
        given: Any = reference if is_named else BUILT_IN.get(reference) or self._context.load(reference)
        if library := library_of(given):
            return LibraryMetric(library, given, self.suite.metric_options)
        if not plugins.is_kind(given, Metric):
            if not callable(given):
                raise HarnessError(f"The metric '{reference}' is neither a Metric nor a function.")
            given = Function(given, plugins.last_name(reference))
        metric: Metric = plugins.configured(given, self.suite.metric_options.get(given.name, {}), reference)
        if metric.name in _RESERVED or (metric.name in BUILT_IN and not is_built_in(metric)):
            raise HarnessError(f"Your metric '{reference}' has the name of a built-in one. Rename it.")
        return metric.in_suite(self.suite)
