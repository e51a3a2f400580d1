"""The review queue in the terminal."""

from collections.abc import Sequence
from itertools import groupby

from harness.records import Fields
from harness.report.console import heading, say, table
from harness.report.figures import counted, shorten
from harness.review.drafting.drafts import REASONS


def candidates(queued: Sequence[Fields]) -> None:
    for topic, group in groupby(queued, lambda candidate: candidate.get("topic")):
        if any(candidate.get("topic") for candidate in queued):
            heading(f"Topic: {topic}" if topic else "No topic")
        rows = (
            [c["id"], c["count"], shorten(c["user_input"], 60), shorten(c.get("why_bad") or c.get("source", ""), 45)]
            for c in group
        )
        table(["id", ">count", "question", "why"], rows)
    say(f"{len(queued)} candidates", "dim")


def mined(result: Fields) -> None:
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


def drafted(result: Fields) -> None:
    kinds = ", ".join(f"{count} {kind}" for kind, count in result["kinds"].items())
    say(f"Drafted {result['drafted']}, and queued {result['added']} as model-written{f': {kinds}' if kinds else ''}.")
    for reason, words in REASONS.items():
        if result[reason]:
            say(f"Dropped {result[reason]} {words}.")
    if result["added"]:
        say("Review them with: harness goldens review")


def varied(result: Fields) -> None:
    added = result["added"]
    say(f"Queued {counted(sum(added.values()), 'variant')}: {', '.join(f'{n} {kind}' for kind, n in added.items())}.")
    left_out = {
        "present": "were made before",
        "unsuited": "do not suit their goldens: a conversation, no word to misspell, or phrases in one language",
        "errors": "failed in the model's call",
    }
    for name, words in left_out.items():
        if result[name]:
            say(f"{result[name]} more {words}.")
    if any(added.values()):
        say("Review them with `harness goldens review`. There, --accept ID --also topic takes all of one kind.")
