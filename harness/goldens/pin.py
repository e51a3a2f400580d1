"""Finds the catalog's evidence for goldens that name none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from harness.formats.catalogs.catalog import Entry
from harness.metrics.answer_completeness import AnswerCompleteness
from harness.metrics.context_recall import ContextRecall
from harness.records import Golden, Json, TestCase
from harness.retrieval.library import catalog_of, has_catalog
from harness.runtime.context import Context
from harness.scoring.scorer import Scorer
from harness.text import statements
from harness.text.language import Language
from harness.text.phrases import has_phrase, stands_whole
from harness.text.words import is_number

_ENTRIES_TRIED = 5
_LOOKBACK = 6
_SURE = 0.85
_COMMON = 4  # sentences


def claims_in(reference: str, language: Language) -> list[str]:
    return [item.alone for item in statements.of_answer(reference, language.code) if item.kind != "heading"]


def nearness(sentences: Sequence[str], position: int, wanted: set[str], language: Language) -> float:
    """How closely a sentence follows some words, as a price follows its product's heading."""
    earlier = reversed(sentences[max(0, position - _LOOKBACK) : position])
    return sum(len(wanted.intersection(language.terms(text))) / distance for distance, text in enumerate(earlier, 1))


def _located(sentence: str, sentences: list[str], wanted: set[str], language: Language) -> tuple[int, int]:
    """The first and last sentence to quote. A repeated line, such as `Price: $35`, is quoted from its heading on."""
    wanted = wanted.difference(language.terms(sentence))
    places = [position for position, text in enumerate(sentences) if text == sentence]
    end = max(places, key=lambda position: nearness(sentences, position, wanted, language))
    above = range(end - 1, max(0, end - _LOOKBACK) - 1, -1) if len(places) > 1 else ()
    overlap = {position: len(wanted.intersection(language.terms(sentences[position]))) for position in above}
    return max(filter(overlap.get, overlap), key=overlap.__getitem__, default=end), end


def quotes_for(claim: str, question: str, entry: Entry, language: Language) -> list[str]:
    """The fewest sentences of an entry that carry a claim, so that an edit to any other leaves the golden fresh."""
    parts = statements.of_document(entry.text, language.code)
    listed = [entry.text[part.start : part.end] for part in parts]
    sentences = {text: set(language.terms(text)) for text in listed}
    asked, stated = set(language.terms(question)), set(language.terms(claim))
    counts = Counter(term for sentence_terms in sentences.values() for term in sentence_terms)
    # Words that run through the whole entry, as its subject's name does, point at no sentence of it.
    common = {term for term in stated if counts[term] >= _COMMON and not is_number(term)}
    new = stated - asked - set(language.terms(entry.title))
    missing = new - common or new or stated
    chosen: list[str] = []
    while sentences:
        gains = {
            text: sum(3 if is_number(term) else 1 for term in missing & sentence_terms)
            + 0.1 * len((asked | stated) & sentence_terms)
            for text, sentence_terms in sentences.items()
        }
        best = max(gains, key=gains.__getitem__)
        if chosen and gains[best] < 2:
            break
        first, last = _located(best, listed, asked | stated, language)
        chosen.append(entry.text[parts[first].start : parts[last].end])
        missing -= sentences.pop(best)
    return chosen


def evidence_fields(found: Sequence[tuple[str, Entry]], question: str, language: Language) -> Json:
    quotes = {quote: entry for claim, entry in found for quote in quotes_for(claim, question, entry, language)}
    return {
        "reference_contexts": list(quotes),
        "reference_context_ids": list(dict.fromkeys(entry.id for _, entry in found)),
        "whole_quotes": all(stands_whole(entry.content, quote) for quote, entry in quotes.items()),
    }


@dataclass(frozen=True)
class Pins:
    """What pinning found for each golden: sure evidence, evidence for a person to check, and claims with none."""

    sure: dict[str, Json]
    doubtful: dict[str, Json]
    unsupported: dict[str, list[str]]


def _support(trials: Sequence[tuple[str, str, str]], context: Context) -> list[float]:
    """For each question, claim and text: how surely the text bears the claim out as the answer."""
    cases = [
        TestCase(id="", user_input=asked, reference=claim, retrieved_contexts=[text]) for asked, claim, text in trials
    ]
    judged = Scorer.deciding_on(ContextRecall.name, context).judged(cases)
    recalls = (scores.scores[ContextRecall.name] for _, scores in judged)
    return [
        min((claim.confidence or 1 for claim in score.claims), default=1) if score.value == 1 else 0
        for score in recalls
    ]


def _answerable(goldens: Sequence[Golden], context: Context) -> list[Golden]:
    """Those that name no evidence and expect an answer. A reference that itself declines expects none."""
    open_ones = [golden for golden in goldens if golden.expect == "answer" and not golden.has_evidence]
    cases = [TestCase(id="", user_input=item.user_input, reference=item.reference, response="") for item in open_ones]
    expected = Scorer(context, [AnswerCompleteness.name]).prepare(cases)
    return [golden for golden, case in zip(open_ones, expected, strict=True) if case.expect == "answer"]


def _other_places(
    chosen: dict[str, list[tuple[str, float, Entry]]],
    options: dict[str, dict[str, list[tuple[float, Entry]]]],
    asked: dict[str, str],
    languages: dict[str, Language],
    context: Context,
) -> dict[str, dict[str, list[str]]]:
    """By golden id, the other entries that surely state a claim, and their quotations."""
    candidates = [
        (name, claim, entry, other, quotes_for(claim, asked[name], other, languages[name]))
        for name, claims in chosen.items()
        for claim, _, entry in claims
        for support, other in options[name][claim]
        if other is not entry and support >= _SURE
    ]
    trials = [
        (asked[name], claim, "\n".join([other.title, *quotes]).strip()) for name, claim, _, other, quotes in candidates
    ]
    places: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for (name, claim, entry, other, quotes), support in zip(candidates, _support(trials, context), strict=True):
        if support < _SURE:
            continue
        places[name][entry.id].append(other.id)
        for own in quotes_for(claim, asked[name], entry, languages[name]):
            terms = set(languages[name].terms(own))
            nearest = max(quotes, key=lambda quote: len(terms.intersection(languages[name].terms(quote))))
            if nearest != own:
                places[name][own].append(nearest)
    return {name: {key: list(dict.fromkeys(items)) for key, items in own.items()} for name, own in places.items()}


def find_evidence(goldens: Sequence[Golden], context: Context) -> Pins:
    """The judge reads each claim with the likeliest entries, and then again with the quotation alone."""
    config = context.config
    options: dict[str, dict[str, list[tuple[float, Entry]]]] = defaultdict(dict)
    asked = {
        golden.id: " ".join(
            [*(item.content for item in golden.earlier_messages[-2:] if item.role == "user"), golden.user_input]
        )
        for golden in goldens
    }
    languages: dict[str, Language] = {}
    trials: list[tuple[str, str, Entry]] = []
    for golden in _answerable(goldens, context):
        suite = config.suites.get(config.suite_name(golden))
        if not suite or suite.kind != "rag" or not has_catalog(suite, context):
            continue
        languages[golden.id] = catalog_of(suite, context).language
        claims = claims_in(golden.reference or "", languages[golden.id])
        for claim in claims or golden.expected_facts + golden.must_include:
            entries = catalog_of(suite, context).likeliest(f"{asked[golden.id]} {claim}", _ENTRIES_TRIED)
            # A phrase that several entries hold could be about any of them.
            holding = [] if claims else [entry for entry in entries if has_phrase(entry.content, claim)]
            options[golden.id][claim] = [(1.0 if entry is entries[0] else 0.5, entry) for entry in holding]
            trials += [(golden.id, claim, entry) for entry in entries if claims]
    for (name, claim, entry), support in zip(
        trials, _support([(asked[name], claim, entry.content) for name, claim, entry in trials], context), strict=True
    ):
        options[name][claim] += [(support, entry)] if support else []
    unsupported = {
        name: lacking
        for name, claims in options.items()
        if (lacking := [claim for claim in claims if not claims[claim]])
    }
    # Among entries that are all sure, the likeliest by its words wins.
    chosen = {
        name: [
            (claim, *max(candidates, key=lambda option: min(option[0], _SURE))) for claim, candidates in claims.items()
        ]
        for name, claims in options.items()
        if name not in unsupported
    }
    judged = {name for name, _, _ in trials}
    quoted = [
        (name, claim, "\n".join([entry.title, *quotes_for(claim, asked[name], entry, languages[name])]).strip())
        for name in chosen.keys() & judged
        for claim, _, entry in chosen[name]
    ]
    again = _support([(asked[name], claim, text) for name, claim, text in quoted], context)
    doubted = {name for (name, _, _), support in zip(quoted, again, strict=True) if support < _SURE}
    doubted |= {name for name, candidates in chosen.items() if any(support < _SURE for _, support, _ in candidates)}
    fields = {
        name: evidence_fields([(claim, entry) for claim, _, entry in candidates], asked[name], languages[name])
        for name, candidates in chosen.items()
    }
    for name, places in _other_places(chosen, options, asked, languages, context).items():
        fields[name]["other_places"] = places
    sure = {name: own for name, own in fields.items() if name not in doubted}
    return Pins(sure, {name: own for name, own in fields.items() if name in doubted}, unsupported)
