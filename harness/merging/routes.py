"""Settling the conflicts of a merge."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from harness.errors import Conflict
from harness.frontend.site import Here, reply
from harness.merging.fields import Side
from harness.merging.merge import Merge
from harness.planning.plan import plan_of

router = APIRouter()


class Choice(BaseModel):
    """With no `key`, it only finishes the merge."""

    key: str | None = None
    side: Side = "ours"


@router.get("/merge")
def page(site: Here) -> Response:
    return site.page("merge.html")


@router.get("/api/merge")
def conflicts(site: Here) -> Response:
    return reply({"conflicts": Merge(plan_of(site.spec)).conflicts()})


@router.post("/api/merge")
def settle(site: Here, choice: Choice) -> Response:
    merge = Merge(plan_of(site.spec))
    if choice.key:
        if all(conflict["key"] != choice.key for conflict in merge.conflicts()):
            raise Conflict("That conflict has been settled meanwhile. Reload to see what is left.")
        merge.settle(choice.key, choice.side)
    return reply(vars(merge.finish()))
