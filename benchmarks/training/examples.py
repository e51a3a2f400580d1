"""What the checker learns from."""

from dataclasses import dataclass

from benchmarks import data
from harness.judges.local.tasks import LABELS, Pair, Task
from harness.records import Json

SUPPORTED, UNSUPPORTED, CONTRADICTED = (frozenset({label}) for label in LABELS["verdict"])
NOT_SUPPORTED = UNSUPPORTED | CONTRADICTED


@dataclass(frozen=True)
class Example:
    """Any of `labels` is right: people who mark a claim as bad seldom say in which way."""

    task: Task
    pair: Pair
    labels: frozenset[str]


def for_training(rows: list[Json]) -> list[Json]:
    """Folds 0 to 2 train the checker, fold 3 fits the weights that follow it, and fold 4 is for measuring alone."""
    return [row for row in rows if data.fold(row["group"]) < 3]
