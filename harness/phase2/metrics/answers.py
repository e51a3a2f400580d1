"""The judged metrics about the response."""

from harness.phase2.judges.base import Finding
from harness.phase2.metrics import formulas
from harness.phase2.metrics.base import NO_CONTEXTS, Subject, metric, quoted
from harness.phase2.silence import silence
from harness.records import Claim, Score


def tally(claims: list[Claim], holds: str, lacks: str) -> str:
    wanting = [claim.text for claim in claims if not claim.supported]
    counted = f"{len(claims) - len(wanting)} of {len(claims)} {holds}."
    return f"{counted} {lacks}: {quoted(wanting, 2)}" if wanting else counted


def _supported(finding: Finding) -> Score:
    if not finding.claims:
        return Score.not_applicable("The response makes no claims.")
    value = formulas.share([claim.supported for claim in finding.claims])
    reason = tally(finding.claims, "claims supported", "Unsupported")
    aside = f" Not taken for a claim: {quoted(finding.set_aside, 2)}" if finding.set_aside else ""
    return Score.of(value, reason + aside, claims=finding.claims)


@metric("rag", formula=_supported)
def faithfulness(subject: Subject) -> Score | None:
    if subject.case.retrieved_contexts is None:
        return NO_CONTEXTS
    return Score.not_applicable(silence(subject.case)) if subject.declined else None


@metric("rag", formula=lambda _: Score.error("The judge gave no value."))
def answer_relevancy(subject: Subject) -> Score | None:
    return Score.of(0, silence(subject.case)) if subject.declined else None


def _against_reference(subject: Subject) -> Score | None:
    if not subject.case.references:
        return Score.not_applicable("The golden has no reference.")
    return Score.of(0, silence(subject.case)) if subject.declined else None


def _correct(finding: Finding) -> Score:
    if finding.similarity is None or not finding.reference_claims:
        return Score.error("The judge found no claims in the reference.")
    own, stated = ([claim.supported for claim in claims] for claims in (finding.claims, finding.reference_claims))
    f1 = formulas.claim_f1(own, stated)
    return Score.of(
        formulas.correctness(own, stated, finding.similarity),
        f"Claim F1 {f1:.2f}, similarity {finding.similarity:.2f}.",
        claims=finding.claims,
        reference_claims=finding.reference_claims,
        details={"f1": f1, "similarity": finding.similarity},
    )


@metric("rag", formula=_correct)
def answer_correctness(subject: Subject) -> Score | None:
    return _against_reference(subject)


def reference_share(finding: Finding, holds: str) -> Score:
    claims = finding.reference_claims
    if not claims:
        return Score.error("The judge found no claims in the reference.")
    value = formulas.share([claim.supported for claim in claims])
    return Score.of(value, tally(claims, f"of the reference's claims {holds}", "Missing"), claims=claims)


@metric("rag", formula=lambda finding: reference_share(finding, "stated"))
def answer_completeness(subject: Subject) -> Score | None:
    return _against_reference(subject)
