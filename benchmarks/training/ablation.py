"""What each aid to the checker earns on the held-back subjects: `python -m benchmarks.training.ablation`.

Each is taken out in turn, and nothing is trained or fitted again.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks import data
from benchmarks.common import print_table
from benchmarks.training import held_back
from benchmarks.training.held_back import Known
from harness.analysis.calibration import auroc
from harness.judges.local.bundles import ENGLISH_BUNDLE
from harness.judges.local.judge import Models
from harness.judges.local.weights import Leniency
from harness.storage.cache import Cache

_LOCAL = "harness.judges.local"
_NO_GAPS = {"new_share": 0.0, "new_nearby": 0.0, "new_count": 0.0}
_WITHOUT: dict[str, AbstractContextManager[Any]] = {
    "nothing": nullcontext(),
    "notes on figures": patch(f"{_LOCAL}.notes._figures_of", return_value=[]),
    "workings": patch(f"{_LOCAL}.notes.working_for", return_value=None),
    "notes on names in code": patch("harness.text.code.Term.is_in", return_value=True),
    "the vetoes": patch(f"{_LOCAL}.readings.PieceReading.is_vetoed", False),
    "a pronoun's subject": patch(f"{_LOCAL}.pieces._PRONOUNS", frozenset()),
    "the second reading": patch(f"{_LOCAL}.readings._DOUBT", 1.0),
    "word overlap": patch(f"{_LOCAL}.readings._gaps", return_value=_NO_GAPS),
}


def line(name: str, cases: list[Known], models: Models) -> list[str]:
    def chances(known: Known) -> list[tuple[bool, float]]:
        reader, ask = known.reader(models), known.against_contexts
        labelled = (reading for reading in reader.readings(ask) if reading.piece.text in known.pieces)
        return [(known.pieces[reading.piece.text], reader.chance(reading, ask)) for reading in labelled]

    with _WITHOUT[name]:
        truth, given = map(np.array, zip(*held_back.gathered(cases, chances), strict=True))
    return [
        name,
        f"{auroc(truth, given):.3f}",
        f"{(truth & (given <= 0.5)).sum()} of {truth.sum()}",
        f"{(~truth & (given > 0.5)).sum()} of {(~truth).sum()}",
    ]


def main() -> None:
    models = Models.of(ENGLISH_BUNDLE, Cache(data.CACHE), Leniency())
    cases = [known for known in held_back.written(in_english=True) if known.pieces]
    columns = ["Without", "AUROC", "True pieces failed", "False pieces passed"]
    print_table(columns, (line(name, cases, models) for name in _WITHOUT))


if __name__ == "__main__":
    main()
