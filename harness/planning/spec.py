"""What a command or a function is asked to do.

A field becomes a flag once it is listed in one of the groups of `frontend/flags.py`.
`make docs` adds it to the reference.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, choices

Names = str | Sequence[str]
OF_CATALOG = "catalog."  # before a field of --map that is the catalog's


def _option(description: str, flag: Any = str, *, key: str | None = None) -> Any:
    """`flag` is its type on the command line, and `key` the config key that it sets."""
    return field(default=False if flag is bool else None, metadata={"help": description, "flag": flag, "key": key})


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    """The options of a run. In Python a target, retriever or metric may be an object, and `goldens` the data."""

    workspace: str | Path = "."
    name: str | None = _option("The run's name. Repeating it resumes the run.")
    overwrite: bool = _option("Replace a run of this name.", bool)
    executor: str | None = _option("local or ray.", key="executor.name")
    address: str | None = _option("An existing Ray cluster.", key="executor.address")
    config: str | Path | None = _option("A config file, or a run whose stored config to use.")
    set: Mapping[str, Any] | None = _option("Change a config key, as KEY=VALUE.", list[str])
    goldens: Any = _option("The golden set.", key="goldens")
    map: Mapping[str, str] | None = _option(
        "Which column or path is which field, as FIELD=PATH or catalog.id=COLUMN.", list[str]
    )
    suite: Names | None = _option("Only this suite; flags for the pipeline then apply to it.", list[str])
    split: Names | None = _option("dev, test or holdout.", list[str])
    tag: Names | None = _option("Only goldens with one of these tags.", list[str])
    id: Names | None = _option("Only these goldens.", list[str])
    limit: int | None = _option("Only the first so many goldens.", int)
    failed: str | None = _option("Only the goldens that failed in this run.")
    catalog: str | Path | None = _option("A file or folder to retrieve from.", key="catalog")
    retriever: Any = _option("dense, bm25, hybrid, rerank, mmr, all, or file.py:object.", key="retriever")
    top_k: int | str | Sequence[int] | None = _option("How many chunks go into the prompt.", key="top_k")
    repeats: int | None = _option("How often each golden runs.", int, key="repeats")
    retrieval_only: bool = _option("Retrieve, and generate nothing.", bool)
    model: Names | None = _option("A Hugging Face model, a server's model, or provider:model.", key="generator.model")
    base_url: str | None = _option("An OpenAI-compatible server for --model.", key="generator.base_url")
    target: Any = _option("Your application: file.py:function, module:function or a URL.", key="target")
    param: Mapping[str, Any] | None = _option("A setting of your target or retriever, as NAME=VALUE.", list[str])
    trace_port: int | None = _option(
        "Take contexts and tool calls from spans sent to this port.", int, key="trace_port"
    )
    metrics: str | Sequence[Any] | None = _option(
        "Score only these, with commas between them; for monitor, or none.", list[str]
    )
    criterion: Names | None = _option("Something that must hold of every response, in plain words.", list[str])
    judge: str | None = _option("local, llm, cascade, ragas or deepeval.", key="judge.name")
    judge_model: str | None = _option("The judge's chat model.", key="judge.model")
    judge_base_url: str | None = _option("An OpenAI-compatible server for --judge-model.", key="judge.base_url")

    def __post_init__(self) -> None:
        # An empty value comes from an unset variable, and must not be taken for an option that was left out.
        for name, given in vars(self).items():
            values = given if isinstance(given, list | tuple) else [given]
            if any(isinstance(value, str) and not value.strip(", \t\n") for value in values):
                raise HarnessError(f"--{name.replace('_', '-')} is empty. Give it a value, or leave it out.")

    @property
    def file_map(self) -> dict[str, str]:
        """The part of `map` that is about the file of goldens, cases or traces."""
        return {name: path for name, path in (self.map or {}).items() if not name.startswith(OF_CATALOG)}

    @classmethod
    def of(cls, options: Mapping[str, Any], base: "RunSpec | None" = None) -> "RunSpec":
        """From keywords, which change `base` if there is one. `params`, as the config has it, is `param`."""
        if options.get("params") is not None:
            options = {**options, "param": {**(options.get("param") or {}), **options["params"]}}
        options = {name: value for name, value in options.items() if name != "params"}
        if unknown := sorted(options.keys() - FIELDS.keys()):
            raise HarnessError(f"Unknown option '{unknown[0]}'. {choices(unknown[0], FIELDS)}")
        return replace(base or cls(), **{name: value for name, value in options.items() if value is not None})


FIELDS = {item.name: item.metadata for item in fields(RunSpec)}


def names(given: Any) -> list[str]:
    """One name, several, or several with commas between them."""
    items = [given] if isinstance(given, str | int) else given or ()
    return [part.strip() for item in items for part in str(item).split(",") if part.strip()]
