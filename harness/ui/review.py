"""The review queue."""

import secrets
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel

from harness.api.review import PASSES_ANYWAY
from harness.errors import Conflict
from harness.goldens.queue import version_of
from harness.goldens.review import excerpt
from harness.records import Json
from harness.records.conversations import spoken
from harness.report import answers
from harness.ui.site import Here, reply

router = APIRouter()
_LISTED = 200


class Decision(BaseModel):
    """With `anyway`, a golden is kept although the bad answer would pass it."""

    id: str
    version: str
    choice: Literal["accept", "reject"]
    fields: Json = {}
    anyway: bool = False


@router.get("/review")
def page(site: Here) -> Response:
    return site.page("review.html")


@router.get("/api/review")
def waiting(site: Here, id: str | None = None) -> Response:
    """The queue, and in full the candidate that is asked for or else the first."""
    with site.services() as (_, queue):
        candidates = queue.candidates()
        rows = [{"id": str(item.id), "question": item.user_input, "count": item.count} for item in candidates[:_LISTED]]
        item, shown = next((item for item in candidates if str(item.id) == id), next(iter(candidates), None)), None
        if item:
            suite = queue.suite_of(item)
            shown = {name: item.get(name) for name in ("data", "reference", "why_bad", "source", "count")} | {
                "id": str(item.id),
                "version": version_of(item),
                "question": item.user_input,
                "history": [[message.role, message.content] for message in spoken(item.get("history"))],
                "response": None if item.response is None else answers.rendered(str(item.response)),
                "expect": item.expect,
                "kind": suite.kind,
                "labels": suite.labels,
                "passages": [[entry.id, excerpt(entry, item.user_input)] for entry in queue.passages(item) or ()],
            }
    return reply({"total": len(candidates), "rows": rows, "item": shown})


@router.post("/api/review")
def decide(site: Here, decision: Decision) -> Response:
    with site.services() as (_, queue):
        candidate, saved = queue.get(decision.id, decision.version), None
        if decision.choice == "reject":
            queue.reject(candidate)
        else:
            golden, passes_anyway = queue.draft(candidate, decision.fields)
            if passes_anyway and not decision.anyway:
                return reply({"warning": PASSES_ANYWAY})
            saved = queue.accept(candidate, golden)
    site.decided[key := secrets.token_hex(8)] = candidate, saved
    return reply({"undo": key, "golden": saved and saved.id})


@router.post("/api/review/undo/{key}")
def undo(site: Here, key: str) -> Response:
    if key not in site.decided:
        raise Conflict("That decision has been undone already, or is from before the app was started.")
    with site.services() as (_, queue):
        queue.undo(*site.decided[key])
    return reply({"id": str(site.decided.pop(key)[0].id)})
