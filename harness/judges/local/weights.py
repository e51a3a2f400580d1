"""The local judge's fitted parameters: one small logistic model for each decision."""

import json
import logging
import math
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from harness.errors import HarnessError
from harness.judges.local.kits import ENGLISH_KIT, Kit
from harness.records import Record
from harness.text.reading import read_text

log = logging.getLogger(__name__)
FITTED = "judge.json"  # in a workspace, from `calibrate --fit`


class Logistic(Record):
    bias: float
    weights: dict[str, float]

    def __call__(self, features: dict[str, float]) -> float:
        total = self.bias + sum(weight * features[name] for name, weight in self.weights.items())
        return 1 / (1 + math.exp(-total))


class Leniency(Record):
    """Log-odds that are added to each claim's, to suit the people of one workspace."""

    evidence: float = 0.0
    answer: float = 0.0


class Weights(Record):
    """`evidence` and `answer` judge a claim against contexts and against another answer; `whole` all of a response."""

    evidence: Logistic
    answer: Logistic
    whole: Logistic
    usefulness: Logistic
    bearing: Logistic
    relevancy: Logistic
    leniency: Leniency = Leniency()

    @classmethod
    def load(cls, path: Path | None = None, kit: Kit = ENGLISH_KIT) -> Self:
        """The shipped weights, with those in a file over them."""
        shipped = json.loads(kit.weights.read_bytes())
        try:
            own = json.loads(read_text(path)) if path else {}
            if "role" in own:
                log.warning(
                    "%s holds weights for release 1's judge, and is not used. Run `harness calibrate --fit`.", path
                )
                own = {}
            return cls.model_validate(shipped | own)
        except (ValueError, TypeError, ValidationError) as error:
            raise HarnessError(f"{path} holds no weights for the local judge. Delete it, or fit them again.") from error
