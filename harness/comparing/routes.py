"""A blind vote between two runs' answers. The page is never told which run gave which."""

import secrets
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from harness.comparing.pairing import Pairing
from harness.comparing.preference import Pair, pairs_of
from harness.errors import Conflict, HarnessError
from harness.frontend.site import Here, RunNames, Site, reply
from harness.records import Json, digest
from harness.report.cases import exchange
from harness.storage import verdicts
from harness.storage.git import author
from harness.storage.label_keys import response_hash
from harness.storage.votes import TIE, VoteBook

router = APIRouter()


class Vote(BaseModel):
    """`answers` are the hashes of the two that the person saw, and `better` is one of them or a tie."""

    runs: list[str]
    answers: tuple[str, str]
    better: str
    by: str | None = None
    settles: bool = False


def _hashes(pair: Pair) -> frozenset[str]:
    return frozenset(map(response_hash, (pair.baseline, pair.candidate)))


def _pairs(site: Site, runs: list[str]) -> dict[frozenset[str], Pair]:
    """Those that need reading, in an order by hash, so that a person who stops early has seen a random sample."""
    if len(runs) != 2:
        raise HarnessError("Choose two runs to vote between.")
    pairs = [pair for pair in pairs_of(Pairing(*map(site.results, runs))) if not pair.by]
    return {_hashes(pair): pair for pair in sorted(pairs, key=lambda pair: digest(sorted(_hashes(pair))))}


@router.get("/vote")
def page(site: Here, runs: RunNames) -> Response:
    return site.page("vote.html", data={"runs": runs})


@router.get("/api/vote")
def queued(
    site: Here,
    runs: RunNames,
    mode: Literal["all", "disputes"] = "all",
    at: Annotated[int | None, Query(ge=0)] = None,
    by: str | None = None,
) -> Response:
    book, by = VoteBook(site.workspace), author(site.workspace.root, by)
    voted = [(pair, book.on(pair.baseline, pair.candidate)) for pair in _pairs(site, runs).values()]
    disputed = [(pair, votes) for pair, votes in voted if verdicts.is_disputed(votes)]
    queue = disputed if mode == "disputes" else voted
    has_voted = [mode == "all" and any(vote.row.get("by") == by for vote in votes) for _, votes in queue]
    at = [*has_voted, False].index(False) if at is None else at
    answers: list[Json] = []
    for pair, _ in queue[at : at + 1]:
        cases = secrets.SystemRandom().sample([pair.baseline, pair.candidate], 2)
        answers = [
            exchange(case) | {"hash": response_hash(case), "contexts": [], "kinds": [], "ids": None} for case in cases
        ]
    counts = {"total": len(queue), "voted": sum(has_voted), "disputed": len(disputed)}
    return reply(counts | {"at": at, "answers": answers, "by": by})


@router.post("/api/vote")
def save(site: Here, vote: Vote) -> Response:
    pair = _pairs(site, vote.runs).get(frozenset(vote.answers))
    if pair is None or vote.better not in (*vote.answers, TIE):
        raise Conflict("These runs have other answers by now, so this was not saved. Reload to see them.")
    by = author(site.workspace.root, vote.by)
    VoteBook(site.workspace).record(pair.baseline, pair.candidate, vote.better, by, settles=vote.settles)
    return reply({})
