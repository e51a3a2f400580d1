"""Picks the best few of many scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def best(scores: NDArray[Any], count: int) -> dict[int, float]:
    """The highest scores by position, best first. Among equals the earlier wins.

    The maxima of a few hundred groups give a floor that `count` scores reach, so only those above it are sorted.
    """
    count = min(count, len(scores))
    groups = min(8 * count, len(scores))
    maxima = scores[: len(scores) // groups * groups].reshape(-1, groups).max(axis=0)
    floor = np.partition(maxima, -count)[-count]
    above = np.flatnonzero(scores > floor)
    ordered = above[np.argsort(-scores[above], kind="stable")]
    chosen = np.concatenate([ordered, np.flatnonzero(scores == floor)[:count]])[:count]
    return dict(zip(chosen.tolist(), scores[chosen].tolist(), strict=True))
