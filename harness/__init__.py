"""golden-harness: evaluate a RAG application against a golden set.

The names here do what the commands do. They are imported on first use, so that `harness --help` starts at once.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from harness.released import MovedModules

if TYPE_CHECKING:
    from harness.api.calibrating import calibrate
    from harness.api.decisions import compare, gate
    from harness.api.monitoring import monitor
    from harness.api.phases import answer, run, score
    from harness.api.sweeps import sweep
    from harness.api.testing import golden_tests
    from harness.errors import HarnessError
    from harness.evaluation.engine import Engine
    from harness.evaluation.results import Results, load
    from harness.evaluation.spec import RunSpec
    from harness.judges.base import (
        Declines,
        Finding,
        Holds,
        Relevance,
        RelevantPassages,
        Similarity,
        Usefulness,
        Verify,
    )
    from harness.judges.base import RelevantPassages as Bearing
    from harness.metrics.base import Metric
    from harness.records import Golden, Score, TestCase, ToolCall
    from harness.retrieval.base import Retriever

__all__ = [
    "Bearing",
    "Declines",
    "Engine",
    "Finding",
    "Golden",
    "HarnessError",
    "Holds",
    "Metric",
    "Relevance",
    "RelevantPassages",
    "Results",
    "Retriever",
    "RunSpec",
    "Score",
    "Similarity",
    "TestCase",
    "ToolCall",
    "Usefulness",
    "Verify",
    "answer",
    "calibrate",
    "compare",
    "gate",
    "golden_tests",
    "load",
    "monitor",
    "run",
    "score",
    "sweep",
]
# Set here, since each library reads its variable once, when it is first imported by anyone.
os.environ.update(ORT_DISABLE_TELEMETRY="1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
sys.meta_path.append(MovedModules())
# The modules that define the public names, with those that are quickest to import first.
_MODULES = (
    "errors",
    "evaluation.spec",
    "records",
    "judges.base",
    "metrics.base",
    "evaluation.engine",
    "evaluation.results",
    "api.decisions",
    "api.phases",
    "retrieval.base",
    "api.sweeps",
    "api.testing",
    "api.calibrating",
    "api.monitoring",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for path in _MODULES:
            module = importlib.import_module(f"harness.{path}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'harness' has no attribute '{name}'")
