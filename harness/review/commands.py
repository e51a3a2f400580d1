"""The commands of `harness goldens` that fill the review queue and work through it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from harness.errors import HarnessError
from harness.frontend.flags import (
    JUDGE,
    Outcome,
    argument,
    assignments,
    command,
    given,
    new_app,
    option,
    plan_for,
    said,
)
from harness.goldens.commands import SET, AddedBy, Evidence, Expect, Must, MustNot, Reference
from harness.planning.spec import RunSpec

if TYPE_CHECKING:
    from harness.review.service import Review
log = logging.getLogger(__name__)
app = new_app()

Tools = Annotated[
    list[str] | None, option("A call to expect: a name, {name: ..., arguments: ...}, or `made` for the trace's own.")
]


@contextmanager
def _review(spec: RunSpec) -> Iterator["Review"]:
    from harness.planning.engine import working
    from harness.review.service import Review

    with working(plan := plan_for(spec)) as context:
        yield Review(plan, context)


@command(app, *SET, "suite", *JUDGE)
def mine(
    spec: RunSpec,
    files: Annotated[list[Path], argument("Exports from a tracing tool, or logs; gzipped or not.", "FILE...")],
    everything: Annotated[bool, option("Take every trace.", "--all")] = False,
    unfaithful: Annotated[bool, option("Also take those that the judge finds unfaithful.", "--unfaithful")] = False,
    irrelevant: Annotated[
        bool, option("Also take those whose contexts are all beside the question.", "--irrelevant")
    ] = False,
    fields: Annotated[
        list[str] | None, option("Name a plain log's field, as in question=prompt.text.", "--map")
    ] = None,
    feedback_key: Annotated[str | None, option("The name of your users' feedback score.")] = None,
    feedback_threshold: Annotated[float, option("A score at or below this is a complaint; 0 by default.")] = 0.0,
    retriever_span: Annotated[str | None, option("The name of the step that retrieves.")] = None,
) -> Outcome:
    """Queue production traces with negative feedback or an error for review."""
    from harness.formats.traces import TraceOptions
    from harness.review import terminal

    checks = [name for name, wanted in (("unfaithful", unfaithful), ("irrelevant", irrelevant)) if wanted]
    options = TraceOptions(assignments(fields or [], "--map"), feedback_key, feedback_threshold, retriever_span)
    with _review(spec) as queue:
        result = queue.mine(files, options, everything=everything, checks=checks)
    return Outcome(result, lambda: terminal.mined(result), 3 if result["errors"] else 0)


@command(app, *SET, "catalog", *JUDGE)
def review(
    spec: RunSpec,
    accept: Annotated[str | None, option("Accept this candidate, without being asked.")] = None,
    also: Annotated[
        list[str] | None, option("Give this candidate the same answer, or with `topic` all of that topic.")
    ] = None,
    reject: Annotated[list[str] | None, option("Reject this candidate, without being asked.")] = None,
    listing: Annotated[bool, option("Only list the candidates.", "--list")] = False,
    reference: Reference = None,
    evidence: Evidence = None,
    expect: Expect = None,
    must_include: Must = None,
    must_not_include: MustNot = None,
    tool: Tools = None,
    added_by: AddedBy = None,
) -> Outcome:
    """Turn the queued candidates into goldens, or reject them."""
    from harness.goldens.composing import evidence_told
    from harness.planning.values import value_of
    from harness.review import dialogue, terminal
    from harness.review.candidates import calls_made
    from harness.review.service import PASSES_ANYWAY

    answers = given(
        reference=reference,
        reference_context_ids=evidence,
        expect=expect,
        must_include=must_include,
        must_not_include=must_not_include,
        expected_tools=tool and [value_of(text) for text in tool],
    )
    if (answers or also) and not accept:
        raise HarnessError("Say which candidate that is for, with --accept ID.")
    with _review(spec) as queue, queue.deciding():
        if listing:
            waiting = queue.candidates()
            return Outcome({"candidates": waiting}, lambda: terminal.candidates(waiting))
        told = ""
        rejected = [queue.get(name) for name in reject or ()]
        done: dict[str, Any] = {"accepted": [accept] if accept else [], "rejected": [item.id for item in rejected]}
        if accept:
            candidate = queue.get(accept)
            if tool == ["made"]:
                answers["expected_tools"] = calls_made(candidate)
            golden, done["bad_answer_passes"] = queue.draft(candidate, answers | given(added_by=added_by))
            if done["bad_answer_passes"]:
                log.warning("%s Add --must-include or --must-not-include phrases to it.", PASSES_ANYWAY)
            others = queue.other_wordings(candidate) if also == ["topic"] else list(map(queue.get, also or ()))
            drafts = [(other, queue.draft_alike(other, golden)) for other in others if other.id != candidate.id]
            for drafted in [(candidate, golden), *drafts]:
                queue.accept(*drafted)
            done["accepted"] += [other.id for other, _ in drafts]
            done["evidence"], told = golden.reference_contexts, evidence_told(golden)
        for candidate in rejected:
            queue.reject(candidate)
        if not accept and not reject:
            done = dialogue.review_queue(queue, added_by)
        done["waiting"] = len(queue.candidates())
    return said(
        done, f"Accepted {len(done['accepted'])}, rejected {len(done['rejected'])}; {done['waiting']} still wait.", told
    )


@command(app, *SET, "suite", "catalog", "model", "base_url", *JUDGE)
def generate(spec: RunSpec, count: Annotated[int, option("How many to draft; 12 by default.", min=1)] = 12) -> Outcome:
    """Draft candidates from the parts of the catalog that the goldens cover least."""
    from harness.review import terminal

    with _review(spec) as queue:
        result = queue.generate(count)
    return Outcome(result, lambda: terminal.drafted(result), 3 if result["errors"] else 0)


@command(app, *SET, "suite", "split", "tag", "id", "limit", "model", "base_url")
def vary(
    spec: RunSpec,
    kind: Annotated[
        list[str] | None, option("typo, paraphrase, language or injection; by default the two that need no model.")
    ] = None,
    language: Annotated[list[str] | None, option("A language to ask in, as a code; es, de and fr by default.")] = None,
) -> Outcome:
    """Queue variants of the goldens, which share their expectations."""
    from harness.planning.spec import names
    from harness.review import terminal

    with _review(spec) as queue:
        result = queue.vary(list(dict.fromkeys(names(kind))), names(language))
    return Outcome(result, lambda: terminal.varied(result), 3 if result["errors"] else 0)
