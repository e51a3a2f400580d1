"""The one way to find a golden's evidence: words suggest a quotation, and the judge must be sure of it alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from harness.formats.catalogs.catalog import Entry
from harness.goldens.quoting import Quotation, by_words
from harness.judges.base import Similarity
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
from harness.text.scripts import length

SURE = 0.8  # from where the judge itself has no doubt
_SURE_OF_ANOTHER = 0.95  # a wrong other place would pass a retriever that found nothing
_ENTRIES_RANKED = 6
_SHORTLIST = 14  # sentences, by their words, which are then ranked by their meaning too
_WORTH_A_TRIAL, _MAY_SAY_THE_SAME = 0.8, 0.65  # of the best sentence's likeness
_MOST_RIVALS = 2
_STILL_HOLDS = 0.6  # a sentence that only raises the sureness from here is not worth quoting
_AT_ONCE = 32  # claims


def claims_in(golden: Golden, language: Language) -> list[str]:
    """The facts of a golden's reference or, if it has none, the phrases that an answer must hold.

    A single word before other facts, such as `Yes.`, is borne out by the evidence of those.
    """
    parts = [item for item in statements.of_answer(golden.reference or "", language.code) if item.kind != "heading"]
    if parts[1:] and parts[0].kind == "sentence" and length(parts[0].text) == 1 and parts[0].text[:-1].isalpha():
        parts = parts[1:]
    return [item.alone for item in parts] or golden.expected_facts + golden.must_include


def question_of(golden: Golden) -> str:
    earlier = (message.content for message in golden.earlier_messages[-2:] if message.role == "user")
    return " ".join([*earlier, golden.user_input])


def support(trials: Sequence[tuple[Golden, str, str]], context: Context, *, carefully: bool = False) -> list[float]:
    """For each golden, claim and text: how surely the text bears the claim out as the answer, or 0.

    Only a careful reading goes to the second reader, which is several times slower.
    """
    cases = [
        TestCase(id="", suite=golden.suite, user_input=question_of(golden), reference=claim, retrieved_contexts=[text])
        for golden, claim, text in trials
    ]
    config = context.config
    quick = config.model_copy(update={"judge": config.judge.model_copy(update={"second_reader": False})})
    with listening(lambda event: None):
        judged = Scorer.deciding_on(
            ContextRecall.name, context if carefully else replace(context, config=quick)
        ).judged(cases)
    recalls = (scores.scores[ContextRecall.name] for _, scores in judged)
    return [
        min((claim.confidence or 1 for claim in score.claims), default=1) if score.value == 1 else 0
        for score in recalls
    ]


@dataclass
class _Search:
    """One claim, with the likeness of each sentence that may state it, and the best quotation so far."""

    golden: Golden
    claim: str
    likeness: dict[Quotation, float]
    best: Quotation | None = None
    sureness: float = 0.0
    elsewhere: list[Quotation] = field(default_factory=list)

    def _ranked(self) -> list[Quotation]:
        return sorted(self.likeness, key=self.likeness.__getitem__, reverse=True)

    def _likely(self, share: float) -> list[Quotation]:
        ranked = self._ranked()
        return [one for one in ranked if self.likeness[one] >= share * self.likeness[ranked[0]]]

    def trials(self) -> list[Quotation]:
        """The likeliest sentence alone, then with its neighbours and the next best of its entry, then others."""
        if not self.likeness:
            return []
        first, *others = self._likely(_WORTH_A_TRIAL)
        same_entry = [one.positions[0] for one in self._ranked()[1:] if one.page is first.page][:2]

        def widened(one: Quotation, *more: int) -> Quotation:
            return one.joined([*more, one.positions[0] + 1, one.positions[0] - 1])

        wide = widened(first, *same_entry)
        rest = [widened(one) for one in others if one.page is not first.page or one.positions[0] not in wide.positions]
        return list(dict.fromkeys([first, wide, *rest[:2]]))

    def rivals(self) -> list[Quotation]:
        """The sentences of other entries that may state the claim too."""
        if not self.best or len(self.best.positions) > 1 or self.sureness < SURE:
            return []
        return [one for one in self._likely(_MAY_SAY_THE_SAME) if one.entry != self.best.entry][:_MOST_RIVALS]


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
        likeliest = by_words(claim, question, holding, catalog.language)
        yield _Search(golden, claim, dict(islice(likeliest.items(), _SHORTLIST)))


def _add_meaning(searches: Sequence[_Search], context: Context) -> None:
    """A reference in a person's own words shares few of them with its source."""
    unclear = [search for search in searches if len(search.likeness) > 1]
    asked = []
    for search in unclear:
        case = TestCase(id="", suite=search.golden.suite, user_input=question_of(search.golden))
        asked.append(
            (case, [Similarity(f"{case.user_input} {search.claim}", one.quotes[0]) for one in search.likeness])
        )
    with listening(lambda event: None):
        found = Scorer(context).findings(asked)
    for search, findings in zip(unclear, found, strict=True):
        for quotation, finding in zip(list(search.likeness), findings, strict=False):
            search.likeness[quotation] += max(0.0, finding.value or 0.0)


def _read(pairs: Sequence[tuple[_Search, Quotation]], context: Context, *, carefully: bool = False) -> list[float]:
    return support([(search.golden, search.claim, one.as_read) for search, one in pairs], context, carefully=carefully)


def _try_in_turn(searches: Sequence[_Search], context: Context) -> None:
    """Reads each claim's next quotation until the judge is sure of one."""
    waiting = [(search, search.trials()) for search in searches]
    while waiting := [(search, trials) for search, trials in waiting if trials and search.sureness < SURE]:
        pairs = [(search, trials.pop(0)) for search, trials in waiting]
        for (search, quotation), sureness in zip(pairs, _read(pairs, context), strict=True):
            if sureness > search.sureness:
                search.best, search.sureness = quotation, sureness


def _shorten(searches: Sequence[_Search], context: Context) -> None:
    """Takes out each sentence that the claim holds without, the least likely first."""
    waiting = [(search, list(search.best.positions)) for search in searches if search.best]
    while pairs := [
        (search, search.best.without(untried.pop()))
        for search, untried in waiting
        if untried and search.best and len(search.best.positions) > 1
    ]:
        for (search, shorter), sureness in zip(pairs, _read(pairs, context), strict=True):
            if sureness >= min(_STILL_HOLDS, search.sureness):
                search.best, search.sureness = shorter, sureness


def _settle_doubts(searches: Sequence[_Search], context: Context) -> None:
    pairs = [(search, search.best) for search in searches if search.best and search.sureness < SURE]
    for (search, _), sureness in zip(pairs, _read(pairs, context, carefully=True), strict=True):
        search.sureness = sureness


def _add_other_places(searches: Sequence[_Search], context: Context) -> None:
    rivals = [(search, rival) for search in searches for rival in search.rivals()]
    for (search, rival), sureness in zip(rivals, _read(rivals, context), strict=True):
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
    with progress("Finding evidence", len(searches) if len(searches) > 3 else 0) as advance:
        for start in range(0, len(searches), _AT_ONCE):
            batch = searches[start : start + _AT_ONCE]
            for step in (_add_meaning, _try_in_turn, _shorten, _settle_doubts, _add_other_places):
                step(batch, context)
            advance(len(batch))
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
