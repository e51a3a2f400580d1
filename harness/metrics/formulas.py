"""The arithmetic of the metrics."""

import math
from collections.abc import Collection, Sequence
from itertools import accumulate, combinations
from statistics import fmean


def share(verdicts: Sequence[bool]) -> float:
    return sum(verdicts) / len(verdicts)


def average_precision(useful: Sequence[bool]) -> float:
    """The mean of precision@i over the useful ranks i; 0 if there are none."""
    useful_so_far = accumulate(map(int, useful))
    precisions = [count / rank for rank, (count, hit) in enumerate(zip(useful_so_far, useful, strict=True), 1) if hit]
    return fmean(precisions) if precisions else 0.0


def claim_f1(response: Sequence[bool], reference: Sequence[bool]) -> float:
    """Computes RAGAS's F1: the response's right claims, against its wrong ones and those that it left out."""
    right = sum(response)
    return 2 * right / (2 * right + (len(response) - right) + (len(reference) - sum(reference))) if right else 0.0


def correctness(response: Sequence[bool], reference: Sequence[bool], similarity: float, weight: float = 0.25) -> float:
    return (1 - weight) * claim_f1(response, reference) + weight * min(1.0, max(0.0, similarity))


def noise(supported: Sequence[bool], right: Sequence[bool]) -> float:
    return share([taken and not is_right for taken, is_right in zip(supported, right, strict=True)])


def ndcg(ranks: Sequence[int | None], retrieved: int) -> float:
    """A rank gains when it is the first to hold some evidence. Ideally each missing piece takes one more rank."""
    gaining = {rank for rank in ranks if rank}
    ideal = min(len(gaining) + sum(rank is None for rank in ranks), retrieved)
    best = sum(1 / math.log2(rank + 1) for rank in range(1, ideal + 1))
    return sum(1 / math.log2(rank + 1) for rank in sorted(gaining)) / best if best else 0.0


def graded_ndcg(ranks: Sequence[int | None], gains: Sequence[int], retrieved: int) -> float:
    """Computes nDCG as trec_eval does, where a document gains its grade."""
    best = sum(gain / math.log2(rank + 1) for rank, gain in enumerate(sorted(gains, reverse=True)[:retrieved], 1))
    return (
        sum(gain / math.log2(rank + 1) for rank, gain in zip(ranks, gains, strict=True) if rank) / best if best else 0.0
    )


def consistency(results: Sequence[Collection[str] | None]) -> float:
    """The mean pairwise Jaccard index: 1 for two empty sets, and 0 where a reply was unreadable (None)."""

    def jaccard(first: Collection[str] | None, second: Collection[str] | None) -> float:
        if first is None or second is None:
            return 0.0
        either = {*first, *second}
        return len(set(first) & set(second)) / len(either) if either else 1.0

    return fmean(jaccard(*pair) for pair in combinations(results, 2))
