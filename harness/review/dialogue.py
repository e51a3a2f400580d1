"""Asks a person about each candidate. Each answer is saved at once, so quitting loses nothing."""

from contextlib import suppress

from harness.errors import Conflict, HarnessError
from harness.goldens.composing import evidence_told
from harness.planning.values import value_of
from harness.records import Candidate, Golden, Json
from harness.records.conversations import spoken, transcript
from harness.records.exchange import read_call, read_calls
from harness.report import scorecard
from harness.report.console import choose, heading, say
from harness.report.figures import shorten
from harness.review.candidates import calls_made, excerpt
from harness.review.service import PASSES_ANYWAY, Review


def review_queue(queue: Review, added_by: str | None) -> dict[str, list[str]]:
    done: dict[str, list[str]] = {"accepted": [], "rejected": []}
    candidates = queue.candidates()
    with suppress(EOFError):
        for number, candidate in enumerate(candidates, 1):
            queue.end_decision()
            if candidate.id in done["accepted"]:
                continue
            say(
                f"\n── Candidate {number} of {len(candidates)}: {candidate.id}, seen {candidate.count} time(s) ──",
                "bold cyan",
            )
            passages = _present(candidate, queue)
            while (choice := choose(["accept", "decline is right", "reject", "skip", "quit"])) in (
                "accept",
                "decline is right",
            ):
                answers = _expectations(candidate, passages, queue) if choice == "accept" else {"expect": "abstain"}
                if saved := _accept(candidate, answers | ({"added_by": added_by} if added_by else {}), queue):
                    done["accepted"].append(candidate.id)
                    _accept_other_wordings(candidate, saved, queue, done["accepted"])
                    break
            if choice == "quit":
                break
            if choice == "reject":
                try:
                    queue.reject(candidate)
                    done["rejected"].append(candidate.id)
                except Conflict as error:
                    say(str(error), "red")
    return done


def _present(candidate: Candidate, queue: Review) -> list[str]:
    """Shows a candidate, and gives the ids of the passages that it listed."""
    shown = {"Topic": "topic", "Question": "user_input", "Data": "data", "The bad answer": "response",
             "The complaint": "why_bad", "Proposed reference": "reference", "Proposed behaviour": "expect",
             "Proposed evidence": "reference_contexts", "Source": "source"}  # fmt: skip
    scorecard.section("Earlier turns", transcript(spoken(candidate.get("history"))))
    for title, name in shown.items():
        scorecard.section(title, candidate.get(name))
    scorecard.section("Its tool calls", "\n".join(map(str, read_calls(candidate.get("tool_calls")) or ())))
    if (entries := queue.passages(candidate)) is None:
        return []
    heading("The likeliest catalog passages" if entries else "The catalog has no passage with these words.")
    for number, entry in enumerate(entries, 1):
        say(f"{number}. {entry.id}", "cyan")
        say(f"   {shorten(excerpt(entry, candidate.user_input), 500)}")
    return [entry.id for entry in entries]


def _expectations(candidate: Candidate, passages: list[str], queue: Review) -> Json:
    suite = queue.suite_of(candidate)
    if suite.structure or candidate.expect != "answer" or candidate.get("variant_of"):
        return {}
    asked = (
        f"The right label ({', '.join(suite.labels)})" if suite.labels else "The right answer, one fact to a sentence"
    )
    typed = input(f"{asked}{', or Enter for the proposed one' if candidate.reference else ''}: ").strip()
    answers: Json = {"reference": typed} if typed else {}
    if expected := _expected_calls(candidate):
        answers["expected_tools"] = expected
    if passages and (typed or candidate.reference):
        parts = [
            part.strip()
            for part in input("The evidence: passage numbers or entry ids, or Enter to leave it: ").split(",")
        ]
        picked = [name for part in parts for name in ([part] if queue.has_entry(candidate, part) else part.split())]
        by_number = {str(number): name for number, name in enumerate(passages, 1)}
        answers |= {"reference_context_ids": [by_number.get(name, name) for name in picked]} if picked else {}
    return answers


def _expected_calls(candidate: Candidate) -> list[Json]:
    """Asks of each call that was made whether it is right, and takes corrected arguments for it."""
    expected = []
    for call in calls_made(candidate):
        say(f"\nExpect {read_call(call)}?")
        choice = choose(["yes", "no", "change its arguments"])
        while choice.startswith("change"):
            if isinstance(changes := value_of(input("The right ones, as {name: value}: ")), dict):
                call["arguments"] |= changes
                break
        if choice != "no":
            expected.append(call)
    return expected


def _accept(candidate: Candidate, answers: Json, queue: Review) -> Golden | None:
    try:
        golden, bad_answer_passes = queue.draft(candidate, answers)
        if bad_answer_passes:
            say(f"Warning: {PASSES_ANYWAY} Keep it all the same?", "yellow")
            if choose(["yes", "no"]) == "no":
                return None
        saved = queue.accept(candidate, golden)
    except HarnessError as error:
        say(str(error), "red")
        return None
    say(f"Added {saved.id} to the {saved.split} split. {evidence_told(saved)}".strip(), "green")
    return saved


def _accept_other_wordings(candidate: Candidate, golden: Golden, queue: Review, accepted: list[str]) -> None:
    for other in queue.other_wordings(candidate):
        say(f"\nIs that also the answer to: {other.user_input}")
        if choose(["yes", "no"]) == "yes":
            try:
                queue.accept(other, queue.draft_alike(other, golden))
                accepted.append(other.id)
            except HarnessError as error:
                say(str(error), "red")
