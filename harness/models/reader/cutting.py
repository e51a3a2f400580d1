"""Cuts long evidence down to what one reading holds. The readers were trained on evidence that was cut in this way."""

import math
import re
from collections import Counter
from collections.abc import Sequence

EVIDENCE_WORDS = 950  # marks count as words; more gains nothing
SENTENCE_END = re.compile(r"(?<=[.!?;。।])\s+|(?<=。)|\n+|(?<=[}\]],) ")
_WORD = re.compile(r"[\u0e00-\u0e7f]{1,3}|[\u3040-\u9fff]|[\w\u0900-\u097f]{1,30}|[^\w\s]")
_WINDOW_WORDS = 60
_AFTER_USE = 0.3  # what a term is still worth to a text, once a chosen window has it
_IF_CHOSEN = 0.6  # what a window is still worth, once it is chosen


def size(text: str) -> int:
    return len(_WORD.findall(text))


def _terms(text: str) -> set[str]:
    return {word[:6] for word in _WORD.findall(text.lower()) if word[0].isalnum()}


def _windows(passage: str) -> list[str]:
    """Whole sentences, joined up to about one window's length. A longer sentence is cut between its words."""
    windows: list[str] = []
    room = 0
    for sentence in filter(str.strip, SENTENCE_END.split(passage)):
        starts = [0, *(word.start() for word in _WORD.finditer(sentence))][:: 2 * _WINDOW_WORDS]
        for start, end in zip(starts, [*starts[1:], len(sentence)], strict=True):
            part = sentence[start:end]
            if windows and size(part) <= room:
                windows[-1] += f" {part}"
            else:
                windows.append(part)
                room = _WINDOW_WORDS
            room -= size(part)
    return windows


def within(budget: int, passages: Sequence[str], sought: Sequence[str]) -> list[str]:
    """The passages cut to `budget` words. Each sought text in turn takes the window that adds most of its words."""
    if sum(map(size, passages)) <= budget:
        return list(passages)
    windows = [(number, window) for number, passage in enumerate(passages) for window in _windows(passage)]
    terms = [_terms(window) for _, window in windows]
    counts = Counter(term for own in terms for term in own)
    rarity = {term: math.log(1 + len(windows) / count) for term, count in counts.items()}
    wanted = [{term: rarity[term] for term in _terms(text) if term in rarity} for text in sought]
    chosen: set[int] = set()
    while budget > 0 and len(chosen) < len(windows):
        for weights in wanted:
            best = _next_window(weights, terms, chosen)
            if best not in chosen and budget > 0:
                chosen.add(best)
                budget -= size(windows[best][1])
    kept: list[list[str]] = [[] for _ in passages]
    for number, window in (windows[index] for index in sorted(chosen)):
        kept[number].append(window)
    return [" ".join(own) for own in kept]


def _next_window(weights: dict[str, float], terms: Sequence[set[str]], chosen: set[int]) -> int:
    """The window that one sought text takes in its turn. The terms that it has then weigh less."""
    gains = [math.fsum(weights[term] for term in own & weights.keys()) for own in terms]
    best = max(range(len(terms)), key=lambda index: (gains[index] + 1e-6) * (_IF_CHOSEN if index in chosen else 1))
    for term in terms[best] & weights.keys():
        weights[term] *= _AFTER_USE
    if best in chosen and gains[best] < 0.5:
        return max((index for index in range(len(terms)) if index not in chosen), key=gains.__getitem__, default=best)
    return best
