"""The golden set: searching, checking, adding and editing."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fastapi import APIRouter, Response
from pydantic import BaseModel

from harness.errors import HarnessError
from harness.frontend.notices import warnings_given
from harness.frontend.site import Here, Site, reply
from harness.goldens.composing import evidence_told
from harness.goldens.editing import Goldens
from harness.goldens.store import golden_hash
from harness.records import Json
from harness.storage.label_keys import changed_expectation

router = APIRouter()


class Edit(BaseModel):
    """With no `id`, it adds a golden. `seen` is the golden as the form showed it.

    With `asks_first`, an edit that leaves an expectation out of date gets a `warning`, and is not saved.
    """

    id: str | None = None
    version: str = ""
    fields: Json
    seen: Json | None = None
    asks_first: bool = False


class Removal(BaseModel):
    id: str
    version: str


@contextmanager
def _goldens(site: Site) -> Iterator[Goldens]:
    with site.working() as (plan, context):
        yield Goldens(plan, context)


@router.get("/goldens")
def page(site: Here) -> Response:
    return site.page("goldens.html")


@router.get("/api/goldens")
def listing(site: Here, q: str = "", start: int = 0, count: int = 50) -> Response:
    with _goldens(site) as goldens:
        stored, suites = goldens.all(), list(goldens.plan.config.suites)
    matching = [
        item
        for item in stored
        if q.strip().lower() in json.dumps(list(item.to_json().values()), ensure_ascii=False).lower()
    ]
    rows = [item.to_json() for item in matching[start : start + count]]
    return reply({"total": len(stored), "matches": len(matching), "rows": rows, "suites": suites})


@router.get("/api/problems")
def problems(site: Here) -> Response:
    with _goldens(site) as goldens:
        return reply([vars(problem) for problem in goldens.problems()])


@router.get("/api/golden")
def one(site: Here, id: str) -> Response:
    with _goldens(site) as goldens:
        golden, whole = goldens.get(id)
        evidence = {"stale": goldens.stale(golden), "lost_entries": goldens.lost_entries(golden)}
    return reply({"golden": golden.to_json(), "version": golden_hash(whole), "is_turn": golden is not whole} | evidence)


@router.get("/api/golden/change")
def change(site: Here, run: str, id: str) -> Response:
    """The name of a field in which the golden now differs from the one that a run was scored on."""
    scored = next((case for case in site.results(run).cases if case.id == id), None)
    with _goldens(site) as goldens, suppress(HarnessError):
        return reply(scored and changed_expectation(scored, goldens.get(id)[0]))
    return reply(None)


@router.post("/api/golden")
def save(site: Here, edit: Edit) -> Response:
    with warnings_given() as warnings, _goldens(site) as goldens:
        if edit.id is None:
            added = goldens.add(edit.fields)
            return reply({"id": added.id, "changed": True, "warnings": warnings, "evidence": evidence_told(added)})
        outdated = goldens.outdated_expectations(edit.id, edit.fields)
        if outdated and edit.asks_first:
            return reply({"warning": " ".join(outdated)})
        before = goldens.get(edit.id)[0]
        saved = goldens.update(edit.id, edit.version, edit.fields, edit.seen)
    return reply({"id": saved.id, "changed": saved != before, "warnings": outdated + warnings})


@router.post("/api/golden/remove")
def remove(site: Here, removal: Removal) -> Response:
    with _goldens(site) as goldens:
        goldens.remove(removal.id, removal.version)
    return reply({"id": removal.id})
