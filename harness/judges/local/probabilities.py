"""Turns a reader's outputs into the probability that a person would agree."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import ConfigDict

from harness.errors import HarnessError
from harness.records import Record
from harness.text.reading import read_text

FITTED = "judge.json"  # in a workspace, from `calibrate --fit`
_SUREST = 1e-5


def log_odds(probability: float) -> float:
    bounded = min(max(probability, _SUREST), 1 - _SUREST)
    return math.log(bounded / (1 - bounded))


def probability_of(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def at_least(probabilities: Sequence[float], wanted: float) -> float:
    """The probability that this share of some independent events happens."""
    counts = [1.0]
    for chance in probabilities:
        counts = [
            without * (1 - chance) + fewer * chance for without, fewer in zip([*counts, 0], [0, *counts], strict=True)
        ]
    return sum(counts[math.ceil(wanted * len(probabilities) - 1e-9) :])


class Scaling(Record):
    """A straight line through a reader's log-odds. The default leaves them as they are."""

    model_config = ConfigDict(extra="forbid")

    slope: float = 1.0
    offset: float = 0.0

    def __call__(self, chance: float, leniency: float) -> float:
        """A chance of nothing stays so: it comes from a veto, or from having no evidence."""
        return probability_of(self.slope * log_odds(chance) + self.offset + leniency) if chance else 0.0


class Leniency(Record):
    """Log-odds that are added to suit the people of one workspace: against contexts, and against another answer."""

    evidence: float = 0.0
    answer: float = 0.0

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(json.loads(read_text(path))["leniency"])
        except (ValueError, TypeError, KeyError) as error:
            raise HarnessError(
                f"{path} holds no leniency for the local judge. Run `harness calibrate --fit`, or delete the file."
            ) from error
