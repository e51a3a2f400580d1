"""Whether a response's citations point at contexts that support what they stand by."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Ask, Cited, Finding
from harness.metrics.base import Metric, quoted
from harness.records import Score, TestCase
from harness.text.cited import Pointer, pointers


def _citations(case: TestCase) -> list[list[Pointer]]:
    contexts = case.retrieved_contexts or ()
    return pointers(case.response or "", case.retrieved_context_ids or (), len(contexts), contexts)


def _pairs(citations: list[list[Pointer]]) -> tuple[tuple[int, int, int], ...]:
    return tuple(
        dict.fromkeys(
            (*item.statement, item.context) for options in citations for item in options if item.context is not None
        )
    )


class _OfCitations(Metric):
    needs = ("response", "retrieved_contexts")

    def asks(self, case: TestCase) -> list[Ask]:
        return [Cited(case.response or "", tuple(case.retrieved_contexts or ()), _pairs(_citations(case)))]

    def judged(self, case: TestCase, found: Finding) -> list[tuple[Pointer, bool]]:
        """Each citation, and whether it is right."""
        citations = _citations(case)
        right = {pair for pair, supports in zip(_pairs(citations), found.useful, strict=True) if supports}
        return [
            (options[0], any((*item.statement, item.context) in right for item in options)) for options in citations
        ]


@dataclass(frozen=True)
class CitationPrecision(_OfCitations):
    """The citations that point at a context which supports their sentence, among all citations."""

    about = "The share of citations that support their sentence."
    order = 9

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        if not (judged := self.judged(case, findings[0])):
            # Claims with no citation have not been shown to cite rightly, and must not raise a run's mean.
            return (Score.not_checked if findings[0].claims else Score.silent)("The response cites nothing.")
        response, wrong = case.response or "", [item for item, right in judged if not right]
        faults = [
            f"{item.label} points at nothing"
            if item.context is None
            else f"{item.label} does not support {quoted([response[slice(*item.statement)]])}"
            for item in wrong
        ]
        reason = " ".join(
            [
                f"{len(judged) - len(wrong)} of {len(judged)} citations are right.",
                *(f"Source {fault}." for fault in faults[:2]),
            ]
        )
        # Counted from the end, where a reasoning model's thoughts don't shift them.
        places = [[len(response) - item.start, response[item.start : item.end]] for item in wrong]
        return Score.of(1 - len(wrong) / len(judged), reason, details={"wrong_citations": places})


@dataclass(frozen=True)
class CitationRecall(_OfCitations):
    """The claims that a context which they cite supports, among all claims."""

    about = "The share of claims that cite a source which supports them."
    order = 10

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        if not (claims := findings[0].claims):
            return Score.silent("The response makes no claims.")
        backed = [item.statement for item, right in self.judged(case, findings[0]) if right]
        response = case.response or ""
        bare = [
            claim.text
            for claim in claims
            if not any(response[start:end] in (claim.span or "") for start, end in backed)
        ]
        reason = f"{len(claims) - len(bare)} of {len(claims)} claims cite a context that supports them."
        return Score.of(1 - len(bare) / len(claims), f"{reason} Without one: {quoted(bare, 2)}" if bare else reason)
