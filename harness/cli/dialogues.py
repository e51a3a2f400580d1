"""The flows that ask a person. Each answer is saved at once, so quitting loses nothing."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.api.labels import Labels
from harness.errors import HarnessError
from harness.goldens import queue, review
from harness.phase1.resources import Resources
from harness.records import Json
from harness.report import scorecard
from harness.report.console import heading, say
from harness.report.figures import shorten

PASSES_ANYWAY = "The bad answer would pass this golden, so it would not catch that failure again."
_PASSAGES = 5


def _choose(options: Sequence[str]) -> str:
    """One of the options, by its first letter or in full."""
    question = "  ".join(f"[{name[0]}]{name[1:]}" for name in options)
    while True:
        typed = input(f"\n{question} > ").strip().lower()
        if chosen := next((name for name in options if typed and name.startswith(typed)), None):
            return chosen


def label(labels: Labels, size: int) -> None:
    sample = labels.sample(size)
    with suppress(EOFError):
        for number, case in enumerate(sample, 1):
            if labels.has(case):
                continue
            say(f"\n── Case {number} of {len(sample)}: {case.id} ──", "bold cyan")
            scorecard.exchange(case)
            choice = _choose(["pass", "fail", "skip", "quit"])
            if choice == "quit":
                return
            if choice != "skip":
                labels.record([(case, choice == "pass")])


def review_queue(path: Path, resources: Resources, added_by: str | None) -> dict[str, list[str]]:
    done: dict[str, list[str]] = {"accepted": [], "rejected": []}
    candidates = queue.Queue(resources.workspace).candidates
    with suppress(EOFError):
        for number, candidate in enumerate(candidates, 1):
            say(
                (
                    f"\n── Candidate {number} of {len(candidates)}: {candidate['id']}, "
                    f"seen {candidate['count']} time(s) ──"
                ),
                "bold cyan",
            )
            passages = _present(candidate, resources)
            while (choice := _choose(["accept", "decline is right", "reject", "skip", "quit"])) not in (
                "reject",
                "skip",
                "quit",
            ):
                answers = {"expect": "abstain"} if choice != "accept" else _expectations(candidate, passages, resources)
                if _accept(candidate, answers | ({"added_by": added_by} if added_by else {}), path, resources):
                    done["accepted"].append(candidate["id"])
                    break
            if choice == "quit":
                break
            if choice == "reject":
                review.reject(candidate["id"], resources)
                done["rejected"].append(candidate["id"])
    return done


def _present(candidate: Json, resources: Resources) -> list[str]:
    """Shows a candidate, and gives the ids of the passages that it listed."""
    shown = {"Question": "user_input", "Data": "data", "The bad answer": "response", "The complaint": "why_bad",
             "Proposed reference": "reference", "Proposed behaviour": "expect", "Source": "source"}  # fmt: skip
    for title, name in shown.items():
        scorecard.section(title, candidate.get(name))
    suite = resources.config.suite(candidate.get("suite") or resources.config.first_suite)
    if suite.kind != "rag" or not suite.catalog:
        return []
    entries = resources.catalog(suite).likeliest(
        f"{candidate['user_input']} {candidate.get('reference', '')}", _PASSAGES
    )
    heading("The likeliest catalog passages" if entries else "The catalog has no passage with these words.")
    for number, entry in enumerate(entries, 1):
        say(f"{number}. {entry.id}", "cyan")
        say(f"   {shorten(review.excerpt(entry, candidate['user_input']), 500)}")
    return [entry.id for entry in entries]


def _expectations(candidate: Json, passages: list[str], resources: Resources) -> Json:
    suite = resources.config.suite(candidate.get("suite") or resources.config.first_suite)
    if suite.structure or candidate.get("expect", "answer") != "answer":
        return {}
    asked = (
        f"The right label ({', '.join(suite.labels)})" if suite.labels else "The right answer, one fact to a sentence"
    )
    typed = input(f"{asked}{', or Enter for the proposed one' if candidate.get('reference') else ''}: ").strip()
    answers: Json = {"reference": typed} if typed else {}
    if passages and (typed or candidate.get("reference")):
        line = input("The evidence: passage numbers or entry ids, or Enter to leave it: ")
        parts, entries = [part.strip() for part in line.split(",")], resources.catalog(suite).by_id
        picked = [name for part in parts for name in ([part] if part in entries else part.split())]
        by_number = {str(number): name for number, name in enumerate(passages, 1)}
        answers |= {"reference_context_ids": [by_number.get(name, name) for name in picked]} if picked else {}
    return answers


def _accept(candidate: Json, answers: Json, path: Path, resources: Resources) -> bool:
    try:
        golden = review.from_candidate(candidate, answers, resources)
        if review.bad_answer_passes(candidate, golden, resources):
            say(f"Warning: {PASSES_ANYWAY} Keep it all the same?", "yellow")
            if _choose(["yes", "no"]) == "no":
                return False
        saved = review.accept(candidate["id"], golden, path, resources)
    except HarnessError as error:
        say(str(error), "red")
        return False
    say(f"Added {saved.id} to the {saved.split} split.", "green")
    return True
