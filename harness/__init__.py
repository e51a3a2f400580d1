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
    from harness.api.engine import Engine
    from harness.api.monitoring import monitor
    from harness.api.phases import answer, run, score
    from harness.api.results import Results, load
    from harness.api.spec import RunSpec
    from harness.api.sweeps import sweep
    from harness.api.testing import golden_tests
    from harness.errors import HarnessError
    from harness.judges.base import Bearing, Declines, Finding, Holds, Relevance, Similarity, Usefulness, Verify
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
_MODULES = ("errors", "api.spec", "records", "judges.base", "retrieval.base", "metrics.base", "api.engine",
            "api.results", "api.phases", "api.decisions", "api.sweeps", "api.testing", "api.calibrating",
            "api.monitoring")  # fmt: skip


def __getattr__(name: str) -> Any:
    for module in _MODULES if name in __all__ else ():
        if found := getattr(importlib.import_module(f"harness.{module}"), name, None):
            return found
    raise AttributeError(f"module 'harness' has no attribute '{name}'")
