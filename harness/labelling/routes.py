"""Labelling: the next case without its scores, and saving a verdict."""

import logging
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from harness.analysis.summary import MIN_LABELS
from harness.errors import Conflict, HarnessError
from harness.frontend.site import Here, Site, reply
from harness.goldens.routes import goldens_of
from harness.labelling.labels import Labels
from harness.records import TestCase
from harness.report.cases import exchange
from harness.storage.label_keys import changed_expectation, response_hash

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
    settles: bool = False
    by: str | None = None


@router.get("/runs/{name}/label")
def page(site: Here, name: str) -> Response:
    return site.page("label.html", data={"run": site.results(name).name, "needed": MIN_LABELS})


@router.get("/api/runs/{name}/label")
def queued(
    site: Here,
    name: str,
    mode: Literal["sample", "new", "unsure", "disputes"] = "sample",
    at: Annotated[int | None, Query(ge=0)] = None,
    by: str | None = None,
) -> Response:
    """The case at a place in the queue, by default the first that waits. `new` skips what others have labelled."""
    labels = Labels(site.results(name), by)
    listed = {"unsure": labels.unsure, "disputes": labels.disputed}
    queue = listed[mode]() if mode in listed else labels.sample(len(labels.results.cases))
    waits = {"sample": lambda case: not labels.has(case), "disputes": bool}.get(mode, labels.is_untouched)
    if at is None:
        at = next((index for index, case in enumerate(queue) if waits(case)), len(queue))
    item = None
    for case in queue[at : at + 1]:
        sides = labels.sides(case) if mode == "disputes" else []
        item = exchange(case) | {"hash": response_hash(case), "given": labels.own(case), "sides": sides}
    return reply({"at": at, "total": len(queue), "item": item, "agreement": labels.agreement(), "by": labels.by})


@router.post("/api/runs/{name}/label")
def save(site: Here, name: str, given: Label) -> Response:
    results = site.results(name)
    case = next((case for case in results.cases if case.key == (given.id, given.repeat)), None)
    if case is None or response_hash(case) != given.hash:
        raise Conflict(
            f"The run {name} has another answer to {given.id} by now, so this was not saved. Reload to see it."
        )
    labels, labelled = Labels(results, given.by), _under_todays_golden(site, name, case) if given.chosen else case
    labels.record([(labelled, given.label)], chosen=given.chosen, settles=given.settles, seen={"label": given.seen})
    site.later(f"summarise {name}", lambda: _summarise(site, name))
    # In a blind sample, a word of the dispute would tell what the other person said.
    return reply({"disputed": bool(labels.sides(labelled))} if given.chosen else {})


def _under_todays_golden(site: Site, run: str, case: TestCase) -> TestCase:
    """A verdict that follows a correction of the golden is about the corrected one, or it would lapse at once."""
    with suppress(HarnessError), goldens_of(site, run) as goldens:
        golden = goldens.as_run(case.id)
        if golden.input_hash() == case.input_hash() and changed_expectation(case, golden):
            return case.with_golden(golden)
    return case


def _summarise(site: Site, name: str) -> None:
    """A label is saved at once. The summary and the stored report follow, once for however many have come."""
    try:
        with site.workspace.lock_run("phase2", name):
            Labels(site.results(name)).summarise()
    except (HarnessError, OSError) as error:
        log.warning("The label is saved, but the summary of %s does not count it yet: %s", name, error)
