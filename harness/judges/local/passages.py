"""Finds the sentences that decide a claim, to show beside its verdict."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness.models.encoder import SentenceEncoder
from harness.text import records, statements
from harness.text.language import ENGLISH, Language
from harness.text.scripts import STOPS, length
from harness.text.statements import Statement

_SHORTLIST, _SHORTLIST_ACROSS = 4, 80  # sentences; between two languages, shared words say little of which are near
_MOST_DECIDING = 3


@dataclass(frozen=True, eq=False)
class Sentence:
    """A sentence, a row or a field of one passage. `title_terms` are those of the title and heading above it."""

    text: str
    passage: int
    start: int
    end: int
    terms: frozenset[str]
    title_terms: frozenset[str]


def _titled(passage: str, language: Language) -> Iterator[tuple[str, Statement]]:
    """Each statement of a passage, with its title and its heading."""
    if (fields := records.of_json(passage)) is not None:
        yield from ((item.lead, item) for item in fields)
        return
    items = statements.of_document(passage, language.code)
    title = heading = ""
    for index, item in enumerate(items):
        is_line = passage[item.end : item.end + 1] in "\r\n" and item.text[-1:] not in STOPS
        if index == 0 and len(items) > 1 and is_line and item.kind != "code" and length(item.text) <= 12:
            title = item.text
        elif item.kind == "heading" and length(item.text) <= 8 and index + 1 < len(items):
            heading = item.text
        elif item.text:
            yield f"{title} {item.lead or heading}", item


class Evidence:
    """Some passages, cut into sentences and indexed by their terms."""

    def __init__(self, passages: Sequence[str], language: Language = ENGLISH) -> None:
        self.language = language
        self.sentences = [
            Sentence(item.text, number, item.start, item.end, self._terms(item.text), self._terms(title))
            for number, passage in enumerate(passages)
            for title, item in _titled(passage, language)
        ]
        self._counts = Counter(term for sentence in self.sentences for term in sentence.terms | sentence.title_terms)

    def _terms(self, text: str) -> frozenset[str]:
        return frozenset(self.language.terms(text))

    def _weight(self, terms: Iterable[str]) -> float:
        return math.fsum(1 + math.log(len(self.sentences) / self._counts[term]) / 2 for term in terms)

    def _against(self, doubted: Statement) -> list[Sentence]:
        """A claim's own words, said of something else, do not decide against it. Those under its own heading may."""
        others = [sentence for sentence in self.sentences if sentence.text != doubted.text]
        subject = self._terms(doubted.lead)
        return [sentence for sentence in others if subject <= sentence.title_terms] or others

    def deciding(
        self, claim: str, topic: str, encoder: SentenceEncoder, *, across: bool, doubted: Statement | None
    ) -> list[Sentence]:
        """The sentence nearest to a claim, and others that add its words. `topic` is what the claim is said of.

        Nearness in meaning decides among the closest by words, since a paraphrase has few words of its source.
        """
        wanted, about = self._terms(claim), self._terms(topic) - self._terms(claim)

        def shared(sentence: Sentence) -> float:
            own, titled = sentence.terms | sentence.title_terms, 0.5 * self._weight(about & sentence.title_terms)
            gain = self._weight(wanted & own) + 0.3 * self._weight(about & own) + titled
            return float(gain / (length(sentence.text) + 20) ** 0.25)

        nearness = {sentence: shared(sentence) for sentence in (self._against(doubted) if doubted else self.sentences)}
        shortlist = sorted(nearness, key=nearness.__getitem__, reverse=True)
        shortlist = shortlist[: _SHORTLIST_ACROSS if across else _SHORTLIST]
        if len(shortlist) > 1 and (across or nearness[shortlist[1]] >= 0.6 * nearness[shortlist[0]]):
            most, meaning = nearness[shortlist[0]] or 1, encoder.vector(claim)
            shortlist.sort(key=lambda item: -nearness[item] / most - float(encoder.vector(item.text) @ meaning))
        deciding = shortlist[:1]
        for sentence in shortlist[1:]:
            if (sentence.terms & wanted).difference(*(known.terms | known.title_terms for known in deciding)):
                deciding.append(sentence)
        return deciding[:_MOST_DECIDING]
