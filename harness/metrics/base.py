"""What a metric is."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal, Self

from harness.config import Suite
from harness.judges.base import Ask, Finding
from harness.judges.local.probabilities import at_least
from harness.records import Claim, Golden, Score, TestCase, Traits

Need = Literal["response", "reference", "retrieved_contexts"]
# What a failure shows: claims without support, things left out, or evidence that retrieval missed.
Shows = Literal["invention", "omission", "phrases", "ranking", "coverage", "declining", "tools"]
_ACCEPTED = "accepted_as_a_whole"


class Metric:
    """Subclass it as a dataclass, whose fields are its parameters, and override any attribute below.

    `asks` says what it needs from the judge, and `score` gets a finding for each. With "reference" among its `needs`,
    both are called once for each acceptable answer, as `case.reference`, and the best score counts.
    """

    name: str = ""  # by default the class's, in snake case
    about: str = ""  # a plain sentence, which reports show beside it
    threshold: float | None = None  # with one, it decides cases
    higher_is_better: bool = True
    needs: tuple[Need, ...] = ("response",)
    if_declined: Literal["skip", "zero", "score"] = "skip"
    for_unanswerable: bool = False  # whether it applies to a golden that expects no answer
    reads_golden_evidence: ClassVar[bool] = False  # then an edit to the evidence changes what its score means
    about_retrieval: bool = False  # then it is scored even where answering failed
    reads_all_evidence: bool = False  # then its contexts include tools' results, and what earlier turns showed
    needs_chat: bool = False  # then a run with no chat judge stops before it starts
    shows: Shows | None = None
    default_for: ClassVar[tuple[str, ...]] = ()  # kinds of suite
    order: int = 100  # its place in tables; a metric of this package must have a lower one to be built in
    headline: int | None = None  # its place among the few metrics that a short table has room for

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()

    def asks(self, case: TestCase) -> Sequence[Ask]:
        return ()

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Any:
        """A Score; or a bool or a number from 0 to 1, alone or with a reason; or None to leave it unchecked."""
        raise NotImplementedError

    def outlives_decline(self, findings: Sequence[Finding]) -> bool:
        """Whether a response that declines still says enough to be scored."""
        return False

    def is_stated_by(self, golden: Golden) -> bool:
        """Whether a golden asks for this metric by having its fields."""
        return False

    def parts(self, golden: Golden) -> "list[Metric]":
        """Further metrics that come with it for this golden, each with a row of its own."""
        return []

    def in_suite(self, suite: Suite) -> Self:
        """Gives this metric with the parameters that it takes from a suite."""
        return self

    def threshold_for(self, golden: Golden, suite: Suite) -> float | None:
        return suite.thresholds.get(self.name, self.threshold)

    def passes(self, score: Score, threshold: float, *, chosen: bool) -> bool:
        """`chosen` says that the threshold is the user's, and not the default."""
        if is_decided_as_a_whole(score, chosen=chosen):
            return bool(score.details[_ACCEPTED])
        margin = (score.value or 0) - threshold
        return (margin if self.higher_is_better else -margin) >= -1e-9

    def p_pass(self, score: Score, findings: Sequence[Finding], threshold: float) -> float | None:
        """The probability that a person would pass it, where the findings tell."""
        return None

    @property
    def is_judged(self) -> bool:
        return type(self).asks is not Metric.asks

    @property
    def is_check(self) -> bool:
        """Whether its failure is the cause `failed_check`, since it says nothing of where the pipeline went wrong."""
        return self.shows is None and not self.default_for

    @property
    def traits(self) -> Traits:
        silent = self.if_declined == "skip" and "response" in self.needs
        return Traits(
            threshold=self.threshold,
            higher_is_better=self.higher_is_better,
            silent_if_declined=silent,
            about=self.about,
        )


def quoted(texts: Iterable[str], limit: int = 3) -> str:
    listed = [text if len(text) <= 120 else f"{text[:117]}..." for text in texts]
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(f'"{text}"' for text in listed[:limit]) + more


def share_supported(claims: list[Claim], holds: str, lacks: str, note: str = "") -> Score:
    supported = sum(claim.supported for claim in claims)
    parts = [f"{supported} of {len(claims)} {holds}."]
    for label, verdict in (("Contradicted", "contradicted"), (lacks, "unsupported")):
        if wanting := sorted(
            (claim for claim in claims if claim.verdict == verdict), key=lambda claim: claim.confidence or 0
        ):
            why = f" ({wanting[0].note})" if wanting[0].note else ""
            parts.append(f"{label}: {quoted((claim.text for claim in wanting), 2)}{why}")
    return Score.of(supported / len(claims), " ".join(parts) + note, claims=claims)


def with_verdict_on_whole(score: Score, finding: Finding) -> Score:
    """Adds the judge's verdict on the whole text, and says so where the single claims would suggest another."""
    if finding.accepted is None or score.value is None:
        return score
    reason = score.reason
    if finding.accepted and score.value < 1:
        reason += " On all the evidence, the judge accepts the answer."
    elif not finding.accepted and score.value == 1:
        weakest = min(score.claims, key=lambda claim: claim.confidence or 0)
        reason += f" Taken together they are in doubt, most of all {quoted([weakest.text])}"
    return score.model_copy(update={"reason": reason, "details": score.details | {_ACCEPTED: finding.accepted}})


def is_decided_as_a_whole(score: Score, *, chosen: bool) -> bool:
    return not chosen and _ACCEPTED in score.details


def is_contradicted(score: Score) -> bool:
    return any(claim.verdict == "contradicted" for claim in score.claims)


def p_share(score: Score, threshold: float) -> float | None:
    """The probability that enough of the claims hold."""
    confidences = [claim.confidence for claim in score.claims if claim.confidence is not None]
    return at_least(confidences, threshold) if confidences and len(confidences) == len(score.claims) else None


def share_of_reference(finding: Finding, holds: str) -> Score:
    if not finding.claims:
        return Score.error("The judge found no claims in the reference.")
    return share_supported(finding.claims, f"of the reference's claims {holds}", "Missing")


def has_contexts(case: TestCase) -> bool:
    return any(text.strip() for text in case.retrieved_contexts or ())
