"""Labelling: the next case without its scores, and saving a verdict."""

import logging
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from harness.analysis.summary import MIN_LABELS
from harness.errors import Conflict, HarnessError
from harness.frontend.site import Here, Site, reply
from harness.labelling.labels import Labels
from harness.report.cases import exchange
from harness.storage.label_keys import response_hash

log = logging.getLogger(__name__)
router = APIRouter()


class Label(BaseModel):
    """`hash` is of the answer that the person saw, and `seen` the label that it had then."""

    id: str
    repeat: int
    hash: str
    label: bool
    seen: bool | None = None
    chosen: bool = True


@router.get("/runs/{name}/label")
def page(site: Here, name: str) -> Response:
    return site.page("label.html", data={"run": site.results(name).name, "needed": MIN_LABELS})


@router.get("/api/runs/{name}/label")
def queued(
    site: Here, name: str, mode: Literal["sample", "unsure"] = "sample", at: Annotated[int | None, Query(ge=0)] = None
) -> Response:
    """The case at a place in the queue, by default the first that has no label."""
    labels = Labels(site.results(name))
    queue = labels.sample(len(labels.results.cases)) if mode == "sample" else labels.unsure()
    if at is None:
        waiting = (not labels.has(case) if mode == "sample" else labels.given(case) is None for case in queue)
        at = next((index for index, waits in enumerate(waiting) if waits), len(queue))
    shown = [exchange(case) | {"hash": response_hash(case), "given": labels.given(case)} for case in queue[at : at + 1]]
    return reply({"at": at, "total": len(queue), "item": next(iter(shown), None), "agreement": labels.agreement()})


@router.post("/api/runs/{name}/label")
def save(site: Here, name: str, given: Label) -> Response:
    results = site.results(name)
    case = next((case for case in results.cases if case.key == (given.id, given.repeat)), None)
    if case is None or response_hash(case) != given.hash:
        raise Conflict(
            f"The run {name} has another answer to {given.id} by now, so this was not saved. Reload to see it."
        )
    Labels(results).record([(case, given.label)], chosen=given.chosen, seen={"label": given.seen})
    site.later(f"summarise {name}", lambda: _summarise(site, name))
    return reply({})


def _summarise(site: Site, name: str) -> None:
    """A label is saved at once. The summary and the stored report follow, once for however many have come."""
    try:
        with site.workspace.lock_run("phase2", name):
            Labels(site.results(name)).summarise()
    except (HarnessError, OSError) as error:
        log.warning("The label is saved, but the summary of %s does not count it yet: %s", name, error)
