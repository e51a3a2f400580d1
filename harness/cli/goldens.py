"""`harness goldens`: the commands that keep the golden set."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from harness.cli.flags import CONFIG, JUDGE, Outcome, argument, assignments, command, new_app, option, value_of
from harness.errors import HarnessError
from harness.evaluation.spec import RunSpec

if TYPE_CHECKING:
    from harness.api.review import Review
    from harness.evaluation.plan import Plan

log = logging.getLogger(__name__)
app = new_app("Check, grow, version and exchange the golden set.")
SET = (*CONFIG, "goldens")
Reference = Annotated[str | None, option("The right answer or label.")]
Evidence = Annotated[list[str] | None, option("The id of a catalog entry that holds the answer.")]
Expect = Annotated[str | None, option("answer, abstain or refuse.")]
Must = Annotated[list[str] | None, option("A phrase that the response must hold.")]
MustNot = Annotated[list[str] | None, option("A phrase that the response must not hold.")]
Tools = Annotated[
    list[str] | None, option("A call to expect: a name, {name: ..., arguments: ...}, or `made` for the trace's own.")
]
AddedBy = Annotated[str | None, option("Who adds it.")]


def _plan(spec: RunSpec) -> "Plan":
    from harness.evaluation.plan import plan_of

    return plan_of(spec)


@contextmanager
def _review(spec: RunSpec) -> Iterator["Review"]:
    from harness.api.review import Review
    from harness.evaluation.engine import working

    with working(plan := _plan(spec)) as context:
        yield Review(plan, context)


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _said(data: Any, *lines: str, status: int = 0) -> Outcome:
    from harness.report.console import say

    return Outcome(data, lambda: say("\n".join(filter(None, lines))), status)


@command(app, *SET, "suite", "catalog", *JUDGE)
def check(
    spec: RunSpec,
    pin: Annotated[bool, option("Find and record the evidence of goldens that name none.", "--pin")] = False,
    strict: Annotated[bool, option("Fail on changes that are not released.", "--strict")] = False,
    accept: Annotated[list[str] | None, option("With --pin, take this golden's doubtful pin, or `all`.")] = None,
) -> Outcome:
    """Find goldens that cannot fail, cannot pass, repeat or are stale, and report coverage."""
    from harness.api import upkeep
    from harness.report import goldens as terminal

    result = upkeep.check(_plan(spec), pin=pin or bool(accept), strict=strict, accept=_accepting(accept))
    return Outcome(result, lambda: terminal.check(result), 1 if result["problems"] else 0)


def _accepting(given: list[str] | None) -> Callable[[dict[str, Any]], bool]:
    """The evidence that --accept names or, without that flag, the evidence that the person at the terminal takes."""
    from harness.cli import dialogues
    from harness.evaluation.spec import names

    if given:
        return lambda offer: bool({"all", offer["id"]} & {*given, *names(given)})
    return dialogues.evidence if sys.stdin.isatty() else lambda _: False


@command(app, *SET, "id", *JUDGE)
def places(
    spec: RunSpec,
    run: Annotated[str, argument("A scored run.", "RUN")],
    accept: Annotated[list[str] | None, option("Take this golden's new place without being asked, or `all`.")] = None,
) -> Outcome:
    """Add the passages in which a run found an answer, where it missed the golden's own quotation."""
    from harness.api import upkeep
    from harness.report import goldens as terminal

    result = upkeep.other_places(_plan(spec), run, _accepting(accept))
    return Outcome(result, lambda: terminal.places(result, run))


@command(app, *SET, "suite", "split", "tag", "id", "limit", "failed", name="list")
def list_goldens(spec: RunSpec) -> Outcome:
    """List the goldens."""
    from harness.api import upkeep
    from harness.report import goldens as terminal

    selected = upkeep.chosen(_plan(spec))
    return Outcome([golden.to_json() for golden in selected], lambda: terminal.listing(selected))


@command(app, *SET, "suite", "catalog")
def add(
    spec: RunSpec,
    text: Annotated[str | None, argument("The question or message.", "QUESTION")] = None,
    question: Annotated[str | None, option("The same, as a flag.", "--question", "--user-input")] = None,
    reference: Reference = None,
    evidence: Evidence = None,
    expect: Expect = None,
    fact: Annotated[list[str] | None, option("A fact to mention.")] = None,
    must_include: Must = None,
    must_not_include: MustNot = None,
    data: Annotated[Path | None, option("A JSON file with a structured input.")] = None,
    name: Annotated[str | None, option("Its id; derived from the question by default.", "--id")] = None,
    tag: Annotated[list[str] | None, option("A tag.")] = None,
    split: Annotated[str | None, option("dev, test or holdout; by default one in five is test.")] = None,
    reason: Annotated[str | None, option("Why it exists.")] = None,
    added_by: AddedBy = None,
) -> Outcome:
    """Add one golden."""
    from harness.api import upkeep
    from harness.evaluation.engine import working
    from harness.evaluation.spec import names

    fields = _given(
        id=name,
        user_input=text or question,
        data=data and upkeep.read_data(data),
        reference=reference,
        expect=expect,
        reference_context_ids=evidence,
        expected_facts=fact,
        must_include=must_include,
        must_not_include=must_not_include,
        tags=names(tag) or None,
        split=split,
        reason=reason,
        added_by=added_by,
    )
    with working(plan := _plan(spec)) as context:
        saved = upkeep.add(plan, fields, context)
    return _said(saved.to_json(), f"Added {saved.id} to the {saved.split} split.")


@command(app, *SET, "suite", "map", name="import")
def import_goldens(
    spec: RunSpec,
    file: Annotated[
        Path,
        argument("JSON, JSON Lines, YAML, CSV, xlsx, Parquet, pipe lines, or a Hugging Face or BEIR folder.", "FILE"),
    ],
    assign_splits: Annotated[
        bool, option("Put one in five of those with no split into test.", "--assign-splits")
    ] = False,
    update: Annotated[bool, option("Take the file's values for goldens that are already there.", "--update")] = False,
    qrels: Annotated[Path | None, option("TREC judgments; FILE then has the queries.")] = None,
    dry_run: Annotated[bool, option("Say how the file would be read, and change nothing.", "--dry-run")] = False,
) -> Outcome:
    """Add the goldens in a file from a spreadsheet, another tool or a test collection."""
    from harness.api import upkeep

    result = upkeep.import_file(
        _plan(spec), file, assign_splits=assign_splits, update=update, qrels=qrels, dry_run=dry_run
    )
    told = (
        "Would add {} goldens and update {}; {} are there already."
        if dry_run
        else "Added {} goldens and updated {}; {} were there already."
    )
    return _said(
        result, result.pop("read_as"), told.format(*(len(result[name]) for name in ("added", "updated", "present")))
    )


@command(app, *SET, "suite", "split", "tag", "id")
def export(
    spec: RunSpec,
    file: Annotated[Path, argument("Its ending gives the format; a folder has none.", "FILE")],
    kind: Annotated[str | None, option("json, jsonl, csv, xlsx, parquet, hf, ragas or deepeval.", "--format")] = None,
) -> Outcome:
    """Write the goldens for a spreadsheet, RAGAS, DeepEval or Hugging Face."""
    from harness.api import upkeep

    count = upkeep.export_file(_plan(spec), file, kind)
    return _said({"file": str(file), "goldens": count}, f"Wrote {count} goldens to {file}.")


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
    from harness.report import goldens as terminal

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
    from harness.api.review import PASSES_ANYWAY
    from harness.cli import dialogues
    from harness.goldens.review import calls_made
    from harness.report import goldens as terminal

    answers = _given(
        reference=reference,
        reference_context_ids=evidence,
        expect=expect,
        must_include=must_include,
        must_not_include=must_not_include,
        expected_tools=tool and [value_of(text) for text in tool],
    )
    if (answers or also) and not accept:
        raise HarnessError("Say which candidate that is for, with --accept ID.")
    with _review(spec) as queue:
        if listing:
            waiting = queue.candidates()
            return Outcome({"candidates": waiting}, lambda: terminal.candidates(waiting))
        rejected = [queue.get(name) for name in reject or ()]
        done: dict[str, Any] = {"accepted": [accept] if accept else [], "rejected": [item.id for item in rejected]}
        if accept:
            candidate = queue.get(accept)
            if tool == ["made"]:
                answers["expected_tools"] = calls_made(candidate)
            golden, done["bad_answer_passes"] = queue.draft(candidate, answers | _given(added_by=added_by))
            if done["bad_answer_passes"]:
                log.warning("%s Add --must-include or --must-not-include phrases to it.", PASSES_ANYWAY)
            others = queue.other_wordings(candidate) if also == ["topic"] else list(map(queue.get, also or ()))
            drafts = [(other, queue.draft_alike(other, golden)) for other in others if other.id != candidate.id]
            for drafted in [(candidate, golden), *drafts]:
                queue.accept(*drafted)
            done["accepted"] += [str(other.id) for other, _ in drafts]
        for candidate in rejected:
            queue.reject(candidate)
        if not accept and not reject:
            done = dialogues.review_queue(queue, added_by)
        done["waiting"] = len(queue.candidates())
    return _said(
        done, f"Accepted {len(done['accepted'])}, rejected {len(done['rejected'])}; {done['waiting']} still wait."
    )


@command(app, *SET, "suite", "catalog", "model", "base_url", *JUDGE)
def generate(
    spec: RunSpec, count: Annotated[int, option("How many to draft; 12 by default.", "--count", "--limit", min=1)] = 12
) -> Outcome:
    """Draft candidates from the catalog entries that no golden tests."""
    with _review(spec) as queue:
        result = queue.generate(count)
    told = (
        "Drafted {drafted} from {untested_entries} untested entries. Dropped {unusable} that were no question, "
        "{unsupported} that the judge did not support and {duplicate} duplicates. Queued {added} as model-written."
    )
    advice = "Review them with: harness goldens review" if result["added"] else ""
    return _said(result, told.format(**result), advice, status=3 if result["errors"] else 0)


@command(app, *SET)
def release(spec: RunSpec, reason: Annotated[str, option("What this version is for.")]) -> Outcome:
    """Record the golden set as a new version in its log."""
    from harness.goldens import release as releasing

    plan = _plan(spec)
    version = releasing.release(plan.workspace, plan.goldens_path, reason)
    if version is None:
        return _said({"version": None}, "Nothing has changed since the last release.")
    counts = ", ".join(f"{len(version[change])} {change}" for change in ("added", "changed", "removed"))
    return _said(version, f"Released version {version['version']} ({version['hash']}): {counts}.")


@command(app, *SET, "suite")
def oracle(
    spec: RunSpec, file: Annotated[Path, argument("One input as JSON, or a golden with `data`.", "FILE")]
) -> Outcome:
    """Show what a structured suite's oracle says of one input."""
    from harness.api import upkeep
    from harness.report import goldens as terminal

    result = upkeep.oracle_result(_plan(spec), file)
    return Outcome(result, lambda: terminal.oracle(result))
