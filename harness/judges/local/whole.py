"""What is measured to decide a response as a whole, from the probabilities that its pieces hold."""

import math
from collections.abc import Sequence
from statistics import fmean

from harness.judges.local.weights import Features, log_odds
from harness.text.words import share


def of_support(chances: Sequence[float], own_terms: set[str], known_terms: frozenset[str]) -> Features:
    return {
        "weakest": log_odds(min(chances)),
        "all_hold": log_odds(math.prod(chances)),
        "average": log_odds(fmean(chances)),
        "new_share": share(own_terms, own_terms - known_terms),
    }


def beside_reference(chances: Sequence[float], borne_out: Sequence[float]) -> Features:
    """`borne_out` has the probability that the reference says the same as each piece. It can only help."""
    helped = (log_odds(own) + max(0.0, log_odds(other)) for own, other in zip(chances, borne_out, strict=True))
    return {"weakest_beside_reference": min(helped)}


def of_completeness(chances: Sequence[float]) -> Features:
    """Most of a reference is enough, as at the default threshold for completeness."""
    return {"enough": log_odds(at_least(chances, 0.6)), "average": log_odds(fmean(chances))}


def at_least(probabilities: Sequence[float], wanted: float) -> float:
    """The probability that this share of some independent events happens."""
    counts = [1.0]
    for chance in probabilities:
        counts = [
            without * (1 - chance) + fewer * chance for without, fewer in zip([*counts, 0], [0, *counts], strict=True)
        ]
    return sum(counts[math.ceil(wanted * len(probabilities) - 1e-9) :])
