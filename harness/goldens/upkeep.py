"""What the `goldens` commands do with a workspace's golden set."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from harness.errors import HarnessError
from harness.formats.importing.goldens import read_goldens
from harness.formats.loading.readers import valid_rows
from harness.formats.turns import by_turn, in_turn
from harness.goldens import check as checks
from harness.goldens import composing, places, selection, store, variants
from harness.goldens.coverage import coverage
from harness.goldens.oracle import Oracle
from harness.goldens.pin import Pins, answerable, find_evidence
from harness.goldens.recheck import wrong_evidence
from harness.goldens.release import Log
from harness.planning.engine import working
from harness.planning.plan import Plan
from harness.planning.spec import names
from harness.records import Golden, Json, Split
from harness.records.reports import GoldenSetCheck
from harness.runtime.context import Context
from harness.storage.runs import Run

_IF_UNSUPPORTED = "Quote its evidence yourself or, if the question has no answer, set `expect` to abstain."


def check(
    plan: Plan, *, pin: bool, strict: bool, recheck: bool = False, accept: Callable[[Json], bool] = lambda _: False
) -> GoldenSetCheck:
    """Finds the golden set's problems and, with `pin`, its evidence. `accept` is asked about each doubtful pin.

    `recheck` has the judge read the stored evidence too, and `pin` then replaces what is wrong.
    """
    path = plan.goldens_path
    problems: list[checks.Problem] = []
    pins = Pins()
    with working(plan) as context:
        if pin or recheck:
            turns = by_turn(_of_suites(read_goldens(path, allow_duplicates=True), plan))
            due = answerable([one for one in turns if (recheck if one.has_evidence else pin)], context)
            wrong = wrong_evidence(due, context)
            if pin:
                pins = _pin([one for one in due if not one.has_evidence or one.id in wrong], plan, context, accept)
            problems += _unproven(pins, wrong)
        stored = read_goldens(path, allow_duplicates=True)
        goldens = _of_suites(stored, plan)
        problems += [*checks.check(goldens, context), *checks.against_log(stored, Log(path), strict=strict)]
        covered = coverage(goldens, context)
    asked = {
        golden.id: golden.user_input for golden in (*stored, *(turn for whole in stored for turn in by_turn([whole])))
    }

    def listed(evidence: dict[str, Json]) -> list[Json]:
        return [{"id": name, "user_input": asked[name]} | fields for name, fields in evidence.items()]

    return GoldenSetCheck.model_validate(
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


def _unproven(pins: Pins, wrong: dict[str, str]) -> list[checks.Problem]:
    problems = [
        checks.Problem(name, "unsupported", f'The judge finds nothing that bears out "{claims[0]}". {_IF_UNSUPPORTED}')
        for name, claims in pins.unsupported.items()
    ]
    return problems + [
        checks.Problem(name, "wrong_evidence", f"{message} Edit it, or have --recheck --pin look for better.")
        for name, message in wrong.items()
        if name not in pins.sure and name not in pins.unsupported
    ]


def _pin(goldens: list[Golden], plan: Plan, context: Context, accept: Callable[[Json], bool]) -> Pins:
    """The file is not locked while the judge or a person reads, so a golden that changed meanwhile is left alone."""
    read = {golden.id: golden for golden in goldens}
    pins = find_evidence(goldens, context)

    def save(evidence: dict[str, Json]) -> None:
        with store.editing(plan.workspace, plan.goldens_path) as draft:
            for position, whole in enumerate(draft.goldens):
                changes: Json = {}
                for golden in by_turn([whole]):
                    if golden.id in evidence and golden.content_hash() == read[golden.id].content_hash():
                        fields: Json = ({"other_places": {}} if golden.other_places else {}) | evidence[golden.id]
                        changes |= in_turn(whole.model_copy(update=changes), golden.turn_number, fields)
                if changes:
                    draft.update(position, changes)

    save(pins.sure)
    for name, fields in list(pins.doubtful.items()):
        if accept({"id": name, "user_input": read[name].user_input, "reference": read[name].reference} | fields):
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


def chosen(plan: Plan, *, as_stored: bool = False) -> list[Golden]:
    """The goldens that the flags select, from every split. A variant has its expectations unless `as_stored`."""
    bare = read_goldens(plan.goldens_path)
    stored = variants.completed(bare)
    ids = (
        {golden.id for golden in selection.select(selection.in_suites(stored, plan), plan, get_args(Split))}
        if stored
        else set()
    )
    return [golden for golden in (bare if as_stored else stored) if golden.id in ids]


def add(plan: Plan, fields: Json, context: Context) -> Golden:
    golden = composing.compose(fields | ({"suite": plan.suite} if plan.suites else {}), context)
    suite_name = plan.config.suite_name
    for other in store.read_if_present(plan.goldens_path):
        if other.input_hash() == golden.input_hash() and suite_name(other) == suite_name(golden):
            raise HarnessError(f"The golden {other.id} already asks that. Edit it in {plan.goldens_path}.")
    return composing.add(golden, plan.goldens_path, context)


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
