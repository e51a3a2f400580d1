"""BM25 search."""

from collections.abc import Iterable

import numpy as np

from harness.retrieval.ranking import best
from harness.text.language import ENGLISH, Language


class Keywords:
    def __init__(self, texts: Iterable[str], language: Language = ENGLISH) -> None:
        import bm25s

        self._terms = terms = language.terms
        self._vocabulary: dict[str, int] = {"": 0}
        documents = [
            [self._vocabulary.setdefault(term, len(self._vocabulary)) for term in terms(text)] or [0] for text in texts
        ]
        self._size = len(documents)
        self._index = bm25s.BM25()
        self._index.index((documents, self._vocabulary), show_progress=False)

    def search(self, query: str, depth: int) -> dict[int, float]:
        """The scores of the best texts, by position. Among equals the earlier wins."""
        known = [self._vocabulary[term] for term in dict.fromkeys(self._terms(query)) if term in self._vocabulary]
        scores = self._index.get_scores_from_ids(known) if known else np.zeros(self._size)
        return best(scores, depth)
