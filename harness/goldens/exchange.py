"""Imports goldens from other files, and exports them."""

import logging
import shutil
from pathlib import Path

from harness.errors import HarnessError
from harness.formats import export, trec
from harness.formats.importing.conversations import with_rubrics
from harness.formats.importing.goldens import read_goldens
from harness.formats.importing.reading import Reading
from harness.formats.turns import by_turn
from harness.goldens import store
from harness.goldens.upkeep import chosen
from harness.planning.plan import Plan
from harness.records import EVIDENCE_FIELDS, EXPECTATION_FIELDS, Golden, Json

log = logging.getLogger(__name__)
_CLEARABLE = (*EXPECTATION_FIELDS, "tags", "reason", "metric_focus")


def import_file(
    plan: Plan, file: Path, *, assign_splits: bool, update: bool, qrels: Path | None = None, dry_run: bool = False
) -> Json:
    """All or nothing: without `update`, a golden that differs from the one of its id stops the import."""
    blanks: dict[str, set[str]] = {}
    reading = Reading(plan.spec.file_map)
    incoming = read_goldens(file, blanks=blanks if update else None, reading=reading, qrels=qrels)
    incoming = list(map(with_rubrics, incoming))
    if not incoming:
        raise HarnessError(f"{file} holds no goldens.")
    result: Json = {
        "added": [],
        "updated": [],
        "present": [],
        "columns": reading.to_json(),
        "read_as": reading.describe(str(file)),
    }
    with store.editing(plan.workspace, plan.goldens_path, saves=not dry_run) as draft:
        positions = {golden.id: position for position, golden in enumerate(draft.goldens)}
        contents = {(plan.config.suite_name(golden), golden.content_hash()) for golden in draft.goldens}
        for golden in incoming:
            if plan.suites and not golden.suite:
                golden = golden.model_copy(update={"suite": plan.suite})
            known = golden.id in positions
            if known and (
                changes := _changes(draft.goldens[positions[golden.id]], golden, blanks.get(golden.id, set()))
            ):
                if not update:
                    raise HarnessError(
                        f"{file}: the golden '{golden.id}' differs from the one in {draft.path} in "
                        f"{next(iter(changes))} "
                        f"({golden.user_input[:60]!r}). Add --update to take the file's, or give it another id."
                    )
                draft.update(positions[golden.id], changes)
                result["updated"].append(golden.id)
            elif known or (plan.config.suite_name(golden), golden.content_hash()) in contents:
                result["present"].append(golden.id)
            else:
                draft.add(draft.stamped(golden) if assign_splits else golden)
                result["added"].append(golden.id)
    taken = {*result["added"], *(name for name in result["updated"] if "reference" in blanks.get(name, ()))}
    _warn_of_empty([golden for golden in incoming if golden.id in taken], file)
    if trec.is_beir(file) and not dry_run:
        _take_corpus(file / trec.CORPUS, plan)
    return result


def _take_corpus(corpus: Path, plan: Plan) -> None:
    """A collection's documents become the catalog, if that is still empty."""
    catalog = plan.config.suites[plan.suite].catalog
    folder = plan.workspace.path(catalog) if catalog else None
    if folder and folder.is_dir() and corpus.is_file() and not any(folder.glob("[!.]*")):
        shutil.copyfile(corpus, folder / corpus.name)
        log.info("Copied %s into %s.", corpus, folder)
    elif not (folder and (folder / corpus.name).exists()):
        log.info("To search its documents, add: --catalog %s", corpus)


def _warn_of_empty(goldens: list[Golden], file: Path) -> None:
    """The likeliest cause is a column of answers under a name that we don't know."""
    empty = [
        golden
        for golden in goldens
        if not any(
            turn.model_fields_set.intersection(EXPECTATION_FIELDS) or turn.stated_criteria or turn.tool_expectations
            for turn in by_turn([golden])
        )
    ]
    if empty:
        unknown = ", ".join(dict.fromkeys(name for golden in empty for name in golden.model_extra or ()))
        log.warning(
            "%s: %d golden(s) expect nothing, so they cannot fail.%s Name the column of right answers with "
            "--map reference=COLUMN, and import it again with --update.",
            file,
            len(empty),
            f" These columns were only carried along: {unknown[:200]}." if unknown else "",
        )


def _changes(old: Golden, new: Golden, blank: set[str]) -> Json:
    """The fields that a file gives another value. A split never moves, and a new reference needs new evidence."""
    before = old.model_dump(mode="json")
    given = new.model_dump(mode="json", include=blank.intersection(_CLEARABLE)) | new.to_json()
    changes = {name: value for name, value in given.items() if name != "split" and before.get(name) != value}
    if old.whole_quotes and "reference_contexts" in changes and not new.whole_quotes:
        changes["whole_quotes"] = False
    outdated = "reference" in changes and old.has_evidence and not new.has_evidence
    return changes | ({name: [] for name in EVIDENCE_FIELDS} if outdated else {})


def export_file(plan: Plan, file: Path, kind: str | None) -> int:
    if file.resolve() == plan.goldens_path.resolve():
        raise HarnessError(f"{file} is the golden set itself. Export to another file.")
    goldens = chosen(plan, as_stored=kind not in ("ragas", "deepeval"))
    export.write_rows([golden.to_json() for golden in goldens], file, kind)
    return len(goldens)
