"""What the `goldens` commands do with a workspace's golden set."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from harness.errors import HarnessError
from harness.evaluation import selection
from harness.evaluation.engine import working
from harness.evaluation.plan import Plan
from harness.evaluation.spec import names
from harness.formats import export, trec
from harness.formats.importing.conversations import rubric_criteria
from harness.formats.importing.goldens import read_goldens
from harness.formats.importing.reading import Reading
from harness.formats.loading.readers import valid_rows
from harness.formats.turns import by_turn, in_turn
from harness.goldens import check as checks
from harness.goldens import places, review, store
from harness.goldens.coverage import coverage
from harness.goldens.oracle import Oracle
from harness.goldens.pin import Pins, find_evidence
from harness.goldens.release import Log
from harness.records import EVIDENCE_FIELDS, EXPECTATION_FIELDS, Golden, Json, Split
from harness.records.reports import GoldenSetCheck
from harness.runtime.context import Context
from harness.storage.runs import Run

log = logging.getLogger(__name__)
_CLEARABLE = (*EXPECTATION_FIELDS, "tags", "reason", "metric_focus")
_IF_UNANSWERABLE = "If the question has no answer, set `expect` to abstain."


def check(plan: Plan, *, pin: bool, strict: bool, accept: Callable[[Json], bool] = lambda _: False) -> GoldenSetCheck:
    """Finds the golden set's problems and, with `pin`, its evidence. `accept` is asked about each doubtful pin."""
    path = plan.goldens_path
    problems: list[checks.Problem] = []
    pins = Pins({}, {}, {})
    with working(plan) as context:
        if pin:
            pins = _pin(plan, context, accept)
            for name, claims in pins.unsupported.items():
                problems.append(
                    checks.Problem(
                        name, "unsupported", f'The catalog does not support "{claims[0]}". {_IF_UNANSWERABLE}'
                    )
                )
        stored = read_goldens(path, allow_duplicates=True)
        goldens = _of_suites(stored, plan)
        problems += [*checks.check(goldens, context), *checks.against_log(stored, Log(path), strict=strict)]
        covered = coverage(goldens, context)
    asked = {
        golden.id: golden.user_input for golden in (*stored, *(turn for whole in stored for turn in by_turn([whole])))
    }

    def listed(evidence: dict[str, Json]) -> list[Json]:
        return [{"id": name, "user_input": asked[name]} | fields for name, fields in evidence.items()]

    return GoldenSetCheck.of(
        {
            "problems": [vars(problem) | {"user_input": asked.get(problem.id)} for problem in problems],
            "goldens": len(goldens),
            "hash": store.set_hash(stored),
            "pinned": list(pins.sure),
            "pins": listed(pins.sure),
            "doubtful": listed(pins.doubtful),
            "coverage": covered,
        }
    )


def _pin(plan: Plan, context: Context, accept: Callable[[Json], bool]) -> Pins:
    """The file is not locked while the judge or a person reads, so a golden that changed meanwhile is left alone."""
    goldens = {golden.id: golden for golden in _of_suites(store.Draft(plan.goldens_path).goldens, plan)}
    pins = find_evidence(list(goldens.values()), context)

    def save(evidence: dict[str, Json]) -> None:
        with store.editing(plan.workspace, plan.goldens_path) as draft:
            for position, golden in enumerate(draft.goldens):
                if golden.id in evidence and golden.content_hash() == goldens[golden.id].content_hash():
                    draft.update(position, evidence[golden.id])

    save(pins.sure)
    for name, fields in list(pins.doubtful.items()):
        if accept({"id": name, "user_input": goldens[name].user_input, "reference": goldens[name].reference} | fields):
            pins.sure[name] = pins.doubtful.pop(name)
            save({name: fields})
    return pins


def other_places(plan: Plan, run: str, accept: Callable[[Json], bool]) -> Json:
    """Offers the passages in which a run found an answer though it missed the golden's quotation."""
    cases = Run(plan.workspace.find("phase2", run)).cases
    if ids := set(names(plan.spec.id)):
        cases = [case for case in cases if ids & {case.id, case.unit}]
    with working(plan) as context:
        offered = places.offers(cases, context)
    accepted = []
    for offer in filter(accept, offered):
        with store.editing(plan.workspace, plan.goldens_path) as draft:
            for position, whole in enumerate(draft.goldens):
                for golden in by_turn([whole]) if offer["id"].startswith(whole.id) else ():
                    if golden.id == offer["id"] and golden.reference == offer["reference"]:
                        fields = places.with_places(golden, offer["other_places"])
                        draft.update(position, in_turn(whole, golden.turn_number, fields))
                        accepted.append(golden.id)
    return {"offered": offered, "accepted": accepted}


def _of_suites(goldens: list[Golden], plan: Plan) -> list[Golden]:
    return [golden for golden in selection.in_suites(goldens, plan) if not plan.suites or golden.suite in plan.suites]


def chosen(plan: Plan) -> list[Golden]:
    """The goldens that the flags select, from every split, as they are stored."""
    stored = read_goldens(plan.goldens_path)
    ids = (
        {golden.id for golden in selection.select(selection.in_suites(stored, plan), plan, get_args(Split))}
        if stored
        else set()
    )
    return [golden for golden in stored if golden.id in ids]


def add(plan: Plan, fields: Json, context: Context) -> Golden:
    golden = review.compose(fields | ({"suite": plan.suite} if plan.suites else {}), context)
    suite_name = plan.config.suite_name
    for other in store.read_if_present(plan.goldens_path):
        if other.input_hash() == golden.input_hash() and suite_name(other) == suite_name(golden):
            raise HarnessError(f"The golden {other.id} already asks that. Edit it in {plan.goldens_path}.")
    return review.add(golden, plan.goldens_path, context)


def import_file(
    plan: Plan, file: Path, *, assign_splits: bool, update: bool, qrels: Path | None = None, dry_run: bool = False
) -> Json:
    """All or nothing: without `update`, a golden that differs from the one of its id stops the import."""
    blanks: dict[str, set[str]] = {}
    reading = Reading(plan.spec.file_map)
    incoming = read_goldens(file, blanks=blanks if update else None, reading=reading, qrels=qrels)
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
            if not golden.stated_criteria and (graded := rubric_criteria((golden.model_extra or {}).get("rubrics"))):
                golden = golden.model_copy(update={"criteria": graded})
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
    goldens = chosen(plan)
    export.write_rows([golden.to_json() for golden in goldens], file, kind)
    return len(goldens)


def read_data(file: Path) -> Any:
    """The one structured input in a file: a JSON object, or a golden's `data`."""
    rows = [row.values for row in valid_rows(file, ("data",))]
    if len(rows) != 1:
        raise HarnessError(f"{file} holds {len(rows)} records. Give a file with one.")
    return rows[0]["data"] if isinstance(rows[0].get("data"), dict) else rows[0]


def oracle_result(plan: Plan, file: Path) -> Json:
    structured = [name for name, suite in plan.config.suites.items() if suite.structure]
    name = structured[0] if not plan.suites and len(structured) == 1 else plan.suite
    if not (structure := plan.config.suites[name].structure):
        raise HarnessError(
            f"The suite '{name}' has no oracle. Give --suite with one of: {', '.join(structured) or 'none'}."
        )
    return Oracle(structure, plan.workspace).result(read_data(file))
