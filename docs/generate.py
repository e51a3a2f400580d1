"""Writes docs/reference.md, docs/python.md and the JSON Schemas from the code: `make docs`."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import typer
from pydantic import BaseModel

import harness
from harness.cli import app
from harness.config import Config
from harness.monitoring.records import MonitorReport
from harness.records import Candidate, Comparison, Golden, Manifest, Record, Summary, Sweep

ROOT = Path(__file__).parents[1]
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_HEAD = """# Reference

This page is written by `make docs`, from the code.

Commands work on the current folder. Results go to standard output and progress to standard error. Set
`HARNESS_TRACEBACK=1` to get a traceback in place of a one-line error.

| Exit status | Meaning |
|---|---|
| 0 | done, however low the scores |
| 1 | a gate or a check failed |
| 2 | bad input or config, or a fault that stops every case; cases that were done stay on disk |
| 3 | finished, but some cases ended in an error |
"""
_PYTHON = """# The Python API

This page is written by `make docs`, from the code. It has every name that `import harness` gives.

A function that takes `**options` takes the [shared flags](reference.md#shared-flags) as keywords, such as `top_k=5`.
Results are frozen records. Read a field as an attribute or by key, and get plain JSON with `to_json()`.
"""
_CONFIG = """## Config

The config is `configs/default.yaml` unless `--config` names another. `--set` takes any key, with dots:
`--set requests.concurrency=4`, `--set suites.support.top_k=5`. A suite's key alone, as in `--set top_k=5`, applies to
the suites in `--suite`, or else to the first; so do `--catalog`, `--retriever`, `--top-k` and `--target`. `--model` and
the `generator` keys apply to every suite that runs. `schemas/` has JSON Schemas for the config, the goldens
and the results.
"""


def _commands(group: Any, path: str) -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        yield from (
            _commands(command, f"{path} {name}") if hasattr(command, "commands") else [(f"{path} {name}", command)]
        )


def _flag_row(flag: Any) -> str:
    return f"| {', '.join(f'`{name}`' for name in flag.opts)} | {flag.help} |"


def _command_sections() -> Iterator[str]:
    shared: dict[str, str] = {}
    for path, command in _commands(typer.main.get_command(app), "harness"):
        arguments = [item for item in command.params if item.param_type_name == "argument"]
        flags = [item for item in command.params if item.param_type_name == "option"]
        common = [flag for flag in flags if flag.name.startswith("shared_")]
        shared |= {flag.name: _flag_row(flag) for flag in common}
        rows = [f"| `{item.metavar}` | {item.help} |" for item in arguments] + [
            _flag_row(flag) for flag in flags if flag not in common
        ]
        table = "\n".join(["| | |", "|---|---|", *rows, "", ""]) if rows else ""
        usage = " ".join([path, *(item.metavar for item in arguments)])
        yield (
            f"### `{usage}`\n\n{command.help}\n\n{table}Shared flags: "
            f"{' '.join(f'`{flag.opts[0]}`' for flag in common)}\n"
        )
    yield "\n".join(["## Shared flags", "", "| Flag | Meaning |", "|---|---|", *shared.values(), ""])


def _nested(annotation: Any) -> type[BaseModel] | None:
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def _keys(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        inner = _nested(field.annotation)
        plain = (
            not inner and not field.is_required() and not field.default_factory and field.default not in (None, [], {})
        )
        yield f"| `{prefix}{name}` | {f'`{json.dumps(field.default)}`' if plain else ''} | {field.description} |"
        if inner:
            yield from _keys(inner, f"{prefix}{name}.{'NAME.' if 'dict' in str(field.annotation) else ''}")


def _call(name: str, function: Any) -> str:
    """A signature without its types, which the editor shows."""
    signature = inspect.signature(function)
    parameters = [item.replace(annotation=item.empty) for item in signature.parameters.values() if item.name != "self"]
    return f"{name}{signature.replace(parameters=parameters, return_annotation=signature.empty)}"


def _members(kind: type) -> Iterator[str]:
    """A class's own public methods and properties, and those that it has from the package's other classes."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("harness") and base is not Record]
    for name in sorted({name for base in ours for name in vars(base) if not name.startswith(("_", "model_"))}):
        member = getattr(kind, name)
        if inspect.isroutine(member) or isinstance(member, property):
            shown = _call(name, member) if callable(member) else name
            if about := (inspect.getdoc(member) or "").partition("\n")[0]:
                yield f"- `{shown}`: {about}"


def _python_sections() -> Iterator[str]:
    yield _PYTHON
    for name in sorted(vars(harness)["__all__"], key=lambda name: (name[0].isupper(), name)):
        value = getattr(harness, name)
        lines = [f"## `{name if inspect.isclass(value) else _call(name, value)}`", "", inspect.cleandoc(value.__doc__)]
        if inspect.isclass(value):
            fields = getattr(value, "model_fields", None) or getattr(value, "__dataclass_fields__", ())
            lines += ["", f"Fields: {', '.join(f'`{field}`' for field in fields)}."] if fields else []
            lines += ["", *members] if (members := list(_members(value))) else []
        yield "\n".join(lines) + "\n"


def files() -> dict[str, str]:
    table = "| Key | Default | Meaning |\n|---|---|---|\n"
    keys, fields = (table + "\n".join(_keys(model)) + "\n" for model in (Config, Golden))
    golden: dict[str, Any] = Golden.model_json_schema() | {"required": ["user_input"]}
    golden["properties"]["id"]["type"] = golden["properties"]["reference_context_ids"]["items"]["type"] = [
        "string",
        "integer",
    ]
    definitions = golden.pop("$defs")
    golden |= {"required": [], "anyOf": [{"required": ["user_input"]}, {"required": ["turns"]}]}
    schemas = {
        "goldens": {"title": "Golden set", "type": "array", "items": golden, "$defs": definitions},
        "config": Config.model_json_schema(),
    } | {
        kind.__name__.lower(): kind.model_json_schema()
        for kind in (Manifest, Summary, Comparison, Sweep, Candidate, MonitorReport)
    }
    reference = "\n".join(
        [_HEAD, "## Commands\n", *_command_sections(), _CONFIG, keys, "## A golden's fields\n", fields]
    )
    return {"docs/reference.md": reference, "docs/python.md": "\n".join(_python_sections())} | {
        f"schemas/{name}.schema.json": json.dumps(_DIALECT | schema, indent=2) + "\n"
        for name, schema in schemas.items()
    }


if __name__ == "__main__":
    for name, text in files().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8")
