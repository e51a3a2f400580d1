"""The flags that commands share, and how results are printed."""

import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from harness.errors import HarnessError
from harness.planning.spec import RunSpec

if TYPE_CHECKING:
    from harness.planning.plan import Plan

import contextlib
import functools
import inspect
import json
import os
from dataclasses import dataclass

import typer

from harness.planning.spec import FIELDS


def new_app(description: str = "") -> typer.Typer:
    return typer.Typer(
        help=description or None, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )


def option(description: str, *spellings: str, **settings: Any) -> Any:
    return typer.Option(*spellings, help=description, show_default=False, **settings)


def argument(description: str, metavar: str) -> Any:
    return typer.Argument(help=description, metavar=metavar, show_default=False)


_FLAGS: dict[str, tuple[Any, str]] = {
    name: (bool if about["flag"] is bool else about["flag"] | None, about["help"])
    for name, about in FIELDS.items()
    if about
}
DryRun = Annotated[bool, option("Estimate the calls and their cost, and spend nothing.", "--dry-run")]
CONFIG = ("config", "set")
RUN = ("name", "overwrite", *CONFIG, "goldens", "suite", "executor", "address")
SELECT = ("split", "tag", "id", "limit", "failed")
PIPELINE = (
    "catalog",
    "map",
    "retriever",
    "top_k",
    "repeats",
    "retrieval_only",
    "model",
    "base_url",
    "target",
    "param",
    "trace_port",
)
JUDGE = ("judge", "judge_model", "judge_base_url")


@dataclass(frozen=True)
class Outcome:
    """What a command found: as data for --json, as a function that prints it, and as an exit status."""

    data: Any
    render: Callable[[], None]
    status: int = 0


def read_setting(text: str, *, is_parameter: bool) -> Any:
    from harness.planning.values import FlagText, value_of

    return FlagText(text) if is_parameter else value_of(text)


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Whatever a user's code prints, or its C libraries and child processes do, must not land among the results."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        if sys.__stdout__:
            sys.__stdout__.flush()
        os.dup2(original, 1)
        os.close(original)


def command(
    app: typer.Typer, *shared: str, name: str | None = None, read: Callable[..., Any] = read_setting
) -> Callable[[Callable[..., Outcome]], None]:
    """Registers a command with --json and the shared flags, which reach it as one `spec`."""

    def register(function: Callable[..., Outcome]) -> None:
        signature = inspect.signature(function)
        own = [item for item in signature.parameters.values() if item.name != "spec"]
        flags = {flag: _FLAGS[flag] for flag in shared} | {"json": (bool, "Print the result as JSON.")}
        added = [
            inspect.Parameter(
                f"shared_{flag}",
                inspect.Parameter.KEYWORD_ONLY,
                default=False if kind is bool else None,
                annotation=Annotated[kind, option(description, f"--{flag.replace('_', '-')}")],
            )
            for flag, (kind, description) in flags.items()
        ]

        @functools.wraps(function)
        def run(**values: Any) -> None:
            flagged = {flag: values.pop(f"shared_{flag}") for flag in flags}
            as_json = flagged.pop("json")
            options = {flag: value for flag, value in flagged.items() if value is not None and value is not False}
            for flag in options.keys() & {"set", "param"}:
                texts = assignments(options[flag], f"--{flag}")
                options[flag] = {
                    key: read(text, is_parameter=flag == "param" or "params" in key.split(".")[:-1])
                    for key, text in texts.items()
                }
            if "map" in options:
                options["map"] = assignments(options["map"], "--map")
            with _stdout_to_stderr() if as_json else contextlib.nullcontext():
                outcome = function(**values, **({"spec": RunSpec.of(options)} if shared else {}))
            if as_json:
                print(json.dumps(outcome.data, indent=2, default=_as_json))
            else:
                outcome.render()
            raise typer.Exit(outcome.status)

        run.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {item.name: item.annotation for item in (*own, *added)}
        app.command(name)(run)

    return register


def _as_json(value: Any) -> Any:
    from harness.records import as_plain

    return as_plain(value)


def assignments(texts: list[str], flag: str) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise HarnessError(f"{flag} takes KEY=VALUE, not '{text}'.")
    return {key.strip(): value for key, _, value in (text.partition("=") for text in texts)}


RunName = Annotated[str, argument("A run's name or folder.", "RUN")]


def plan_for(spec: RunSpec) -> "Plan":
    from harness.planning.plan import plan_of

    return plan_of(spec)


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def said(data: Any, *lines: str, status: int = 0) -> Outcome:
    from harness.report.console import say

    return Outcome(data, lambda: say("\n".join(filter(None, lines))), status)
