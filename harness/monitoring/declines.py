"""Tells declines from answers by their wording, quickly enough to read every trace of a log.

It is a logistic model of words and pairs of words, which `benchmarks.training.declines` fits to the checker's corpus.
"""

import json
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path

from harness.text.thinking import without_thinking
from harness.text.words import words

WEIGHTS = Path(__file__).with_name("declines.json")
BIAS = ""
_OPENING_CHARACTERS = 200
_FIRST_WORDS = 8


def features(response: str) -> set[str]:
    """The words of a response's opening and their pairs. The first few count again, marked with `^`."""
    opening = ["0" if word[0].isdigit() else word for word in words(response[:_OPENING_CHARACTERS])]
    pairs = [" ".join(pair) for pair in pairwise(opening)]
    first = [f"^{text}" for text in opening[:_FIRST_WORDS] + pairs[:_FIRST_WORDS]]
    return {*opening, *pairs, *first, f"length {min(len(response), 800) // 100}"}


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS.read_bytes()))


@lru_cache(maxsize=4096)
def declines(response: str) -> bool:
    """An empty response declines too."""
    response, weights = without_thinking(response).strip(), _weights()
    return not response or weights[BIAS] + sum(weights.get(name, 0.0) for name in features(response)) > 0
