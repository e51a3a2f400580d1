"""Reads a config file, follows `extends`, and applies KEY=VALUE changes."""

import copy
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from harness.config.schema import Config, Suite
from harness.errors import HarnessError, choices
from harness.records import Json
from harness.text import yaml_text
from harness.text.reading import read_text

DEFAULT_FILE = "configs/default.yaml"


def read(path: Path, children: Sequence[Path] = ()) -> Json:
    """The values in a config file, merged over those of the file that it extends."""
    if path.resolve() in children:
        raise HarnessError(f"{path} extends itself. Remove one `extends`.")
    try:
        values = yaml_text.load(read_text(path), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise HarnessError(f"{path}, line {line}: {error.problem}. Mend the YAML; indent with spaces.") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise HarnessError(f"{path} cannot be read as YAML: {str(error)[:120]}") from error
    if not isinstance(values, dict):
        raise HarnessError(f"{path} must hold `key: value` lines; see docs/reference.md.")
    if parent := values.pop("extends", None):
        return _merge(read(path.parent / str(parent), [*children, path.resolve()]), values)
    return values


def _merge(base: Json, changes: Json) -> Json:
    merged = dict(base)
    for name, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = _merge(base[name], value) if both else value
    if "prompt" in changes and "prompt_text" not in changes:
        merged.pop("prompt_text", None)
    return merged


def validate(values: Json, source: str) -> Config:
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        if isinstance(problem["input"], int | float):
            message += f", not {problem['input']}"
        raise HarnessError(
            f"{source}: {place}{': ' if place else ''}{message.rstrip('.?')}{'?' if message.endswith('?') else '.'}"
        ) from None


def apply(config: Config, changes: Iterable[tuple[str, Any]], suites: Sequence[str]) -> Config:
    """A config with dotted keys changed.

    A suite's key, such as `top_k`, applies to `suites`, or to the first suite if there are none. The `generator`
    keys then apply to every suite.
    """
    values = config.to_json()
    for dotted, value in changes:
        path = dotted.split(".")
        if path[0] == "suites" and len(path) > 1:
            config.suite(path[1])
        if path[0] in Config.model_fields:
            paths = [path]
        elif path[0] in Suite.model_fields:
            default = config.suites if path[0] == "generator" else [config.first_suite]
            paths = [["suites", name, *path] for name in suites or default]
        else:
            known = [*Config.model_fields, *Suite.model_fields]
            raise HarnessError(f"Unknown config key '{path[0]}'. {choices(path[0], known)}")
        for full in paths:
            values = _merge(values, _nested(full, value))
    return validate(values, "With the flags given")


def _nested(path: list[str], value: Any) -> Json:
    nested = copy.deepcopy(value)
    if path[-1] == "target" and isinstance(value, str) and re.match(r"https?://", value):
        nested = {"url": value}  # keeps the headers and paths of the config's own HTTP target
    if path[0] == "prices" and len(path) > 3:
        path = [path[0], ".".join(path[1:-1]), path[-1]]  # a model's name may hold dots
    for name in reversed(path):
        nested = {name: nested}
    return dict(nested)
