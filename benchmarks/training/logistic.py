"""Fits one of the local judge's logistic models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from harness.judges.local.weights import Features, Logistic

Sample = tuple[Features, bool]
_AGAINST = ("new_", "unknown_")  # features that can only speak against a text
_EITHER_WAY = ("full",)
_STRENGTH = 150  # the fit is as free as it would be on so many samples, however many it has


@dataclass(frozen=True)
class Source:
    """`good` and `bad` are how much its good and its bad samples count in all."""

    samples: list[Sample]
    good: float
    bad: float

    def weights(self) -> list[float]:
        good_count = sum(label for _, label in self.samples)
        bad_count = len(self.samples) - good_count
        return [self.good / good_count if label else self.bad / bad_count for _, label in self.samples]


def fitted(sources: Sequence[Source]) -> Logistic:
    """A penalty spreads the weight over features that say the same, and a second fit restores its scale.

    A feature may only push the way that its name says. One that the data would turn round is left out.
    """
    samples = [sample for source in sources for sample in source.samples]
    counts = np.array([weight for source in sources for weight in source.weights()])
    counts /= counts.sum()
    names, labels = list(samples[0][0]), [label for _, label in samples]
    while True:
        rows = np.array([[features[name] for name in names] for features, _ in samples])
        spread = np.maximum(rows.std(axis=0), 0.2)
        direction = LogisticRegression(C=_STRENGTH).fit(rows / spread, labels, counts).coef_[0] / spread
        weights = dict(zip(names, direction.tolist(), strict=True))
        wrong = [name for name in names if name not in _EITHER_WAY and (weights[name] > 0) == name.startswith(_AGAINST)]
        if not wrong:
            break
        names.remove(max(wrong, key=lambda name: abs(weights[name])))
    scaled = LogisticRegression(C=1e4).fit((rows @ direction)[:, None], labels, counts)
    return Logistic(
        bias=round(float(scaled.intercept_[0]), 3),
        weights={name: round(weight * float(scaled.coef_[0, 0]), 3) for name, weight in weights.items()},
    )
