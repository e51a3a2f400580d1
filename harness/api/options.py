"""The options of the commands and functions, and how they change the config."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypedDict

from harness import config as configs
from harness.config import Config, secrets
from harness.errors import HarnessError, choices
from harness.phase1.resources import Resources
from harness.records import Json
from harness.runtime.plugins import name_of
from harness.runtime.runner import Executor
from harness.storage import runs
from harness.storage.workspace import Workspace

Names = str | Sequence[str]


class Options(TypedDict, total=False):
    """Each is the flag of the same name. A target, a retriever or a metric may be the object itself."""

    workspace: str | Path
    name: str | None
    overwrite: bool
    config: str | Path | None
    set: Mapping[str, Any]
    executor: str | None
    address: str | None
    goldens: str | Path | None
    suite: Names | None
    split: Names | None
    tag: Names | None
    id: Names | None
    limit: int | None
    failed: str | None
    catalog: str | Path | None
    retriever: Any
    top_k: Any
    repeats: int | None
    retrieval_only: bool
    model: Names | None
    base_url: str | None
    target: Any
    metrics: str | Sequence[str | Callable[..., Any]] | None
    judge: str | None
    judge_model: str | None
    judge_base_url: str | None


_KEYS = {
    "goldens": "goldens",
    "catalog": "catalog",
    "retriever": "retriever",
    "top_k": "top_k",
    "repeats": "repeats",
    "model": "generator.model",
    "base_url": "generator.base_url",
    "target": "target",
    "judge": "judge.name",
    "judge_model": "judge.model",
    "judge_base_url": "judge.base_url",
    "executor": "executor.name",
    "address": "executor.address",
}


def names(given: Any) -> list[str]:
    """One name, several, or several with commas between them."""
    items = [given] if isinstance(given, str | int) else given or ()
    return [part.strip() for item in items for part in str(item).split(",") if part.strip()]


def refuse_blanks(options: Mapping[str, Any]) -> None:
    """An empty value comes from an unset variable, and must not be taken for an option that was left out."""
    for name, given in options.items():
        values = given if isinstance(given, list | tuple) else [given]
        if any(isinstance(value, str) and not value.strip(", \t\n") for value in values):
            raise HarnessError(f"--{name.replace('_', '-')} is empty. Give it a value, or leave it out.")


def workspace_of(options: Options) -> Workspace:
    return Workspace(Path(options.get("workspace") or "."))


class Setup:
    """The workspace and the config that some options ask for. `stored` is the manifest of a run to work on."""

    def __init__(self, options: Options, stored: Json | None = None) -> None:
        for name in options.keys() - Options.__annotations__.keys():
            raise HarnessError(f"Unknown option '{name}'. {choices(name, Options.__annotations__)}")
        refuse_blanks(options)
        self.options = options
        self.workspace = workspace_of(options)
        self.objects: dict[str, Any] = {}
        self.config_file = self._config_file(stored or {})
        self.gate_changes = self._gate_changes(stored or {})
        base = self._base(stored or {})
        by_case = {name.lower(): name for name in base.suites}
        self.suites = [
            name if name in base.suites else by_case.get(name.lower(), name) for name in names(options.get("suite"))
        ]
        for name in self.suites:
            base.suite(name)
        self.config = configs.apply(base, self._changes(), self.suites)
        given = options.get("metrics") or ()
        listed = [name for item in ([given] if isinstance(given, str) else given) for name in names(self._named(item))]
        own = {
            name.rpartition(":")[2]: name
            for suite in self.config.suites.values()
            for name in suite.metrics or ()
            if ":" in name
        }
        self.metrics = [own.get(name, name) for name in listed]

    def _config_file(self, stored: Json) -> str | None:
        if given := self.options.get("config"):
            return str(given)
        usual = (stored.get("config_file"), configs.DEFAULT_FILE)
        return next((name for name in usual if name and self.workspace.path(name).is_file()), None)

    def _gate_changes(self, stored: Json) -> Json:
        """What the gate demands beyond the config file: by `set`, or by a run's config that is no longer there."""
        changes: Json = {}
        if stored and not self.options.get("config"):
            gone = stored.get("config_file") not in (None, self.config_file)
            changes = {"gate": stored["config"]["gate"]} if gone else stored.get("gate_changes", {})
        given = {key: value for key, value in (self.options.get("set") or {}).items() if key.split(".")[0] == "gate"}
        return {key: value for key, value in changes.items() if key not in given} | given

    def _base(self, stored: Json) -> Config:
        values = self._read(self.config_file) if self.config_file else {}
        if stored:
            # Today's config scores an old run, and the run's own supplies any suite that is gone.
            suites = values.get("suites") or {}
            ran = {name: suite for name, suite in stored["config"]["suites"].items() if name not in suites}
            values = values | {"suites": suites | ran} if isinstance(suites, dict) else values
        return configs.validate(values, self.config_file or "The run's config")

    def _read(self, given: str) -> Json:
        path = self.workspace.path(given)
        if path.is_file() and path.name != "run.json":
            return configs.read(path)
        if path.suffix.lower() in (".yaml", ".yml"):
            raise HarnessError(f"The config {path} does not exist. Check the path.")
        folder = path.parent if path.is_file() else self.workspace.find("phase1", given)
        return dict(runs.read_json(folder / "run.json")["config"])

    def _named(self, value: Any) -> Any:
        if isinstance(value, str | int | float | Path):
            return value.as_posix() if isinstance(value, Path) else value
        name = name_of(value).replace("<lambda>", "custom")
        while self.objects.setdefault(name, value) is not value:
            name += "_"
        return name

    def _changes(self) -> Iterator[tuple[str, Any]]:
        given: Json = {name: value for name, value in self.options.items() if name in _KEYS and value is not None}
        if "address" in given:
            given.setdefault("executor", "ray")
        if given.get("judge") == "local":
            yield "judge.model", None
        if "catalog" in given and "target" not in given:
            yield "target", None
        for name, value in given.items():
            yield _KEYS[name], value if name == "target" and isinstance(value, dict) else self._named(value)
        yield from self.gate_changes.items()
        yield from (self.options.get("set") or {}).items()

    def check_secrets(self) -> None:
        """A stored config lacks any secret that was written into it, and cannot call its server without."""
        if secrets.HIDDEN in json.dumps(self.config.to_json()):
            raise HarnessError(
                f"The config of {self.config_file} was stored without a secret. Give that key again with --set."
            )

    @property
    def goldens_path(self) -> Path:
        return self.workspace.path(self.config.goldens)

    @property
    def suite(self) -> str:
        """The suite that a command about one suite works on."""
        return self.suites[0] if self.suites else self.config.first_suite

    @contextmanager
    def resources(self) -> Iterator[Resources]:
        secrets.remember_environment()
        secrets.remember_files(self.workspace.root)
        executor = Executor(self.workspace.root)
        if self.config.executor.name == "ray":
            from harness.runtime.cluster import RayExecutor

            executor = RayExecutor(self.config, self.workspace.root)
        with closing(Resources(self.workspace, self.config, executor, self.objects)) as resources:
            yield resources
