"""The golden set and its queue in the terminal."""

import json
import shlex
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from harness.formats.turns import by_turn
from harness.records import Golden, Json
from harness.report.console import coloured, heading, say, table
from harness.report.figures import counted, shorten


def check(result: Json) -> None:
    for name, suite in result["coverage"].items():
        heading(f"{name}: {suite['goldens']} goldens")
        for kind in ("splits", "labels", "tags"):
            if suite.get(kind):
                say(f"  {kind}: " + shorten(", ".join(f"{key} {count}" for key, count in suite[kind].items()), 400))
        for kind, label in (("untested_entries", "entries"), ("untested_rules", "rules")):
            if kind in suite:
                say(
                    f"  {label} that no golden tests ({len(suite[kind])}): "
                    f"{shorten(', '.join(suite[kind]) or 'none', 400)}"
                )
        if suite.get("without_evidence"):
            say(
                f"  {suite['without_evidence']} goldens name no evidence, so they cannot tell when the "
                "catalog changes. --pin records it where the catalog has it."
            )
    if result["pins"]:
        heading(f"Pinned the evidence of {len(result['pins'])} goldens")
        table(
            ["id", "question", "entry", "quotation"],
            (
                [
                    pin["id"],
                    shorten(pin["user_input"], 70),
                    ", ".join(pin["reference_context_ids"]),
                    shorten(" … ".join(pin["reference_contexts"]), 300),
                ]
                for pin in result["pins"]
            ),
        )
    if result["doubtful"]:
        heading(f"Left {len(result['doubtful'])} doubtful for you to review")
        for pin in result["doubtful"]:
            offer(pin)
        say(f"\nTake one with: harness goldens check --accept {shlex.quote(result['doubtful'][0]['id'])}")
    problems = result["problems"]
    say(
        f"\n{len(problems) or 'No'} problem{'' if len(problems) == 1 else 's'} in {result['goldens']} goldens.",
        "bold red" if problems else "bold green",
    )
    for problem in problems:
        say(f"{problem['id']}  {shorten(problem['user_input'] or '', 90)}", "bold")
        say(f"  {problem['kind']}: {problem['message']}")


def offer(evidence: Json) -> None:
    """Passages that could be a golden's evidence, in full."""
    say(f"\n{evidence['id']}: {evidence['user_input']}", "bold")
    if evidence.get("reference"):
        say(f"  Reference: {evidence['reference']}")
    for quote in evidence.get("reference_contexts", ()):
        say(f"  In {', '.join(evidence['reference_context_ids'])}: {quote}")
    for known, others in evidence.get("other_places", {}).items():
        say(f"  In place of: {known}", "dim")
        say(f"  Also counts: {' … '.join(others)}")


def places(result: Json, run: str) -> None:
    waiting = [item for item in result["offered"] if item["id"] not in result["accepted"]]
    for item in waiting:
        offer(item)
    if not result["offered"]:
        say("Wherever this run missed a quotation, the judge does not find the answer in its contexts either.")
    if waiting:
        say(f"\nTake these with: harness goldens places {shlex.quote(run)} --accept all")
    if result["accepted"]:
        say(f"Added another place to {', '.join(result['accepted'])}. Runs from now on count it.")


def listing(goldens: Sequence[Golden]) -> None:
    def expected(golden: Golden) -> Any:
        if (count := len(by_turn([golden]))) > 1:
            return f"{count} turns"
        phrases = ", ".join(golden.expected_facts + golden.must_include)
        return (
            golden.expect
            if golden.expect != "answer"
            else golden.reference or phrases or (json.dumps(golden.expected) if golden.expected else "")
        )

    table(
        ["id", "suite", "split", "question", "expected"],
        ([g.id, g.suite or "", g.split, shorten(g.user_input, 55), shorten(expected(g), 42)] for g in goldens),
    )
    say(f"{len(goldens)} goldens", "dim")


def candidates(queued: Sequence[Json]) -> None:
    for topic, group in groupby(queued, lambda candidate: candidate.get("topic")):
        if any(candidate.get("topic") for candidate in queued):
            heading(f"Topic: {topic}" if topic else "No topic")
        rows = (
            [c["id"], c["count"], shorten(c["user_input"], 60), shorten(c.get("why_bad") or c.get("source", ""), 45)]
            for c in group
        )
        table(["id", ">count", "question", "why"], rows)
    say(f"{len(queued)} candidates", "dim")


def mined(result: Json) -> None:
    traces, added = counted(result["traces"], "trace"), counted(result["added"], "new candidate")
    say(f"Read {traces} and picked {result['picked']}: {added}, and {result['merged']} merged into others.")
    reasons = {"seen_before": "mined before", "already_golden": "already a golden", "rejected": "rejected before"}
    if skipped := [f"{result[name]} {label}" for name, label in reasons.items() if result[name]]:
        say(f"Skipped {', '.join(skipped)}.")
    if result["goldens_hit"]:
        say(f"These goldens came up in production: {shorten(', '.join(result['goldens_hit']), 400)}")
    if result["traces"] and not result["picked"]:
        say(
            "None has negative feedback or an error. See --feedback-key, --feedback-threshold, --map, "
            "--unfaithful, --irrelevant and --all."
        )
    if (unclear := result["unclear_feedback"])["count"]:
        example = shorten(unclear["example"], 80)
        say(f"Left out {unclear['count']} whose feedback is not clearly good or bad ({example}). See --all.", "yellow")
    if result["unreadable"]:
        say(
            f"{result['unreadable']} records were unreadable:\n  " + "\n  ".join(result["unreadable_records"]), "yellow"
        )
    if result["waiting"]:
        say(f"review.jsonl now has {counted(result['waiting'], 'candidate')}. Run: harness goldens review")


def oracle(result: Json) -> None:
    def cell(value: Any) -> Any:
        return coloured("pass" if value else "fail") if isinstance(value, bool) else value

    for name, value in result.items():
        if value and isinstance(value, list) and all(isinstance(item, dict) for item in value):
            table(list(value[0]), ([cell(item.get(key, "")) for key in value[0]] for item in value))
        elif isinstance(value, dict):
            table([name, ""], ([key, cell(item)] for key, item in value.items()))
        else:
            say(f"{name}: {json.dumps(value, default=str)}", "bold")
