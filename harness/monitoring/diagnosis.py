"""Why a topic's users are failed: the documents lack it, retrieval misses it, or the answers are unfaithful."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from harness.goldens.review import excerpt
from harness.metrics.context_relevance import ContextRelevance
from harness.monitoring.samples import Sampled
from harness.monitoring.verdicts import Verdicts, case_of
from harness.phase2.scorer import Scorer
from harness.records import TestCase
from harness.retrieval.evidence import Catalog

FAILURES_READ = 5
_ENTRIES_TRIED = 4
_WORDINGS = 3
_BESIDE_THE_QUESTION = 0.2  # of answer_relevancy
ADVICE = {
    "not_in_catalog": "The documents lack it. Write a page for it.",
    "not_retrieved": "The documents have it, and retrieval misses it. Queue it as goldens, and run `harness sweep`.",
    "no_context": "Nothing relevant was retrieved. Give --catalog to learn whether the documents have it.",
    "invented": "The answers make claims that the contexts don't support. Tighten the prompt, or use a stronger model.",
    "contradicted": "The answers contradict the contexts. Try a stronger model, or fewer contexts.",
    "wrong_abstention": "It declines although the contexts bear on the question. See whether they really answer it.",
    "error": "The application ends in errors. Read them in the conversations.",
    "complaint": "Users complain of answers that keep to the contexts. See whether the documents are out of date.",
    "failed_check": "The answers fail one of your checks. Read them in the conversations.",
}


@dataclass(frozen=True)
class Diagnosis:
    """`causes` counts those of the failures that were read. `entries` hold what retrieval missed."""

    causes: dict[str, int]
    entries: list[str]

    @property
    def cause(self) -> str | None:
        return next(iter(self.causes), None)


def _draws_on_contexts(item: Sampled) -> bool:
    """Whether the answer has a claim that its contexts support, and is not plainly beside the question."""
    values = item.judged.values if item.judged else {}
    return values.get("faithfulness", 0) > 0 and values.get("answer_relevancy", 1) > _BESIDE_THE_QUESTION


def _other_wordings(failures: Sequence[Sampled]) -> list[str]:
    """Some of a topic's unanswered questions. Together they have words that one may not share with the documents.

    Just a few may have come together by chance, so those give none.
    """
    unanswered = list(dict.fromkeys(item.trace.question or "" for item in failures if not _draws_on_contexts(item)))
    return unanswered[:_WORDINGS] if len(unanswered) >= _WORDINGS else []


class Diagnoser:
    """Finds the cause of a topic's failures. Without a scorer, it can tell only errors."""

    def __init__(self, verdicts: Verdicts, scorer: Scorer | None, suite: str, catalog: Catalog | None) -> None:
        self._verdicts, self._scorer, self._suite, self._catalog = verdicts, scorer, suite, catalog
        self._of_contexts = Scorer.deciding_on(ContextRelevance.name, scorer.context) if scorer else None

    def diagnose(self, failures: Sequence[Sampled]) -> Diagnosis:
        """From a random few of a topic's failures, and the others that the judge has read anyway."""
        unjudged = [item for item in failures[:FAILURES_READ] if item.verdict is None]
        if self._scorer and unjudged:
            cases = [case_of(item.trace, self._suite) for item in unjudged]
            for item, verdict in zip(unjudged, self._verdicts.of(cases, self._scorer), strict=True):
                item.verdict = verdict
        read = [item for item in failures if item.judged or item.trace.error][: 3 * FAILURES_READ]
        entries: Counter[str] = Counter()
        wordings = _other_wordings(read)
        causes = Counter(filter(None, (self._cause_of(item, wordings, entries) for item in read)))
        if not self._scorer and 2 * sum(bool(item.trace.error) for item in failures) <= len(failures):
            causes.clear()
        # If the documents answer a good part of the wordings, they have the subject.
        if causes["not_retrieved"] * 2 >= causes["not_in_catalog"] > 0:
            causes["not_retrieved"] += causes.pop("not_in_catalog")
        return Diagnosis(dict((+causes).most_common()), [name for name, _ in entries.most_common(3)])

    def _cause_of(self, item: Sampled, wordings: list[str], entries: Counter[str]) -> str | None:
        trace, verdict = item.trace, item.judged
        if trace.error or verdict is None:
            return "error"
        if verdict.is_contradicted:
            return "contradicted"
        sought = " ".join(dict.fromkeys([trace.question or "", *wordings]))
        if self._lacked_contexts(item, sought):
            return self._cause_of_missing(item, sought, entries)
        if verdict.is_unfaithful:
            return "invented"
        if item.declined:
            return "wrong_abstention"
        if verdict.passed is False:
            return "failed_check"
        return "complaint" if verdict.passed else None

    def _lacked_contexts(self, item: Sampled, sought: str) -> bool:
        """Whether nothing was retrieved that bears on the question."""
        if item.trace.contexts is None:
            return bool(item.declined)
        if _draws_on_contexts(item):
            return False
        questions = item.trace.question or "", sought
        return all(self._bears(item, item.trace.contexts, question) is False for question in questions)

    def _cause_of_missing(self, item: Sampled, sought: str, entries: Counter[str]) -> str:
        if self._catalog is None:
            return "no_context"
        for entry in self._catalog.likeliest(sought, _ENTRIES_TRIED):
            if self._bears(item, [excerpt(entry, sought, limit=8)], sought):
                entries[entry.id] += 1
                return "not_retrieved"
        return "not_in_catalog"

    def _bears(self, item: Sampled, passages: list[str], question: str) -> bool | None:
        """Whether any of the passages bears on a question. None if the judge cannot say."""
        known = item.judged.values.get(ContextRelevance.name) if item.judged else None
        if known is not None and (question, passages) == (item.trace.question, item.trace.contexts):
            return known > 0
        if self._of_contexts is None:
            return None
        asked = {"user_input": question, "history": item.trace.history, "suite": self._suite}
        case = TestCase.model_validate(asked | {"id": "", "retrieved_contexts": passages})
        share = self._verdicts.of([case], self._of_contexts)[0].values.get(ContextRelevance.name)
        return None if share is None else share > 0
