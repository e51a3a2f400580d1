"""Chooses the few sentences that a claim should be checked against."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from harness.judges import statements
from harness.models.encoder import SentenceEncoder
from harness.text.words import is_number, terms, words

_MAX_SENTENCES = 4
_MAX_WORDS = 110
_SHORTLIST = 8
_SUM = re.compile(
    r"(\d+(?:\.\d+)?) ([a-z]+s)\b[^.\d]{0,40}\b(?:plus|and another|and an (?:extra|additional)|and a further)\b"
    r"[^.\d]{0,20}(\d+(?:\.\d+)?)(?: more)?(?: \2| (?:with|from|in)\b|[,.])"
)


@dataclass(frozen=True)
class Sentence:
    text: str
    span: str
    title: str
    passage: int
    position: int
    terms: frozenset[str]


def _with_total(sentence: str) -> str:
    """Spells out a sum such as `6 hours plus 18`, which an entailment model cannot do."""
    match = _SUM.search(sentence)
    return f"{sentence} That is {float(match[1]) + float(match[3]):g} {match[2]} in total." if match else sentence


def trigrams(text: str) -> set[tuple[str, ...]]:
    """Runs of three words, function words included: the mark of a close copy."""
    found = words(text)
    return set(zip(found, found[1:], found[2:], strict=False))


def quantities(text: str) -> set[tuple[str, str]]:
    """Each number with the term that follows it, which is often its unit."""
    return {pair for pair in pairwise(terms(text)) if is_number(pair[0])}


def _title(passage: str) -> str:
    first, _, rest = passage.strip().partition("\n")
    is_title = rest and len(first.split()) <= 12 and not re.search(r"[.!?:|]\s*$", first)
    return first.lstrip("# ").strip() if is_title else ""


class Evidence:
    """Some passages, cut into sentences and indexed by their terms. Term weights come from these passages alone."""

    def __init__(self, passages: Sequence[str]) -> None:
        self.sentences: list[Sentence] = []
        self.passage_terms: list[set[str]] = []
        self.bigrams: set[tuple[str, str]] = set()
        self.trigrams = {run for passage in passages for run in trigrams(passage)}
        for index, passage in enumerate(passages):
            title = _title(passage)
            title_terms = frozenset(terms(title))
            self.passage_terms.append(set(title_terms))
            body = passage.strip().partition("\n")[2] if title else passage
            for item in statements.split(body, keep_headings=True):
                text = _with_total(item.text)
                found = terms(text)
                self.bigrams.update(pairwise(found))
                self.passage_terms[index].update(found)
                position = len(self.sentences)
                self.sentences.append(Sentence(text, item.span, title, index, position, title_terms.union(found)))
        self.terms: set[str] = set().union(*self.passage_terms)
        self._counts = Counter(term for sentence in self.sentences for term in sentence.terms)

    def _weight(self, found: frozenset[str] | set[str]) -> float:
        return math.fsum(1 + math.log(len(self.sentences) / self._counts[term]) / 2 for term in found)

    def repeats(self, claim: str) -> Sentence | None:
        """The sentence that a claim repeats word for word, which needs no model to check."""
        spelt, wanted = words(claim), set(terms(claim))
        return next((item for item in self.sentences if wanted <= item.terms and words(item.text) == spelt), None)

    def choose(self, claim: str, question: str, encoder: SentenceEncoder) -> tuple[list[Sentence], float]:
        """The sentence nearest in words and meaning, then those that cover what it lacks; and its cosine."""
        wanted, asked = frozenset(terms(claim)), frozenset(terms(question))
        total = self._weight(wanted & self.terms) or 1.0
        overlap = {
            sentence: (self._weight(wanted & sentence.terms) + 0.2 * self._weight((asked - wanted) & sentence.terms))
            / total
            for sentence in self.sentences
        }
        shortlist = sorted(self.sentences, key=lambda sentence: -overlap[sentence])[:_SHORTLIST]
        vector = encoder.vector(claim)
        cosine = {sentence: float(encoder.vector(sentence.text) @ vector) for sentence in shortlist}
        shortlist.sort(key=lambda sentence: -overlap[sentence] - cosine[sentence])
        chosen = shortlist[:1]
        missing = wanted - chosen[0].terms
        while missing and len(chosen) < _MAX_SENTENCES:
            room = _MAX_WORDS - sum(len(sentence.text.split()) for sentence in chosen)
            useful = [item for item in self.sentences if missing & item.terms and len(item.text.split()) <= room]
            if not useful:
                # What is left may be said in other words, most likely by the runner-up.
                chosen += [item for item in shortlist[1:2] if len(chosen) == 1 and len(item.text.split()) <= room]
                break
            chosen.append(max(useful, key=lambda item: self._weight(missing & item.terms) / total + overlap[item] / 2))
            missing -= chosen[-1].terms
        return sorted(chosen, key=lambda sentence: sentence.position), max(cosine.values())

    def window(self, wanted: frozenset[str], max_words: int) -> list[Sentence]:
        """The stretch of one passage that covers most of `wanted`."""
        best: list[Sentence] = []
        best_weight = -1.0
        current: list[Sentence] = []
        for sentence in self.sentences:
            current = [item for item in current if item.passage == sentence.passage] + [sentence]
            while len(current) > 1 and sum(len(item.text.split()) for item in current) > max_words:
                current.pop(0)
            weight = self._weight({term for item in current for term in item.terms & wanted})
            if weight > best_weight or current[0] is best[0]:
                best, best_weight = list(current), weight
        return best


def premise(chosen: Sequence[Sentence]) -> str:
    """Sentences as one text, each passage's under its title."""
    parts = []
    for before, sentence in zip([None, *chosen], chosen, strict=False):
        if sentence.title and (before is None or before.passage != sentence.passage):
            parts.append(f"{sentence.title}:")
        parts.append(sentence.text if sentence.text[-1] in '.!?"' else f"{sentence.text}.")
    return " ".join(parts)
