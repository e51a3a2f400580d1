"""A specification worked out against its workspace: the config that it asks for."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import config as configs
from harness.config import Config, secrets
from harness.errors import HarnessError
from harness.formats.loading.memory import is_path
from harness.metrics.libraries import library_of
from harness.planning.spec import FIELDS, OF_CATALOG, RunSpec, names
from harness.planning.values import FlagText, argument_of
from harness.records import Json, Manifest
from harness.runtime.plugins import load_object, name_of
from harness.storage import runs
from harness.storage.workspace import Workspace


@dataclass(frozen=True)
class Plan:
    """`objects` came from Python, under the names that the config and `metrics` have for them."""

    spec: RunSpec
    workspace: Workspace
    config: Config
    config_file: str | None
    gate_changes: Json
    suites: list[str]
    metrics: list[str]
    objects: dict[str, Any]

    @property
    def goldens_path(self) -> Path:
        return self.workspace.path(self.config.goldens)

    @property
    def suite(self) -> str:
        """The suite that a command about one suite works on."""
        return self.suites[0] if self.suites else self.config.first_suite

    def check_secrets(self) -> None:
        """A stored config lacks any secret that was written into it, and cannot call its server without."""
        if secrets.HIDDEN in json.dumps(self.config.to_json()):
            raise HarnessError(
                f"The config of {self.config_file} was stored without a secret. Give that key again with --set."
            )


def workspace_of(spec: RunSpec) -> Workspace:
    return Workspace(Path(spec.workspace))


def plan_of(spec: RunSpec, stored: Manifest | None = None) -> Plan:
    """`stored` is the manifest of a run to work on."""
    workspace, objects = workspace_of(spec), _Objects()
    usual = (stored.config_file if stored else None, configs.DEFAULT_FILE)
    file = (
        str(spec.config)
        if spec.config
        else next((name for name in usual if name and workspace.path(name).is_file()), None)
    )
    base, gate_changes = _base(workspace, file, stored), _gate_changes(spec, file, stored)
    by_case = {name.lower(): name for name in base.suites}
    suites = [name if name in base.suites else by_case.get(name.lower(), name) for name in names(spec.suite)]
    for name in suites:
        base.suite(name)
    config = configs.apply(base, [*_flags(spec, objects), *gate_changes.items(), *(spec.set or {}).items()], suites)
    config = _with_parameters_read(config, spec, suites, workspace, objects)
    if added := [spec.criterion] if isinstance(spec.criterion, str) else list(spec.criterion or ()):
        for name in suites or config.suites:
            config = configs.apply(
                config, [("criteria", [*config.to_json()["suites"][name]["criteria"], *added])], [name]
            )
    given: Any = spec.metrics or []
    if not isinstance(given, list | tuple | set):
        given = [given]
    own = {
        name.rpartition(":")[2]: name
        for suite in config.suites.values()
        for name in suite.metrics or ()
        if ":" in name and not library_of(name)
    }
    metrics = [own.get(name, name) for item in given for name in _metric_names(objects.name(item))]
    return Plan(spec, workspace, config, file, gate_changes, suites, metrics, objects)


def _with_parameters_read(
    config: Config, spec: RunSpec, suites: list[str], workspace: Workspace, objects: Json
) -> Config:
    """Reads each parameter that was typed, for the target or the retriever that takes it."""
    given = {f"params.{name}": value for name, value in (spec.param or {}).items()} | dict(spec.set or {})
    for key, text in given.items():
        if not isinstance(text, FlagText):
            continue
        own = key.split(".")[1:2] if key.startswith("suites.") else suites or [config.first_suite]
        for name in own:
            reference = config.suites[name].target or config.suites[name].retriever
            taker = None
            if isinstance(reference, str) and ":" in reference:
                taker = objects.get(reference) or load_object(reference, workspace.root)
            value = argument_of(text, key.partition("params.")[2], taker)
            config = configs.apply(config, [(key, value)], [name])
    return config


def _metric_names(given: str) -> list[str]:
    """A criterion's name may hold commas."""
    return [given] if given.startswith("criterion:") else names(given)


class _Objects(dict[str, Any]):
    def name(self, value: Any) -> Any:
        """A plain value as it is, and for an object the name that it is kept under."""
        if isinstance(value, str | int | float | Path):
            return value.as_posix() if isinstance(value, Path) else value
        name = name_of(value).replace("<lambda>", "custom")
        while self.setdefault(name, value) is not value:
            name += "_"
        return name


def _flags(spec: RunSpec, objects: _Objects) -> Iterator[tuple[str, Any]]:
    if spec.address:
        yield "executor.name", "ray"
    if spec.judge == "local":
        yield "judge.model", None
    if spec.catalog is not None and spec.target is None:
        yield "target", None
    if columns := {
        name.removeprefix(OF_CATALOG): path for name, path in (spec.map or {}).items() if name.startswith(OF_CATALOG)
    }:
        yield "catalog_columns", columns
    if spec.param:
        yield "params", dict(spec.param)
    for name, about in FIELDS.items():
        value = getattr(spec, name)
        if about.get("key") and value is not None and (name != "goldens" or is_path(value)):
            yield about["key"], value if name == "target" and isinstance(value, dict) else objects.name(value)


def _gate_changes(spec: RunSpec, file: str | None, stored: Manifest | None) -> Json:
    """What the gate demands beyond the config file: by `set`, or by a run's config that is no longer there."""
    changes: Json = {}
    if stored and not spec.config:
        changes = stored.gate_changes if stored.config_file in (None, file) else {"gate": stored.config["gate"]}
    given = {key: value for key, value in (spec.set or {}).items() if key.split(".")[0] == "gate"}
    return {key: value for key, value in changes.items() if key not in given} | given


def _base(workspace: Workspace, file: str | None, stored: Manifest | None) -> Config:
    values = _read(workspace, file) if file else {}
    if stored and isinstance(suites := values.get("suites") or {}, dict):
        # Today's config scores an old run, and the run's own supplies any suite that is gone.
        values |= {
            "suites": suites | {name: own for name, own in stored.config["suites"].items() if name not in suites}
        }
    return configs.validate(values, file or "The run's config")


def _read(workspace: Workspace, given: str) -> Json:
    path = workspace.path(given)
    if path.is_file() and path.name != "run.json":
        return configs.read(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        raise HarnessError(f"The config {path} does not exist. Check the path.")
    return runs.Run(path.parent if path.is_file() else workspace.find("phase1", given)).manifest.config
