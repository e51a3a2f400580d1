"""The golden set in the terminal."""

import json
import shlex
from collections.abc import Sequence
from typing import Any

from harness.formats.turns import by_turn
from harness.records import Fields, Golden, Json
from harness.report.console import choose, coloured, heading, say, table
from harness.report.figures import shorten


def check(result: Fields) -> None:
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
        if "not_checked" in suite:
            say(f"  {suite['not_checked']}", "yellow")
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
                    "\n".join(_quoted(pin)),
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


def _quoted(pin: Json) -> list[str]:
    places = pin.get("other_places", {})
    return [
        shorten(line, 600)
        for quote in pin["reference_contexts"]
        for line in (quote, *(f"or: {other}" for other in places.get(quote, ())))
    ]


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


def places(result: Fields, run: str) -> None:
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


def oracle(result: Fields) -> None:
    def cell(value: Any) -> Any:
        return coloured("pass" if value else "fail") if isinstance(value, bool) else value

    for name, value in result.items():
        if value and isinstance(value, list) and all(isinstance(item, dict) for item in value):
            table(list(value[0]), ([cell(item.get(key, "")) for key in value[0]] for item in value))
        elif isinstance(value, dict):
            table([name, ""], ([key, cell(item)] for key, item in value.items()))
        else:
            say(f"{name}: {json.dumps(value, default=str)}", "bold")


def evidence(offered: Json) -> bool:
    """Whether the person takes some passages as a golden's evidence."""
    offer(offered)
    try:
        return choose(["yes", "no"]) == "yes"
    except EOFError:
        return False
