"""The golden set: searching, checking, adding and editing."""

import json

from fastapi import APIRouter, Response
from pydantic import BaseModel

from harness.goldens.store import golden_hash
from harness.records import Json
from harness.ui.site import Here, reply

router = APIRouter()


class Edit(BaseModel):
    """With no `id`, it adds a golden."""

    id: str | None = None
    version: str = ""
    fields: Json


@router.get("/goldens")
def page(site: Here) -> Response:
    return site.page("goldens.html")


@router.get("/api/goldens")
def listing(site: Here, q: str = "", start: int = 0, count: int = 50) -> Response:
    with site.services() as (goldens, _):
        stored, suites = goldens.all(), list(goldens.plan.config.suites)
    found = [
        item
        for item in stored
        if not q or q.lower() in json.dumps(list(item.to_json().values()), ensure_ascii=False).lower()
    ]
    rows = [item.to_json() for item in found[start : start + count]]
    return reply({"total": len(stored), "matches": len(found), "rows": rows, "suites": suites})


@router.get("/api/problems")
def problems(site: Here) -> Response:
    with site.services() as (goldens, _):
        return reply([vars(problem) for problem in goldens.problems()])


@router.get("/api/golden")
def one(site: Here, id: str) -> Response:
    with site.services() as (goldens, _):
        golden, whole = goldens.get(id)
        return reply({"golden": golden.to_json(), "version": golden_hash(whole), "stale": goldens.stale(golden)})


@router.post("/api/golden")
def save(site: Here, edit: Edit) -> Response:
    with site.services() as (goldens, _):
        saved = goldens.add(edit.fields) if edit.id is None else goldens.update(edit.id, edit.version, edit.fields)
    return reply({"id": saved.id})
