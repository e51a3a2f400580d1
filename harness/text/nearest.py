"""Finds the sentence of a text that shares most words with another."""

from collections import Counter, defaultdict

from harness.text.sentences import all_sentences
from harness.text.words import terms

# A word that stands in more sentences than this points at none of them, so only its first ones are counted.
_MOST_PLACES = 20


class SentenceIndex:
    def __init__(self, text: str) -> None:
        self.sentences = all_sentences(text)
        self._places: dict[str, list[int]] = defaultdict(list)
        for position, sentence in enumerate(self.sentences):
            for term in set(terms(sentence)):
                self._places[term].append(position)

    def nearest(self, text: str) -> list[str]:
        """That sentence, the earliest among equals; or none if the text is empty."""
        shared = Counter(place for term in set(terms(text)) for place in self._places.get(term, ())[:_MOST_PLACES])
        best = min(shared, key=lambda place: (-shared[place], place), default=0)
        return self.sentences[best : best + 1]
