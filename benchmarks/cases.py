"""The judge on model-written answers with known outcomes: `python -m benchmarks.cases FILE...`."""

import sys
from pathlib import Path

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch


def line(path: Path) -> list[str]:
    rows = data.rows(path)
    with scratch(shared_cache=True) as folder:
        scores = harness.score(rows, workspace=folder, metrics="faithfulness,answer_completeness,abstention").scores
    wrong = [row for row, own in zip(rows, scores, strict=True) if bool(own.passed) != row["passes"]]
    false_passes = sum(not row["passes"] for row in wrong)
    return [
        path.name,
        f"{len(rows) - len(wrong)} of {len(rows)}",
        str(false_passes),
        ", ".join(row["id"] for row in wrong),
    ]


if __name__ == "__main__":
    print_table(["File", "Right outcomes", "False passes", "Wrong"], (line(Path(name)) for name in sys.argv[1:]))
