"""A drafted golden, and the judge's checks of it before it reaches the queue."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.goldens.pin import find_evidence, support
from harness.records import Golden, TestCase
from harness.review.drafting.sections import Section, Sections
from harness.runtime.context import Context
from harness.scoring.scorer import Scorer

# Why a draft is dropped, as the command says it.
REASONS = {
    "unusable": "for which the writer found no good question",
    "unsupported": "whose passages the judge is not sure bear out the answer",
    "one_passage": "that one of their two passages answers alone",
    "answered": "that the catalog may answer after all",
    "duplicate": "that are asked already",
    "errors": "whose call failed",
}
_READ_FOR_AN_ANSWER = 4  # sections


@dataclass
class Draft:
    kind: str
    sources: list[Section]
    golden: Golden | None = None
    dropped: str | None = None


def _open(drafts: Sequence[Draft], *, expect: str) -> list[tuple[Draft, Golden]]:
    return [(one, one.golden) for one in drafts if one.golden and not one.dropped and one.golden.expect == expect]


def pin(drafts: Sequence[Draft], context: Context) -> None:
    """Gives each draft the evidence in its sections, or drops it."""
    answerable = _open(drafts, expect="answer")
    within = {golden.id: [section.entry for section in draft.sources] for draft, golden in answerable}
    pins = find_evidence(list({golden.id: golden for _, golden in answerable}.values()), context, within)
    for draft, golden in answerable:
        if golden.id in pins.sure:
            draft.golden = Golden.model_validate(golden.to_json() | pins.sure[golden.id])
        else:
            draft.dropped = "unsupported"


def need_both_passages(drafts: Sequence[Draft], context: Context) -> None:
    paired = [(draft, golden) for draft, golden in _open(drafts, expect="answer") if len(draft.sources) > 1]
    trials = [(golden, golden.reference or "", one.entry.content) for draft, golden in paired for one in draft.sources]
    alone = iter(support(trials, context))
    for draft, _ in paired:
        if max(next(alone), next(alone)):
            draft.dropped = "one_passage"


def need_no_answer(drafts: Sequence[Draft], sections: Sections, context: Context) -> None:
    unanswerable = _open(drafts, expect="abstain")
    cases = []
    for _, golden in unanswerable:
        nearest = [section.entry.content for section in sections.likeliest(golden.user_input, _READ_FOR_AN_ANSWER)]
        cases.append(
            TestCase(id=golden.id, suite=golden.suite, user_input=golden.user_input, retrieved_contexts=nearest)
        )
    for (draft, _), finding in zip(unanswerable, Scorer(context).relevance(cases), strict=True):
        if any(finding.useful) or finding.error or finding.unreadable:
            draft.dropped = "answered"
