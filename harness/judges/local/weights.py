"""The local judge's fitted parameters: one small linear model for each decision."""

import math
from pathlib import Path
from typing import Literal

import numpy as np

from harness.judges.local.features import Reader
from harness.models.encoder import Vector
from harness.records import Record

PATH = Path(__file__).with_name("weights.json")
Role = Literal["claim", "filler", "decline"]


class Linear(Record):
    bias: float
    weights: dict[str, float]

    def __call__(self, features: dict[str, float]) -> float:
        return self.bias + sum(weight * features[name] for name, weight in self.weights.items())


class Logistic(Record):
    """A probability. With two parts, both must be satisfied: one cannot make up for the other's objection."""

    parts: list[Linear]

    def __call__(self, features: dict[str, float]) -> float:
        return 1 / (1 + math.exp(-min(part(features) for part in self.parts)))


class RoleProbe(Record):
    """Tells claims from courtesies and from declining to answer.

    The first stage reads a sentence's embedding. Where it is unsure, `second` adds what entailment says of it.
    """

    bias: dict[Role, float]
    weights: dict[Role, list[float]]
    second: dict[Role, Linear] = {}

    def first(self, vector: Vector) -> dict[str, float]:
        """The log-probability of each role."""
        scores = {role: self.bias[role] + float(np.dot(self.weights[role], vector)) for role in self.bias}
        total = float(np.logaddexp.reduce(list(scores.values())))
        return {role: score - total for role, score in scores.items()}

    @staticmethod
    def is_unsure(first: dict[str, float]) -> bool:
        return max(first.values()) < math.log(0.95)

    def __call__(self, sentence: str, reader: Reader) -> Role:
        first = self.first(reader.role(sentence))
        if not self.is_unsure(first):
            return max(self.bias, key=first.__getitem__)
        features = first | reader.manner(sentence)
        return max(self.second, key=lambda role: self.second[role](features))


class Weights(Record):
    role: RoleProbe
    support: Logistic
    agreement: Logistic
    match: Logistic
    usefulness: Logistic
    relevancy: Logistic

    @classmethod
    def load(cls, path: Path = PATH) -> "Weights":
        return cls.model_validate_json(path.read_bytes())
