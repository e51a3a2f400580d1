"""Says how the catalog has moved under a golden's evidence."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from harness.formats.catalog import Entry
from harness.goldens.pin import nearness
from harness.records import Golden
from harness.retrieval.evidence import Catalog
from harness.text.phrases import stands_whole, surroundings
from harness.text.sentences import all_sentences
from harness.text.words import terms

_REVERSED = re.compile(r"\b(?:(?:no|not|never|only|not all) |non-?|un)$")


def changes(golden: Golden, catalog: Catalog) -> Iterator[str]:
    """Evidence is looked for in whole entries, so chunking and edits elsewhere change nothing."""
    named = golden.reference_context_ids
    if gone := [name for name in named if name not in catalog.by_id]:
        yield f"The catalog no longer has the entry {', '.join(gone)}."
        return
    for quote in golden.reference_contexts:
        if not any(_is_intact(quote, entry, whole=golden.whole_quotes) for entry in catalog.holding(quote, named)):
            yield f'Its evidence has changed. Was: "{quote}" Now: {_successor(quote, golden, catalog)}'


def _is_intact(quote: str, entry: Entry, *, whole: bool) -> bool:
    """A person may quote part of a sentence. One that starts with a capital still did not follow a `No`."""
    if whole:
        return stands_whole(entry.content, quote)
    opens = quote[:1].isupper() and quote not in entry.content
    return not opens or any(not _REVERSED.search(before) for before, _ in surroundings(entry.content, quote))


def _successor(quote: str, golden: Golden, catalog: Catalog) -> str:
    """The text that has most likely taken a quotation's place."""
    length, asked = len(all_sentences(quote)), set(terms(golden.user_input))
    shape, options = _shape(quote), []
    for entry in [catalog.by_id[name] for name in golden.reference_context_ids] or catalog.likeliest(quote, 5):
        sentences = all_sentences(entry.text)
        texts = [" ".join(sentences[start : start + length]) for start in range(len(sentences))]
        options += [(_likeness(shape, _shape(text)), text, entry.id, sentences, at) for at, text in enumerate(texts)]
    best = max((option[0] for option in options), default=0)
    if best < 110:
        return "nothing like it."
    # Lines that differ only in their figures are told apart by what they stand under.
    *_, text, name = max(
        (nearness(sentences, at, asked), _likeness(quote, text), text, name)
        for likeness, text, name, sentences, at in options
        if likeness == best
    )
    return f'"{text}" ({name})'


def _shape(text: str) -> str:
    """With one mark for each figure but those in names, such as `Phone 15 costs`."""
    return re.sub(r"(?<![a-zA-Z] )(?<!\w)\d+(?:[.,]\d+)*", "0", text)


def _likeness(first: str, second: str) -> float:
    return fuzz.ratio(first, second) + fuzz.partial_ratio(first, second)
