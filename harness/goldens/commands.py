"""`harness goldens`: the commands that keep the golden set."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from harness.frontend.flags import CONFIG, JUDGE, Outcome, argument, command, given, new_app, option, plan_for, said
from harness.planning.spec import RunSpec

app = new_app("Check, grow, version and exchange the golden set.")
SET = (*CONFIG, "goldens")
Reference = Annotated[str | None, option("The right answer or label.")]
Evidence = Annotated[list[str] | None, option("The id of a catalog entry that holds the answer.")]
Expect = Annotated[str | None, option("answer, abstain or refuse.")]
Must = Annotated[list[str] | None, option("A phrase that the response must hold.")]
MustNot = Annotated[list[str] | None, option("A phrase that the response must not hold.")]
AddedBy = Annotated[str | None, option("Who adds it.")]


@command(app, *SET, "suite", "catalog", *JUDGE)
def check(
    spec: RunSpec,
    pin: Annotated[bool, option("Find and record the evidence of goldens that name none.", "--pin")] = False,
    recheck: Annotated[
        bool, option("Have the judge read the stored evidence; with --pin, replace what is wrong.", "--recheck")
    ] = False,
    strict: Annotated[bool, option("Fail on changes that are not released.", "--strict")] = False,
    accept: Annotated[list[str] | None, option("With --pin, take this golden's doubtful pin, or `all`.")] = None,
) -> Outcome:
    """Find goldens that cannot fail, cannot pass, repeat or are stale, and report coverage."""
    from harness.goldens import terminal, upkeep

    result = upkeep.check(
        plan_for(spec), pin=pin or bool(accept), strict=strict, recheck=recheck, accept=_accepting(accept)
    )
    return Outcome(result, lambda: terminal.check(result), 1 if result["problems"] else 0)


def _accepting(accepted: list[str] | None) -> Callable[[dict[str, Any]], bool]:
    """The evidence that --accept names or, without that flag, the evidence that the person at the terminal takes."""
    from harness.goldens import terminal
    from harness.planning.spec import names

    if accepted:
        return lambda offer: bool({"all", offer["id"]} & {*accepted, *names(accepted)})
    return terminal.evidence if sys.stdin.isatty() else lambda _: False


@command(app, *SET, "id", *JUDGE)
def places(
    spec: RunSpec,
    run: Annotated[str, argument("A scored run.", "RUN")],
    accept: Annotated[list[str] | None, option("Take this golden's new place without being asked, or `all`.")] = None,
) -> Outcome:
    """Add the passages in which a run found an answer, where it missed the golden's own quotation."""
    from harness.goldens import terminal, upkeep

    result = upkeep.other_places(plan_for(spec), run, _accepting(accept))
    return Outcome(result, lambda: terminal.places(result, run))


@command(app, *SET, "suite", "split", "tag", "id", "limit", "failed", name="list")
def list_goldens(spec: RunSpec) -> Outcome:
    """List the goldens."""
    from harness.goldens import terminal, upkeep

    selected = upkeep.chosen(plan_for(spec))
    return Outcome([golden.to_json() for golden in selected], lambda: terminal.listing(selected))


@command(app, *SET, "suite", "catalog", *JUDGE)
def add(
    spec: RunSpec,
    text: Annotated[str | None, argument("The question or message.", "QUESTION")] = None,
    question: Annotated[str | None, option("The same, as a flag.")] = None,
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
    from harness.goldens import composing, upkeep
    from harness.planning.engine import working
    from harness.planning.spec import names

    fields = given(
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
    with working(plan := plan_for(spec)) as context:
        saved = upkeep.add(plan, fields, context)
    return said(saved.to_json(), f"Added {saved.id} to the {saved.split} split.", composing.evidence_told(saved))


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
    from harness.goldens import exchange

    result = exchange.import_file(
        plan_for(spec), file, assign_splits=assign_splits, update=update, qrels=qrels, dry_run=dry_run
    )
    told = (
        "Would add {} goldens and update {}; {} are there already."
        if dry_run
        else "Added {} goldens and updated {}; {} were there already."
    )
    return said(
        result, result.pop("read_as"), told.format(*(len(result[name]) for name in ("added", "updated", "present")))
    )


@command(app, *SET, "suite", "split", "tag", "id")
def export(
    spec: RunSpec,
    file: Annotated[Path, argument("Its ending gives the format; a folder has none.", "FILE")],
    kind: Annotated[str | None, option("json, jsonl, csv, xlsx, parquet, hf, ragas or deepeval.", "--format")] = None,
) -> Outcome:
    """Write the goldens for a spreadsheet, RAGAS, DeepEval or Hugging Face."""
    from harness.goldens import exchange

    count = exchange.export_file(plan_for(spec), file, kind)
    return said({"file": str(file), "goldens": count}, f"Wrote {count} goldens to {file}.")


@command(app, *SET)
def diff(
    spec: RunSpec,
    revision: Annotated[str, argument("A git revision; HEAD by default.", "[REVISION]")] = "HEAD",
    markdown: Annotated[Path | None, option("Write it here too, for a pull request.")] = None,
) -> Outcome:
    """Show the goldens that were added, removed and changed, and mark the expectations that were weakened."""
    from harness.goldens import diff_report
    from harness.goldens.diff import against
    from harness.storage import files

    result = against(revision, plan_for(spec).goldens_path)
    if markdown:
        files.write_text(markdown, diff_report.as_markdown(result))
    return Outcome(result, lambda: diff_report.in_terminal(result))


@command(app, *SET)
def release(spec: RunSpec, reason: Annotated[str, option("What this version is for.")]) -> Outcome:
    """Record the golden set as a new version in its log."""
    from harness.goldens import release as releasing

    plan = plan_for(spec)
    version = releasing.release(plan.workspace, plan.goldens_path, reason)
    if version is None:
        return said({"version": None}, "Nothing has changed since the last release.")
    counts = ", ".join(f"{len(version[change])} {change}" for change in ("added", "changed", "removed"))
    return said(version, f"Released version {version['version']} ({version['hash']}): {counts}.")


@command(app, *SET, "suite")
def oracle(
    spec: RunSpec, file: Annotated[Path, argument("One input as JSON, or a golden with `data`.", "FILE")]
) -> Outcome:
    """Show what a structured suite's oracle says of one input."""
    from harness.goldens import terminal, upkeep

    result = upkeep.oracle_result(plan_for(spec), file)
    return Outcome(result, lambda: terminal.oracle(result))
