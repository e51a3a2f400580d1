"""The metrics. Each module here declares its own with `@metric`, so a new file is all that a new metric needs."""

import importlib
import pkgutil

from harness.phase2.metrics.base import REGISTRY, Metric, Subject

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["REGISTRY", "Metric", "Subject"]
