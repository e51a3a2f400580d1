"""The names that earlier releases used, so that a program written against one keeps working.

`phase2/release1.py` has the judge protocol of release 1.
"""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MOVED_MODULES = {
    "harness.phase2.sheet": "harness.phase2.case_scorer",
    "harness.phase2.panel": "harness.phase2.judge_runner",
    "harness.api.answering": "harness.evaluation.answering",
    "harness.api.downloads": "harness.evaluation.downloads",
    "harness.api.engine": "harness.evaluation.engine",
    "harness.api.plan": "harness.evaluation.plan",
    "harness.api.results": "harness.evaluation.results",
    "harness.api.scoring": "harness.evaluation.scoring",
    "harness.api.selection": "harness.evaluation.selection",
    "harness.api.sources": "harness.evaluation.sources",
    "harness.api.spec": "harness.evaluation.spec",
    "harness.formats.catalog": "harness.formats.catalogs.catalog",
    "harness.formats.office": "harness.formats.catalogs.office",
    "harness.formats.assertions": "harness.formats.importing.assertions",
    "harness.formats.conversations": "harness.formats.importing.conversations",
    "harness.formats.fields": "harness.formats.importing.fields",
    "harness.formats.goldens": "harness.formats.importing.goldens",
    "harness.formats.mapping": "harness.formats.importing.mapping",
    "harness.formats.reading": "harness.formats.importing.reading",
    "harness.formats.roles": "harness.formats.importing.roles",
    "harness.formats.cells": "harness.formats.loading.cells",
    "harness.formats.memory": "harness.formats.loading.memory",
    "harness.formats.readers": "harness.formats.loading.readers",
    "harness.formats.rows": "harness.formats.loading.rows",
    "harness.formats.spreadsheets": "harness.formats.loading.spreadsheets",
    "harness.formats.tables": "harness.formats.loading.tables",
}
# For each module, its old names. Each leads to a new name there, or to `module:name`.
_OLD_NAMES = {
    "harness.analysis.gate": {"Check": "GateCheck"},
    "harness.evaluation.answering": {"Answering": "AnsweringPhase"},
    "harness.evaluation.scoring": {"Scoring": "ScoringPhase"},
    "harness.formats.importing.conversations": {"by_turn": "harness.formats.turns:by_turn"},
    "harness.judges.base": {"Bearing": "RelevantPassages", "Brief": "JudgeInput", "Request": "MetricAsks"},
    "harness.judges.library": {"Exchange": "ModelCalls"},
    "harness.phase1.outputs": {"Request": "TargetInput"},
    "harness.phase2.case_scorer": {"Sheet": "CaseScorer"},
    "harness.phase2.judge_runner": {"Panel": "JudgeRunner"},
    "harness.phase2.judging": {"Judging": "JudgeJob"},
    "harness.records.cases": {"Usage": "harness.records.exchange:Usage"},
    "harness.text.phrases": {"Quotation": "harness.text.quotations:Quotation"},
}


def old_names_of(module: str) -> Callable[[str], Any]:
    """The `__getattr__` by which a module answers to its old names."""

    def look_up(name: str) -> Any:
        if name not in _OLD_NAMES[module]:
            raise AttributeError(f"module '{module}' has no attribute '{name}'")
        home, _, new_name = _OLD_NAMES[module][name].rpartition(":")
        return getattr(importlib.import_module(home or module), new_name)

    return look_up


class MovedModules:
    """An import finder that gives a module under the path that it had before."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if name in _MOVED_MODULES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python then makes an empty module, which `exec_module` replaces."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_MOVED_MODULES[module.__name__])
