"""The one way to find a golden's evidence: words suggest a quotation, and the judge must be sure of it alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from harness.formats.catalogs.catalog import Entry
from harness.goldens.quoting import Quotation, overlap, quotations_for
from harness.metrics.answer_completeness import AnswerCompleteness
from harness.metrics.context_recall import ContextRecall
from harness.records import Golden, Json, TestCase
from harness.retrieval.library import catalog_of, has_catalog
from harness.runtime.context import Context
from harness.runtime.events import listening, progress
from harness.scoring.scorer import Scorer
from harness.text import statements
from harness.text.language import Language
from harness.text.phrases import has_phrase, stands_whole

SURE = 0.85
_SURE_OF_ANOTHER = 0.95  # a wrong other place would pass a retriever that found nothing
_ENTRIES_RANKED = 5
_MOST_TRIALS = 5  # readings for one claim
_NEARLY_AS_ALIKE = 0.8  # of the best quotation's overlap, for another entry to be read at all
_PLENTY = 0.75  # of a claim's words; with fewer, a longer quotation of the same entry is read first


def claims_in(golden: Golden, language: Language) -> list[str]:
    """The facts of a golden's reference or, if it has none, the phrases that an answer must hold."""
    parts = statements.of_answer(golden.reference or "", language.code)
    return [item.alone for item in parts if item.kind != "heading"] or golden.expected_facts + golden.must_include


def question_of(golden: Golden) -> str:
    earlier = (message.content for message in golden.earlier_messages[-2:] if message.role == "user")
    return " ".join([*earlier, golden.user_input])


def support(trials: Sequence[tuple[Golden, str, str]], context: Context) -> list[float]:
    """For each golden, claim and text: how surely the text bears the claim out as the answer, or 0."""
    cases = [
        TestCase(id="", suite=golden.suite, user_input=question_of(golden), reference=claim, retrieved_contexts=[text])
        for golden, claim, text in trials
    ]
    config = context.config
    # What the first reader doubts is left to a person, so the second is not worth its time.
    quick = config.model_copy(update={"judge": config.judge.model_copy(update={"second_reader": False})})
    with listening(lambda event: None):
        judged = Scorer.deciding_on(ContextRecall.name, replace(context, config=quick)).judged(cases)
    recalls = (scores.scores[ContextRecall.name] for _, scores in judged)
    return [
        min((claim.confidence or 1 for claim in score.claims), default=1) if score.value == 1 else 0
        for score in recalls
    ]


@dataclass
class _Search:
    """The quotations that are still to be read for one claim, and the best so far."""

    golden: Golden
    claim: str
    language: Language
    by_entry: list[list[Quotation]]
    best: Quotation | None = None
    sureness: float = 0.0
    elsewhere: list[Quotation] = field(default_factory=list)

    def overlap(self, quotation: Quotation) -> float:
        return overlap(self.claim, question_of(self.golden), quotation, self.language)

    def trials(self) -> list[Quotation]:
        """Those of the entries with most of the claim's words. One that lacks many is read after the longer ones."""
        reach = [max(map(self.overlap, own[:2])) for own in self.by_entry]
        ordered = []
        for own, reached in sorted(zip(self.by_entry, reach, strict=True), key=lambda pair: -pair[1]):
            if reached >= _NEARLY_AS_ALIKE * max(reach):
                enough = _PLENTY * max(map(self.overlap, own))
                ordered += sorted(own, key=lambda quotation: self.overlap(quotation) < enough)
        return ordered[:_MOST_TRIALS]

    def rivals(self) -> list[Quotation]:
        """Single sentences of other entries that have nearly as many of the claim's words as the best."""
        if not self.best or len(self.best.quotes) > 1 or self.sureness < SURE:
            return []
        least = _NEARLY_AS_ALIKE * self.overlap(self.best)
        return [own[0] for own in self.by_entry if own[0].entry != self.best.entry and self.overlap(own[0]) >= least]


@dataclass(frozen=True)
class Pins:
    """By golden id: the fields of sure evidence, those that a person must check, and the claims that have none."""

    sure: dict[str, Json] = field(default_factory=dict)
    doubtful: dict[str, Json] = field(default_factory=dict)
    unsupported: dict[str, list[str]] = field(default_factory=dict)


def answerable(goldens: Sequence[Golden], context: Context) -> list[Golden]:
    """Those that expect an answer from a catalog. A reference that itself declines expects none."""
    config = context.config
    due = [
        golden
        for golden in goldens
        if golden.expect == "answer" and not golden.variant_of
        if (suite := config.suites.get(config.suite_name(golden))) and suite.kind == "rag"
        if has_catalog(suite, context)
    ]
    cases = [TestCase(id="", user_input=item.user_input, reference=item.reference, response="") for item in due]
    with listening(lambda event: None):
        expected = Scorer(context, [AnswerCompleteness.name]).prepare(cases)
    return [golden for golden, case in zip(due, expected, strict=True) if case.expect == "answer"]


def _searches(golden: Golden, within: Sequence[Entry] | None, context: Context) -> Iterator[_Search]:
    catalog, question = catalog_of(context.config.suite_of(golden), context), question_of(golden)
    for claim in claims_in(golden, catalog.language):
        entries = within or catalog.likeliest(f"{question} {claim}", _ENTRIES_RANKED)
        holding = entries if golden.reference else [entry for entry in entries if has_phrase(entry.content, claim)]
        by_entry = [quotations_for(claim, question, entry, catalog.language) for entry in holding]
        yield _Search(golden, claim, catalog.language, list(filter(None, by_entry)))


def _read(searches: Sequence[_Search], context: Context) -> None:
    """Reads each claim's next quotation until the judge is sure of one, and then the other places."""
    waiting = [(search, search.trials()) for search in searches]
    with progress("Finding evidence", len(searches) if len(searches) > 3 else 0) as advance:
        while waiting := [(search, trials) for search, trials in waiting if trials and search.sureness < SURE]:
            read = support([(search.golden, search.claim, trials[0].as_read) for search, trials in waiting], context)
            for (search, trials), sureness in zip(waiting, read, strict=True):
                quotation = trials.pop(0)
                if sureness > search.sureness:
                    search.best, search.sureness = quotation, sureness
                advance(int(sureness >= SURE or not trials))
    rivals = [(search, rival) for search in searches for rival in search.rivals()]
    read = support([(search.golden, search.claim, rival.as_read) for search, rival in rivals], context)
    for (search, rival), sureness in zip(rivals, read, strict=True):
        if sureness >= _SURE_OF_ANOTHER:
            search.elsewhere.append(rival)


def _fields(searches: Sequence[_Search]) -> Json:
    found = [(search.best, search.elsewhere) for search in searches if search.best]
    holders = {quote: best.entry for best, _ in found for quote in best.quotes}
    # A place counts for a quotation, or for an entry, only if it states every claim that rests on that.
    places: dict[str, list[str]] = {}
    for best, others in found:
        alternatives = {best.entry.id: [other.entry.id for other in others]}
        alternatives |= {quote: [other.quotes[0] for other in others] for quote in best.quotes}
        for known, own in alternatives.items():
            places[known] = [
                other for other in dict.fromkeys(own) if other != known and other in places.get(known, own)
            ]
    other_places = {known: others for known, others in places.items() if others}
    return {
        "reference_contexts": list(holders),
        "reference_context_ids": list(dict.fromkeys(entry.id for entry in holders.values())),
        "whole_quotes": all(stands_whole(entry.content, quote) for quote, entry in holders.items()),
    } | ({"other_places": other_places} if other_places else {})


def find_evidence(goldens: Sequence[Golden], context: Context, within: dict[str, list[Entry]] | None = None) -> Pins:
    """`within` has, by golden id, the only entries to look in. A golden is sure only if each of its claims is."""
    searches = [own for golden in goldens for own in _searches(golden, (within or {}).get(golden.id), context)]
    _read(searches, context)
    by_golden: dict[str, list[_Search]] = defaultdict(list)
    for search in searches:
        by_golden[search.golden.id].append(search)
    pins = Pins()
    for name, own in by_golden.items():
        if lacking := [search.claim for search in own if not search.best]:
            pins.unsupported[name] = lacking
        else:
            (pins.sure if min(search.sureness for search in own) >= SURE else pins.doubtful)[name] = _fields(own)
    return pins
