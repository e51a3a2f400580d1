"""The golden set: searching, checking, adding and editing."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fastapi import APIRouter, Response
from pydantic import BaseModel

from harness.errors import HarnessError
from harness.formats.loading.memory import ORIGIN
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
    run: str | None = None


class Removal(BaseModel):
    id: str
    version: str
    run: str | None = None


@contextmanager
def goldens_of(site: Site, run: str | None = None) -> Iterator[Goldens]:
    """The workspace's golden set, or the one that a run was made with."""
    file = None
    if run and (manifest := site.results(run).manifest).goldens.file != manifest.source:
        file = manifest.goldens.file
    if file == ORIGIN:
        raise HarnessError(f"The goldens of '{run}' came from Python, so there is no file in which to change them.")
    with site.working(goldens=file) as (plan, context):
        yield Goldens(plan, context)


@router.get("/goldens")
def page(site: Here) -> Response:
    return site.page("goldens.html")


@router.get("/api/goldens")
def listing(site: Here, q: str = "", start: int = 0, count: int = 50) -> Response:
    with goldens_of(site) as goldens:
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
    with goldens_of(site) as goldens:
        return reply([vars(problem) for problem in goldens.problems()])


@router.get("/api/golden")
def one(site: Here, id: str, run: str | None = None) -> Response:
    with goldens_of(site, run) as goldens:
        golden, whole = goldens.get(id)
        evidence = {"stale": goldens.stale(golden), "lost_entries": goldens.lost_entries(golden)}
    return reply({"golden": golden.to_json(), "version": golden_hash(whole), "is_turn": golden is not whole} | evidence)


@router.get("/api/golden/change")
def change(site: Here, run: str, id: str) -> Response:
    """The name of a field in which the golden now differs from the one that a run was scored on."""
    scored = next((case for case in site.results(run).cases if case.id == id), None)
    with suppress(HarnessError), goldens_of(site, run) as goldens:
        return reply(scored and changed_expectation(scored, goldens.as_run(id)))
    return reply(None)


@router.post("/api/golden")
def save(site: Here, edit: Edit) -> Response:
    with warnings_given() as warnings, goldens_of(site, edit.run) as goldens:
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
    with goldens_of(site, removal.run) as goldens:
        goldens.remove(removal.id, removal.version)
    return reply({"id": removal.id})
