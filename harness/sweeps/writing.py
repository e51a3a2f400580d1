"""Puts a sweep's choice into the config: all that its run had, and that the file does not have yet."""

from collections.abc import Iterator
from typing import Any

from harness.config import Suite, secrets
from harness.config.schema import SCORING_KEYS
from harness.config.writing import Keys, with_values
from harness.errors import HarnessError
from harness.planning.plan import Plan, plan_of
from harness.planning.spec import FIELDS, RunSpec
from harness.storage import files
from harness.sweeps.grid import FLAGS, Cell
from harness.text.reading import read_text


def check_writable(plan: Plan) -> None:
    """Refuses, before anything is run, a sweep whose choice a file cannot hold."""
    if not (plan.config_file or "").endswith((".yaml", ".yml")):
        raise HarnessError("--write needs a config file to write to. Add configs/default.yaml, or give --config FILE.")
    changes = _changes(plan)
    if named := next((value for value in changes.values() if isinstance(value, str) and value in plan.objects), None):
        raise HarnessError(f"--write cannot put the object {named} into a file. Name it as file.py:object.")
    public = secrets.public(plan.config.to_json())
    if any(secrets.HIDDEN in str(_at(public, path)) for path in changes):
        raise HarnessError("--write would put a secret into the config. Give it as ${VARIABLE} in the config itself.")


def _at(values: Any, path: Keys) -> Any:
    for name in path:
        values = values[name]
    return values


def _differences(old: Any, new: Any, path: Keys) -> Iterator[tuple[Keys, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in new.items():
            yield from _differences(old.get(name), value, (*path, name))
    elif old != new or type(old) is not type(new):
        is_endpoint = path[-1] == "target" and isinstance(new, dict)
        yield path, {name: item for name, item in new.items() if item} if is_endpoint else new


def _changes(plan: Plan) -> dict[Keys, Any]:
    """What the flags have changed in how the suites answer."""
    stored = plan_of(RunSpec(workspace=plan.spec.workspace, config=plan.config_file)).config
    old, new = (
        {name: suite.model_dump(mode="json", exclude=set(SCORING_KEYS)) for name, suite in config.suites.items()}
        for config in (stored, plan.config)
    )
    return dict(_differences(old, new, ("suites",)))


def write_choice(winner: Cell) -> str:
    plan, varied = winner.plan, dict[Keys, Any]()
    for key in winner.varied:
        keys = tuple((FIELDS[key]["key"] if key in FLAGS else key).split("."))
        within = [("suites", name) for name in plan.suites or plan.config.suites]
        for path in [(*suite, *keys) for suite in within] if keys[0] in Suite.model_fields else [keys]:
            varied[path] = _at(plan.config.to_json(), path)
    file = plan.workspace.path(plan.config_file or "")
    files.write_text(file, with_values(read_text(file), _changes(plan) | varied))
    return str(plan.config_file)
