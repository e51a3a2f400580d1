"""The metrics. To add one, put a subclass of `Metric` in a module here, and give it an `order` under 100."""

import importlib
import pkgutil
from collections.abc import Iterable

from harness.metrics.base import Metric
from harness.metrics.retrieval import RetrievalRecall
from harness.records import ScoredManifest, Traits

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
_KINDS = {
    kind
    for module in _MODULES
    for name, kind in vars(module).items()
    if isinstance(kind, type) and issubclass(kind, Metric) and kind.order != Metric.order and not name.startswith("_")
}
BUILT_IN: dict[str, Metric] = {kind.name: kind() for kind in sorted(_KINDS, key=lambda kind: kind.order)}
# What stands in for the pass rate where there are no responses.
RETRIEVAL_MEASURE = RetrievalRecall.name
HEADLINES = [
    "pass_rate",
    *sorted((name for name in BUILT_IN if BUILT_IN[name].headline), key=lambda name: BUILT_IN[name].headline or 0),
]

__all__ = ["BUILT_IN", "HEADLINES", "RETRIEVAL_MEASURE", "Metric", "in_order", "traits_of"]


def in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (BUILT_IN[name].order if name in BUILT_IN else Metric.order, name))


def traits_of(name: str, run: ScoredManifest) -> Traits:
    """A run's own metric may share its name with one that was built in later."""
    return run.own_metrics.get(name) or (BUILT_IN[name].traits if name in BUILT_IN else Traits())
