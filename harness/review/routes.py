"""The review queue."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel

from harness.frontend.notices import warnings_given
from harness.frontend.site import Here, Site, reply
from harness.goldens.composing import evidence_told
from harness.goldens.editing import refuse_unused
from harness.records import Candidate, Golden, Json
from harness.records.conversations import spoken
from harness.report import answers
from harness.review.candidates import calls_made, excerpt
from harness.review.decisions import Decisions
from harness.review.queue import version_of
from harness.review.service import PASSES_ANYWAY, Review

router = APIRouter()
_LISTED = 200
_PROPOSED = ("reference_contexts", "must_include", "must_not_include", "expected_tools")


class DecisionRequest(BaseModel):
    """A reviewer's choice. `anyway` keeps a golden that the bad answer would pass, and `also` share its answer."""

    id: str
    version: str
    choice: Literal["accept", "reject"]
    fields: Json = {}
    anyway: bool = False
    also: list[str] = []


@contextmanager
def _queue(site: Site) -> Iterator[Review]:
    with site.working() as (plan, context):
        yield Review(plan, context)


@router.get("/review")
def page(site: Here) -> Response:
    return site.page("review.html")


@router.get("/api/review")
def waiting(site: Here, id: str | None = None, topic: str | None = None) -> Response:
    """The queue, and in full the candidate that is asked for, or else the first of a topic or of all."""
    with _queue(site) as queue:
        candidates = queue.candidates()
        item = min(candidates, key=lambda item: (item.id != id, bool(topic) and item.topic != topic), default=None)
        shown = item and _in_full(item, queue)
    rows = [
        {"id": item.id, "question": item.user_input, "count": item.count, "topic": item.topic}
        for item in candidates[:_LISTED]
    ]
    undo = None
    if latest := Decisions(site.workspace).latest():
        candidate, golden = latest.outcomes[0]
        undo = {"key": latest.key, "question": candidate.user_input, "accepted": golden is not None}
    return reply({"total": len(candidates), "rows": rows, "item": shown, "undo": undo})


def _in_full(item: Candidate, queue: Review) -> Json:
    suite, entries = queue.suite_of(item), queue.passages(item)
    return {name: item.get(name) for name in ("data", "reference", "why_bad", "source", "count", *_PROPOSED)} | {
        "id": item.id,
        "version": version_of(item),
        "question": item.user_input,
        "history": [[message.role, message.content] for message in spoken(item.get("history"))],
        **answers.both_views(None if item.response is None else str(item.response)),
        "expect": item.expect,
        "kind": "variant" if item.get("variant_of") else suite.kind,
        "labels": suite.labels,
        "calls": calls_made(item),
        "passages": [[entry.id, excerpt(entry, item.user_input)] for entry in entries or ()],
        "is_searchable": entries is not None,
        "wordings": [[other.id, other.user_input] for other in queue.other_wordings(item)],
    }


@router.post("/api/review")
def decide(site: Here, decision: DecisionRequest) -> Response:
    saved: list[Golden] = []
    with warnings_given() as warnings, _queue(site) as queue, queue.deciding():
        candidate = queue.get(decision.id, decision.version)
        if decision.choice == "reject":
            queue.reject(candidate)
        else:
            golden, passes_anyway = queue.draft(candidate, decision.fields)
            refuse_unused(golden, decision.fields)
            if passes_anyway and not decision.anyway:
                return reply({"warning": PASSES_ANYWAY, "warnings": warnings})
            others = map(queue.get, decision.also)
            drafts = [(candidate, golden), *((other, queue.draft_alike(other, golden)) for other in others)]
            saved += [queue.accept(asked, drafted) for asked, drafted in drafts]
        key = queue.end_decision()
    ids = [golden.id for golden in saved]
    told = {"warnings": warnings, "evidence": evidence_told(saved[0]) if saved else ""}
    return reply({"undo": key, "golden": next(iter(ids), None), "goldens": ids} | told)


@router.get("/api/review/passages")
def passages(site: Here, id: str, q: str) -> Response:
    with _queue(site) as queue:
        return reply([[entry.id, excerpt(entry, q)] for entry in queue.passages(queue.get(id), q) or ()])


@router.post("/api/review/undo/{key}")
def undo(site: Here, key: str) -> Response:
    with Decisions(site.workspace).undoing(key) as decision, _queue(site) as queue:
        for outcome in reversed(decision.outcomes):
            queue.undo(*outcome)
    return reply({"id": str(decision.outcomes[0][0].id)})
