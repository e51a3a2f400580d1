"""Finds the catalog's evidence for goldens that name none."""

from collections import defaultdict
from collections.abc import Sequence

from harness.formats.catalog import Entry
from harness.judges import statements
from harness.phase2.scorer import Scorer
from harness.records import Golden, Json, TestCase
from harness.retrieval.library import catalog_of
from harness.runtime.context import Context
from harness.text.phrases import has_phrase, stands_whole
from harness.text.sentences import all_sentences
from harness.text.words import is_number, terms

_ENTRIES_TRIED = 3
_LOOKBACK = 6


def nearness(sentences: Sequence[str], position: int, wanted: set[str]) -> float:
    """How closely a sentence follows some words, as a price follows its product's heading."""
    earlier = reversed(sentences[max(0, position - _LOOKBACK) : position])
    return sum(len(wanted.intersection(terms(text))) / distance for distance, text in enumerate(earlier, 1))


def _located(sentence: str, sentences: list[str], wanted: set[str]) -> str:
    """A line that the entry repeats, such as `Price: $35`, from the heading that tells it from the others."""
    wanted = wanted.difference(terms(sentence))
    places = [position for position, text in enumerate(sentences) if text == sentence]
    end = max(places, key=lambda position: nearness(sentences, position, wanted))
    above = range(end - 1, max(0, end - _LOOKBACK) - 1, -1) if len(places) > 1 else ()
    overlap = {position: len(wanted.intersection(terms(sentences[position]))) for position in above}
    start = max(filter(overlap.get, overlap), key=overlap.__getitem__, default=end)
    return "\n".join(sentences[start : end + 1])


def quotes_for(claim: str, question: str, entry: Entry) -> list[str]:
    """The fewest sentences of an entry that carry a claim, so that an edit to any other leaves the golden fresh."""
    listed = all_sentences(entry.text)
    sentences = {text: set(terms(text)) for text in listed}
    asked, stated = set(terms(question)), set(terms(claim))
    missing = stated - asked - set(terms(entry.title)) or stated
    chosen: list[str] = []
    while sentences:
        gains = {
            text: sum(3 if is_number(term) else 1 for term in missing & found) + 0.1 * len((asked | stated) & found)
            for text, found in sentences.items()
        }
        best = max(gains, key=gains.__getitem__)
        if chosen and gains[best] < 2:
            break
        chosen.append(_located(best, listed, asked | stated))
        missing -= sentences.pop(best)
    return chosen


def evidence_fields(found: Sequence[tuple[str, Entry]], question: str) -> Json:
    quotes = {quote: entry for claim, entry in found for quote in quotes_for(claim, question, entry)}
    return {
        "reference_contexts": list(quotes),
        "reference_context_ids": list(dict.fromkeys(entry.id for _, entry in found)),
        "whole_quotes": all(stands_whole(entry.content, quote) for quote, entry in quotes.items()),
    }


def find_evidence(goldens: Sequence[Golden], context: Context) -> tuple[dict[str, Json], dict[str, list[str]]]:
    """Evidence by golden id; and, for the goldens that get none, what the catalog doesn't support."""
    config = context.config
    options: dict[str, dict[str, list[Entry]]] = defaultdict(dict)
    asked: dict[str, str] = {}
    trials: list[TestCase] = []
    for golden in goldens:
        suite = config.suites.get(config.suite_name(golden))
        if golden.has_evidence or golden.expect != "answer" or not suite or suite.kind != "rag" or not suite.catalog:
            continue
        asked[golden.id] = question = golden.user_input
        claims = [item.text for item in statements.split(golden.reference or "")]
        for claim in claims or golden.expected_facts + golden.must_include:
            entries = catalog_of(suite, context).likeliest(f"{question} {claim}", _ENTRIES_TRIED)
            options[golden.id][claim] = (
                entries if claims else [entry for entry in entries if has_phrase(entry.content, claim)]
            )
            trials += [
                TestCase(id=golden.id, user_input=question, reference=claim, retrieved_contexts=[entry.content])
                for entry in (entries if claims else ())
            ]
    for case, scores in Scorer(context, ["context_recall"]).judged(trials):
        if scores.value("context_recall") != 1:
            entries = options[case.id][case.reference or ""]
            entries[:] = [entry for entry in entries if [entry.content] != case.retrieved_contexts]
    unsupported = {
        name: lacking
        for name, claims in options.items()
        if (lacking := [claim for claim in claims if not claims[claim]])
    }
    pinned = {
        name: evidence_fields([(claim, entries[0]) for claim, entries in claims.items()], asked[name])
        for name, claims in options.items()
        if name not in unsupported
    }
    return pinned, unsupported
