"""Why a topic's users are failed. It gathers what a trace does not say, and the finder of causes does the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from statistics import fmean

from harness.judges.base import Finding
from harness.monitoring.samples import Sampled, judge
from harness.retrieval.library import Library
from harness.scoring.outcomes import Outcomes
from harness.scoring.scorer import Scorer

FAILURES_READ = 6
LEAST_CONFIDENCE = 0.6
UNCLEAR = "unclear"
_CHUNKS_TRIED = 2  # for each wording, and as many for all of them together
_ANSWERED, _UNANSWERED = 0.35, 0.25  # mean chances; they were chosen on the documentation of Click
ADVICE = {
    "not_in_catalog": "The documents lack it. Write a page for it.",
    "not_retrieved": "The documents have it, and retrieval misses it. Queue it as goldens, and run `harness sweep`.",
    "no_context": "Nothing relevant was retrieved. Give --catalog to learn whether the documents have it.",
    "invented": "The answers make claims that the contexts don't support. Tighten the prompt, or use a stronger model.",
    "contradicted": "The answers contradict the contexts. Try a stronger model, or fewer contexts.",
    "wrong_abstention": "It declines although the contexts answer the question. Look at the prompt.",
    "error": "The application ends in errors. Read them in the conversations.",
    "complaint": "Users complain of answers that keep to the contexts. See whether the documents are out of date.",
    "failed_check": "The answers fail one of your checks. Read them in the conversations.",
    UNCLEAR: "Its failures point to no one cause. Read the conversations.",
}


@dataclass(frozen=True)
class Diagnosis:
    """`causes` counts those of the failures that were read. `entries` hold what retrieval missed."""

    causes: dict[str, int] = field(default_factory=dict)
    entries: list[str] = field(default_factory=list)

    @property
    def confidence(self) -> float | None:
        """The share of the failures that have the commonest cause."""
        return max(self.causes.values()) / sum(self.causes.values()) if self.causes else None

    @property
    def cause(self) -> str | None:
        if self.confidence is None:
            return None
        return next(iter(self.causes)) if self.confidence >= LEAST_CONFIDENCE else UNCLEAR


@dataclass(frozen=True)
class _Facts:
    """Whether a topic's answer was among the contexts, and whether the catalog has it. None is not known."""

    retrieved: bool | None
    in_catalog: bool | None = None
    entries: list[str] = field(default_factory=list)


def _chances(finding: Finding) -> list[float]:
    return finding.usefulness or list(map(float, finding.useful))


def _holds(chances: Sequence[list[float]]) -> bool | None:
    """Whether some passage answers a topic. `chances` has, for each wording, each passage's chance of answering it."""
    if not (best := [max(own) for own in chances if own]):
        return None
    if fmean(best) >= _ANSWERED:
        return True
    return False if fmean(best) <= (_UNANSWERED if len(best) > 2 else _UNANSWERED / 2) else None


class Diagnoser:
    """Without a scorer it can tell only errors. Without a library it cannot tell what the documents have."""

    def __init__(self, scorer: Scorer | None, suite: str, library: Library | None) -> None:
        self._scorer, self._suite, self._library = scorer, suite, library

    def diagnose(self, failures: Sequence[Sampled], others: Sequence[Sampled]) -> Diagnosis:
        """Reads the first few of a topic's failures. If it has too few, the judge looks for more among `others`."""
        if self._scorer is None:
            errors = sum(bool(item.trace.error) for item in failures)
            return Diagnosis({"error": errors} if errors > LEAST_CONFIDENCE * len(failures) else {})
        unjudged = [item for item in others if failures and not item.scores and not item.failed]
        chosen = [*failures, *unjudged][:FAILURES_READ]
        judge(chosen, self._scorer, self._suite)
        read = [item for item in chosen if item.judged and item.failed]
        facts = self._facts(read, self._scorer)
        outcomes = self._scorer.outcomes([item.case for item in read if item.case])
        causes = Counter(self._cause_of(item, facts, outcomes) for item in read)
        return Diagnosis(dict(causes.most_common()), facts.entries if "not_retrieved" in causes else [])

    def _facts(self, read: Sequence[Sampled], scorer: Scorer) -> _Facts:
        """A topic's wordings are weighed together, since the reader misses the answer to many a loose one."""
        cases = list({item.wording: item.case for item in read if item.case and not item.case.error}.values())
        logged = [case for case in cases if case.retrieved_contexts is not None]
        findings = scorer.relevance([case for case in logged if case.retrieved_contexts])
        retrieved = _holds([*map(_chances, findings), *([0.0] for case in logged if not case.retrieved_contexts)])
        if retrieved or not cases or self._library is None:
            return _Facts(retrieved)
        chunks, search = self._library.chunks, self._library.keywords.search
        shared = search(" ".join(case.user_input for case in cases), _CHUNKS_TRIED)
        tried = [[chunks[at] for at in {**shared, **search(case.user_input, _CHUNKS_TRIED)}] for case in cases]
        pairs = zip(cases, tried, strict=True)
        found = scorer.relevance([case.replace(retrieved_contexts=[c.text for c in own]) for case, own in pairs])
        entries = Counter(
            chunk.entry_id for own, finding in zip(tried, found, strict=True) for chunk in compress(own, finding.useful)
        )
        return _Facts(retrieved, _holds(list(map(_chances, found))), [name for name, _ in entries.most_common(3)])

    def _cause_of(self, item: Sampled, facts: _Facts, outcomes: Outcomes) -> str:
        case, scores = item.case, item.judged
        if case is None or scores is None:
            return UNCLEAR
        if scores.cause in ("error", "contradicted"):
            return scores.cause
        is_missing = facts.retrieved is False or (case.retrieved_contexts is None and facts.in_catalog is False)
        if is_missing and facts.in_catalog is None:
            return "no_context" if self._library is None else UNCLEAR
        if scores.declined and not is_missing and not facts.retrieved:
            return UNCLEAR
        if not is_missing and scores.passed is not False:
            return "complaint" if scores.passed else UNCLEAR
        known = scores.replace(passed=False, cause=None, contexts_relevant=not is_missing)
        cause, _ = outcomes.explain(case.replace(evidence_in_catalog=facts.in_catalog), known)
        return cause if cause and cause in ADVICE else "failed_check"
