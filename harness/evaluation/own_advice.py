"""Advice where the retriever is the team's own. The application is never called, so ours stand in for comparison."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from statistics import median_high

from harness.config import Suite
from harness.models import hub
from harness.phase1.trials import retrieve_with
from harness.records import Json, TestCase
from harness.retrieval.library import catalog_of, library_of
from harness.runtime.context import Context
from harness.storage.workspace import Workspace

_DEPTH = 20
_MOST_EMBEDDED = 200  # chunks; past these a trial would take too long


def ranks_under_ours(name: str, missed: Sequence[TestCase], context: Context) -> Iterator[str]:
    """For each built-in retriever that needs no download: how much of the missed evidence it finds, and how high."""
    suite = context.config.suites[name]
    embedder = suite.embedding.for_english(catalog_of(suite, context).language.is_english)
    can_embed = (
        embedder.is_local and hub.is_here(embedder.model) and len(library_of(suite, context).chunks) <= _MOST_EMBEDDED
    )
    for retriever in ("bm25", "hybrid") if can_embed else ("bm25",):
        ours = {"target": None, "retriever": retriever, "top_k": _DEPTH, "follow_ups": "blend"}
        cases = retrieve_with(ours, name, missed, context).values()
        ranks = sorted(case.evidence_rank for case in cases if case.evidence_rank and case.evidence_rank <= _DEPTH)
        if len(ranks) > 1:
            yield f"our `{retriever}` has {len(ranks)} of them by rank {ranks[-1]}, and half by {median_high(ranks)}"
        elif ranks:
            yield f"our `{retriever}` has {'it' if len(missed) == 1 else 'one'} at rank {ranks[0]}"
        else:
            yield f"our `{retriever}` does not have it in its first {_DEPTH}"


def _defaults(reference: object, workspace: Workspace) -> Json:
    """The constant defaults of a function in a file. They are read from its text, since importing it would run it."""
    file, _, name = reference.rpartition(":") if isinstance(reference, str) else ("", "", "")
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.parse(workspace.path(file).read_bytes()).body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name:
                given = node.args
                positional = given.args[len(given.args) - len(given.defaults) :]
                pairs = zip([*positional, *given.kwonlyargs], [*given.defaults, *given.kw_defaults], strict=False)
                return {one.arg: default.value for one, default in pairs if isinstance(default, ast.Constant)}
    return {}


def sweep_flags(suite: Suite, workspace: Workspace) -> list[str]:
    """Values around those of the application's first two numeric parameters."""
    known = _defaults(suite.target or suite.retriever, workspace) | suite.params
    numbers = {name: value for name, value in known.items() if type(value) in (int, float) and value}
    flags = [] if suite.target else ["--top-k", f"{suite.top_k},{2 * suite.top_k},{4 * suite.top_k}"]
    for name, value in list(numbers.items())[:2]:
        values = (value, 2 * value, 4 * value) if isinstance(value, int) else (value / 2, value, 1.5 * value)
        flags += ["--param", f"{name}={','.join(f'{each:g}' for each in values)}"]
    return flags
