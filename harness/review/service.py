"""The review queue, for any front end: filling it, and turning its candidates into goldens."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.config import Suite
from harness.errors import HarnessError
from harness.formats.catalogs.catalog import Entry
from harness.formats.traces import TraceOptions
from harness.goldens import upkeep
from harness.goldens.store import read_if_present
from harness.planning.plan import Plan
from harness.records import EVIDENCE_FIELDS, EXPECTATION_FIELDS, TOOL_FIELDS, Candidate, Golden, Json
from harness.records.conversations import spoken
from harness.records.reports import MinedTraces
from harness.retrieval.follow_ups import blended
from harness.retrieval.library import catalog_of, has_catalog
from harness.review import candidates, mine
from harness.review.decisions import Decisions, Outcome
from harness.review.drafting import generate, vary
from harness.review.queue import Queue, version_of
from harness.runtime.context import Context

PASSES_ANYWAY = "The bad answer would pass this golden, so it would not catch that failure again."
_PASSAGES = 5
_SHARED_BY_WORDINGS = (*EXPECTATION_FIELDS, *EVIDENCE_FIELDS, *TOOL_FIELDS, "added_by")


class Review:
    """Each call reads the queue afresh and saves at once, so several people can work on it."""

    def __init__(self, plan: Plan, context: Context) -> None:
        self.plan = plan
        self.context = context
        self._outcomes: list[Outcome] = []

    def candidates(self) -> list[Candidate]:
        goldens = read_if_present(self.plan.goldens_path)
        return Queue(self.plan.workspace).undecided(goldens, self.plan.config.first_suite)

    def get(self, name: str, version: str | None = None) -> Candidate:
        return Queue(self.plan.workspace).get(name, version)

    def suite_of(self, candidate: Candidate) -> Suite:
        return self.plan.config.suite(candidate.suite or self.plan.config.first_suite)

    def passages(self, candidate: Candidate, words: str = "") -> list[Entry] | None:
        """The catalog's likeliest entries for a candidate, or for some words. None if it can have no evidence."""
        suite = self.suite_of(candidate)
        if suite.kind != "rag" or candidate.get("variant_of") or not has_catalog(suite, self.context):
            return None
        asked = blended(candidate.user_input, spoken(candidate.get("history"))).whole
        return catalog_of(suite, self.context).likeliest(words or f"{asked} {candidate.reference or ''}", _PASSAGES)

    def has_entry(self, candidate: Candidate, name: str) -> bool:
        return name in catalog_of(self.suite_of(candidate), self.context).by_id

    def draft(self, candidate: Candidate, answers: Json) -> tuple[Golden, bool]:
        """The golden that a reviewer's fields make of a candidate, and whether the bad answer would pass it."""
        golden = candidates.from_candidate(candidate, answers, self.context)
        return golden, candidates.bad_answer_passes(candidate, golden, self.context)

    def accept(self, candidate: Candidate, golden: Golden) -> Golden:
        saved = candidates.accept(candidate.id, golden, self.plan.goldens_path, self.context, version_of(candidate))
        self._outcomes.append((candidate, saved))
        return saved

    @contextmanager
    def deciding(self) -> Iterator[None]:
        """All that is saved in the block is one decision, which the app's Undo takes back. So is a part of it."""
        try:
            yield
        finally:
            self.end_decision()

    def end_decision(self) -> str | None:
        """Gives the key by which what was saved since the last decision can be undone."""
        outcomes, self._outcomes = self._outcomes, []
        return Decisions(self.plan.workspace).add(outcomes) if outcomes else None

    def other_wordings(self, candidate: Candidate) -> list[Candidate]:
        """The other candidates of its topic."""
        return [
            other
            for other in self.candidates()
            if candidate.topic
            and (other.topic, other.suite) == (candidate.topic, candidate.suite)
            and other.id != candidate.id
        ]

    def draft_alike(self, other: Candidate, golden: Golden) -> Golden:
        """The golden that another wording makes with the same answer."""
        shared = {name: value for name, value in golden.to_json().items() if name in _SHARED_BY_WORDINGS and value}
        if golden.reference_context_ids:  # which the quotations were found in, for the same answer
            shared |= golden.model_dump(include={"whole_quotes", "other_places"}, exclude_defaults=True)
        return candidates.from_candidate(other, shared, self.context)

    def reject(self, candidate: Candidate) -> None:
        candidates.reject(candidate.id, self.context, version_of(candidate))
        self._outcomes.append((candidate, None))

    def undo(self, candidate: Candidate, accepted: Golden | None) -> None:
        candidates.undo(candidate, accepted, self.plan.goldens_path, self.context)

    def mine(
        self, files: Sequence[Path], options: TraceOptions, *, everything: bool, checks: Sequence[str]
    ) -> MinedTraces:
        known = read_if_present(self.plan.goldens_path)
        result = mine.mine(files, known, self.plan.suite, self.context, options, everything=everything, checks=checks)
        if result["unreadable"] and not result["traces"]:
            raise HarnessError(
                f"None of the {result['unreadable']} records could be read. {result['unreadable_records'][0]}"
            )
        return MinedTraces.model_validate(result)

    def generate(self, count: int) -> Json:
        return generate.generate(read_if_present(self.plan.goldens_path), self.plan.suite, self.context, count)

    def vary(self, kinds: Sequence[str], languages: Sequence[str]) -> Json:
        stored = read_if_present(self.plan.goldens_path)
        return vary.vary(upkeep.chosen(self.plan), stored, kinds or vary.NEED_NO_MODEL, languages, self.context)
