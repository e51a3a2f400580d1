"""The local judge's fitted parameters: one small logistic model for each decision."""

import json
import logging
import math
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from harness.errors import HarnessError
from harness.judges.local.bundles import ENGLISH_BUNDLE, Bundle
from harness.records import Record
from harness.text.reading import read_text

log = logging.getLogger(__name__)
FITTED = "judge.json"  # in a workspace, from `calibrate --fit`
Features = dict[str, float]


def log_odds(probability: float) -> float:
    bounded = min(max(probability, 1e-3), 1 - 1e-3)
    return math.log(bounded / (1 - bounded))


def probability_of(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


class Logistic(Record):
    bias: float = 0.0
    weights: Features

    def __call__(self, features: Features) -> float:
        return probability_of(self.bias + sum(weight * features[name] for name, weight in self.weights.items()))


class Leniency(Record):
    """Log-odds that are added to each claim's, to suit the people of one workspace."""

    evidence: float = 0.0
    answer: float = 0.0


class Weights(Record):
    """`evidence` judges a claim against contexts, and `answer` against another answer.

    `faithful` judges all of a response by its contexts, and `complete` by its reference. `faithful_if_complete`
    takes the place of `faithful` for a response that gives its reference.
    """

    evidence: Logistic
    answer: Logistic
    faithful: Logistic
    complete: Logistic
    faithful_if_complete: Logistic
    usefulness: Logistic
    bearing: Logistic
    relevancy: Logistic
    leniency: Leniency = Leniency()

    @classmethod
    def load(cls, path: Path | None = None, bundle: Bundle = ENGLISH_BUNDLE) -> Self:
        """A bundle's weights, with the leniency that a workspace's file gives."""
        fitted = cls.model_validate_json(bundle.weights.read_bytes())
        if path is None:
            return fitted
        try:
            own = dict(json.loads(read_text(path)))
            leniency = Leniency.model_validate(own.pop("leniency", {}))
        except (ValueError, TypeError, ValidationError) as error:
            raise HarnessError(f"{path} holds no weights for the local judge. Delete it, or fit them again.") from error
        if own:
            log.warning(
                "%s holds weights for an earlier release's checker, and they are not used. "
                "Run `harness calibrate --fit`.",
                path,
            )
        return fitted.model_copy(update={"leniency": leniency})

    def for_other_checker(self) -> Self:
        """These were fitted to our checker, so another model's probabilities are taken as it gives them."""
        claim, whole = Logistic(weights={"support": 1.0}), Logistic(weights={"weakest": 1.0})
        complete = Logistic(weights={"enough": 1.0})
        unfitted = {"evidence": claim, "answer": claim, "faithful": whole, "faithful_if_complete": whole}
        return self.model_copy(update=unfitted | {"complete": complete})
