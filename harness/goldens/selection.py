"""Chooses the goldens that a command runs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar, get_args

from harness.errors import HarnessError, choices
from harness.formats.importing.goldens import read_goldens
from harness.formats.importing.reading import Reading
from harness.formats.loading import memory
from harness.goldens import check
from harness.goldens.store import set_hash
from harness.goldens.variants import ready_to_run
from harness.planning.plan import Plan
from harness.planning.spec import names
from harness.records import Golden, Split
from harness.records.runs import GoldenVersion
from harness.retrieval.evidence import Catalog
from harness.storage import releases
from harness.storage.runs import ScoredRun

log = logging.getLogger(__name__)
G = TypeVar("G", bound=Golden)


@dataclass(frozen=True)
class GoldenSet:
    goldens: list[Golden]
    version: GoldenVersion


def in_suites(records: Sequence[G], plan: Plan) -> list[G]:
    """Each record with its suite named. A file that names no suite at all is taken to be for the one in --suite."""
    config = plan.config
    usual = plan.suite if len(plan.suites) == 1 and not any(record.suite for record in records) else config.first_suite
    named = [config.suite_name(record) if record.suite else usual for record in records]
    return [
        record if record.suite == name else record.model_copy(update={"suite": name})
        for record, name in zip(records, named, strict=True)
    ]


def load_set(plan: Plan, *, is_mapped: bool = True) -> GoldenSet:
    """`is_mapped` is false where --map is about another file."""
    path, given = plan.goldens_path, plan.spec.goldens
    reading = Reading(plan.spec.file_map) if is_mapped and plan.spec.file_map else None
    if given is not None and not memory.is_path(given):
        goldens = read_goldens(given, reading=reading)
        version = GoldenVersion(file=memory.ORIGIN, hash=set_hash(goldens), release=None, count=len(goldens))
        return GoldenSet(in_suites(ready_to_run(goldens), plan), version)
    if not path.exists():
        raise HarnessError(f"{path} does not exist. Give --goldens FILE, or start a workspace with `harness init DIR`.")
    goldens = read_goldens(path, reading=reading)
    content = set_hash(goldens)
    version = GoldenVersion(
        file=plan.config.goldens, hash=content, release=releases.number_of(path, content), count=len(goldens)
    )
    return GoldenSet(in_suites(ready_to_run(goldens), plan), version)


def select(goldens: Sequence[Golden], plan: Plan, splits: Sequence[str] = ("dev", "test")) -> list[Golden]:
    """`splits` apply unless --split is given. An empty selection is an error."""
    spec = plan.spec
    if not goldens:
        raise HarnessError(f"{plan.goldens_path} holds no goldens. Add some with `harness goldens add` or `import`.")
    known = {golden.id for golden in goldens}
    given = spec.id or ()
    ids = {
        name
        for item in ([given] if isinstance(given, str) else given)
        for name in ([item] if item in known else names(item))
    }
    tags, splits = set(names(spec.tag)), names(spec.split) or splits
    for kind, wanted, present in (
        ("id", ids, known),
        ("tag", tags, {tag for g in goldens for tag in g.tags}),
        ("split", set(splits), get_args(Split)),
    ):
        if unknown := sorted(wanted.difference(present)):
            raise HarnessError(f"No golden has the {kind} '{unknown[0]}'. {choices(unknown[0], present)}")
    failed = None
    if run := spec.failed:
        failed = {
            case.unit for case, scores in ScoredRun(plan.workspace.find("phase2", run)).rows if scores.passed is False
        }
    if (limit := spec.limit) is not None and limit < 1:
        raise HarnessError(f"--limit must be 1 or more, not {limit}.")
    chosen = [
        golden
        for golden in goldens
        if golden.split in splits
        and (not plan.suites or golden.suite in plan.suites)
        and (not ids or golden.id in ids)
        and (not tags or tags.intersection(golden.tags))
        and (failed is None or golden.id in failed)
        and (plan.config.suite_of(golden).kind == "rag" or not spec.retrieval_only)
    ]
    if not chosen:
        why = f"No golden failed in '{run}'." if failed == set() else "Holdout goldens run only with --split holdout."
        raise HarnessError(f"None of the {len(goldens)} goldens in {plan.goldens_path} matches the selection. {why}")
    return chosen[:limit]


def warn_of_problems(goldens: Sequence[Golden], plan: Plan, catalogs: Mapping[str, Catalog | None]) -> None:
    ids_by_kind: dict[str, list[str]] = {"stale": [], "cannot_fail": []}
    asserting = {golden.unit for golden in goldens if not check.expects_nothing(golden, plan.config.suite_of(golden))}
    for golden in goldens:
        suite = plan.config.suite_of(golden)
        catalog = catalogs[str(golden.suite)]
        stale = check.stale(golden, catalog) if catalog and golden.has_evidence else ()
        for kind in {problem.kind for problem in (*stale, *check.unsound(golden, suite, golden.unit in asserting))}:
            ids_by_kind.setdefault(kind, []).append(golden.id)
    for kind, ids in ids_by_kind.items():
        if ids:
            state = "are stale" if kind == "stale" else kind.replace("_", " ")
            log.warning("%d golden(s) %s: %s. See `harness goldens check`.", len(ids), state, ", ".join(ids[:8]))
