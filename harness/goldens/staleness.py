"""Says how the catalog has moved under a golden's evidence."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from harness.formats.catalogs.catalog import Entry
from harness.goldens.quoting import nearness
from harness.records import Golden
from harness.retrieval.evidence import Catalog
from harness.text.language import Language
from harness.text.phrases import stands_whole, surroundings
from harness.text.words import terms

_REVERSED = re.compile(r"\b(?:(?:no|not|never|only|not all) |non-?|un)$")


def changes(golden: Golden, catalog: Catalog) -> Iterator[str]:
    """Evidence is looked for in whole entries, so chunking and edits elsewhere change nothing."""
    if gone := [name for name in golden.reference_context_ids if name not in catalog.by_id]:
        yield f"The catalog no longer has the entry {', '.join(gone)}."
        return
    for quote, moved_to in moved(golden, catalog):
        now = f'"{moved_to[0]}" ({moved_to[1]})' if moved_to else "nothing like it."
        yield f'Its evidence has changed. Was: "{quote}" Now: {now}'


def moved(golden: Golden, catalog: Catalog) -> Iterator[tuple[str, tuple[str, str] | None]]:
    """Each quotation that is no longer there, with the text that took its place and that text's entry."""
    for quote in golden.reference_contexts:
        holding = catalog.holding(quote, golden.reference_context_ids)
        if not any(_is_intact(quote, entry, catalog.language, whole=golden.whole_quotes) for entry in holding):
            yield quote, _successor(quote, golden, catalog)


def outdated_expectations(old: Golden, new: Golden) -> Iterator[str]:
    """The expectations that hold a figure or a word which the evidence had, and has no more."""
    was, now = (set(terms(" ".join(golden.reference_contexts))) for golden in (old, new))
    lost = was - now - set(terms(new.user_input)) if now else set()
    for name in ("reference", "also_correct", "expected_facts", "must_include"):
        value = getattr(new, name)
        for text in [value] if isinstance(value, str) else value or ():
            if value == getattr(old, name) and lost.intersection(terms(text)):
                yield f'The evidence has changed, and `{name}` still has "{text}".'


def _is_intact(quote: str, entry: Entry, language: Language, *, whole: bool) -> bool:
    """A person may quote part of a sentence. One that starts with a capital still did not follow a `No`.

    In another language than English, any word before it may be that `No`.
    """
    if whole:
        return stands_whole(entry.content, quote)
    opens = quote[:1].isupper() and quote not in entry.content
    reverses = _REVERSED if language.is_english else re.compile(r"\w ?$")
    befores = [before for before, _ in surroundings(entry.content, quote)]  # none if only its markup differs
    return not opens or not befores or not all(map(reverses.search, befores))


def _successor(quote: str, golden: Golden, catalog: Catalog) -> tuple[str, str] | None:
    """The text that has most likely taken a quotation's place."""
    language = catalog.language
    length, asked = len(language.sentences(quote)), set(language.terms(golden.user_input))
    shape, options = _shape(quote), []
    for entry in [
        catalog.by_id[name] for name in golden.reference_context_ids if name in catalog.by_id
    ] or catalog.likeliest(quote, 5):
        sentences = language.sentences(entry.text)
        texts = [" ".join(sentences[start : start + length]) for start in range(len(sentences))]
        options += [(_likeness(shape, _shape(text)), text, entry.id, sentences, at) for at, text in enumerate(texts)]
    best = max((option[0] for option in options), default=0)
    if best < 110:
        return None
    # Lines that differ only in their figures are told apart by what they stand under.
    *_, text, name = max(
        (nearness(sentences, at, asked, language), _likeness(quote, text), text, name)
        for likeness, text, name, sentences, at in options
        if likeness == best
    )
    return text, name


def _shape(text: str) -> str:
    """With one mark for each figure but those in names, such as `Phone 15 costs`."""
    return re.sub(r"(?<![a-zA-Z] )(?<!\w)\d+(?:[.,]\d+)*", "0", text)


def _likeness(first: str, second: str) -> float:
    return fuzz.ratio(first, second) + fuzz.partial_ratio(first, second)
