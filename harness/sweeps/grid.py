"""The cells of a sweep: each combination of settings, with its name and its plan."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from harness.config import Suite, secrets
from harness.errors import HarnessError
from harness.planning.plan import Plan, plan_of
from harness.planning.spec import RunSpec, names
from harness.planning.values import FlagText
from harness.records import Json
from harness.runtime.plugins import last_name
from harness.storage.workspace import safe_name

Grid = Mapping[str, Sequence[Any]]
MAX_CELLS = 500
FLAGS = ("model", "retriever", "top_k")


@dataclass(frozen=True)
class Cell:
    name: str
    settings: Json
    plan: Plan
    varied: Json  # its values of the keys that the sweep varies


def axes_of(spec: RunSpec, grid: Grid) -> dict[str, list[Any]]:
    """The costliest settings change slowest, so that each model is loaded once."""
    flags: Json = {}
    for flag in FLAGS:
        if (given := getattr(spec, flag)) is not None:
            items = given if isinstance(given, list | tuple | range) else [given]
            flags[flag] = [value for item in items for value in (names(item) if isinstance(item, str) else [item])]
    params = {
        f"params.{key}": own if isinstance(own, list | tuple | range) else [own]
        for key, own in (spec.param or {}).items()
    }
    axes = {"model": flags.pop("model", None), **grid, **params, **flags}
    return {
        key: [item for i, item in enumerate(values) if item not in values[:i]] for key, values in axes.items() if values
    }


def _as_read(key: str, settings: Json, suite: Suite) -> Any:
    """A setting's value. A parameter's text has been read by now."""
    if key.startswith("params.") and isinstance(settings[key], FlagText):
        return suite.params.get(key.removeprefix("params."), settings[key])
    return settings[key]


def _cell(name: str, settings: Json, varied: Sequence[str], spec: RunSpec) -> Cell:
    flags = {key: value for key, value in settings.items() if key in FLAGS}
    changes = {**(spec.set or {}), **{key: value for key, value in settings.items() if key not in FLAGS}}
    plan = plan_of(RunSpec.of(flags | {"set": changes}, replace(spec, param=None)))
    suite = plan.config.suites[plan.suite]
    shown = {
        key.removeprefix("params."): secrets.hidden(
            secrets.public(_as_read(key, settings, suite), key.rpartition(".")[2])
        )
        for key in varied
        if key not in ("retriever", "top_k")
    }
    retrieval = [] if suite.target and "target" not in varied else [last_name(suite.retriever), f"k{suite.top_k}"]
    parts = [name, *retrieval, *(f"{key}={value}" for key, value in shown.items())]
    return Cell(
        safe_name("-".join(parts if len(parts) > 1 else [name, "target"])),
        shown,
        plan,
        {key: settings[key] for key in varied},
    )


def cells_of(name: str, grid: Grid, spec: RunSpec, searched: Sequence[Json] = ()) -> list[Cell]:
    """`searched` are the settings that a search has left, for a sweep with no grid."""
    axes = axes_of(spec, grid)
    if math.prod(map(len, axes.values())) > MAX_CELLS:
        raise HarnessError(f"The grid is over the limit of {MAX_CELLS} settings. Sweep fewer values at a time.")
    combinations = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    varied = [key for key, values in axes.items() if len(values) > 1]
    if searched:
        combinations = [combinations[0] | settings for settings in searched]
        varied = [key for key in searched[0] if key in FLAGS or len({settings[key] for settings in searched}) > 1]
    if not spec.suite and not any(key == "model" or key.startswith(("generator", "suites")) for key in varied):
        # The other suites would give the same result in every cell.
        spec = RunSpec.of({"suite": _cell(name, combinations[0], varied, spec).plan.suite}, spec)
    cells = [_cell(name, settings, varied, spec) for settings in combinations]
    plan = cells[0].plan
    unused = [key for key in varied if key in FLAGS]
    if unused and all(cell.plan.config.suites[n].target for cell in cells for n in plan.suites or plan.config.suites):
        raise HarnessError(f"A target is not given {unused[0]}, so every run would be the same. Use --param NAME=A,B.")
    if len({cell.name for cell in cells}) < len(cells):
        return [replace(cell, name=f"{cell.name}-{number}") for number, cell in enumerate(cells, 1)]
    return cells
