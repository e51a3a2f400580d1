"""A sweep's own search beside the full grid: `python -m benchmarks.sweeps DATA [GOLDENS]`.

Each starts in an empty workspace, on so many goldens to choose on and as many others to test on.
"""

import sys
import time
from pathlib import Path
from typing import Any

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch
from harness.config import Suite
from harness.records import Sweep, digest
from harness.sweeps.searching import RETRIEVERS, TOP_KS, chunk_sizes


def line(folder: Path, count: int) -> list[Any]:
    rows = [
        row for row in data.rows(folder / "goldens.jsonl") if row.get("reference_context_ids") and row.get("reference")
    ]
    rows = sorted(rows, key=lambda row: digest(row["id"]))[: 2 * count]
    goldens = [row | {"split": ("dev", "test")[number % 2]} for number, row in enumerate(rows)]
    options: dict[str, Any] = {
        "goldens": goldens,
        "catalog": folder.resolve() / "catalog.jsonl",
        "retrieval_only": True,
    }

    def swept(workspace: Path, **grid: Any) -> tuple[Sweep, float]:
        start = time.process_time()
        return harness.sweep(workspace=workspace, **options, **grid), time.process_time() - start

    with scratch() as first, scratch() as second:
        searched, search_s = swept(first)
        grid, grid_s = swept(second, grid={"chunk_size": chunk_sizes(Suite())}, retriever=RETRIEVERS, top_k=TOP_KS)
        best = next(run for run in grid.runs if run.name == grid.best)
        settings: dict[str, Any] = {"retriever": best.retriever, "top_k": best.top_k, "set": best.settings}
        tested = harness.run(workspace=second, split="test", **options, **settings).summary.suites["default"]
    return [
        f"{folder.name} ({len(goldens) // 2})",
        searched.recommended.removeprefix(f"{searched.name}-"),
        f"{searched.test.mean:.3f}" if searched.test else "",
        grid.best.removeprefix(f"{grid.name}-"),
        f"{tested.metrics['retrieval_recall'].mean:.3f}",
        f"{search_s:.0f} s, {grid_s:.0f} s",
    ]


if __name__ == "__main__":
    names = sys.argv[3:] or ["squad2", "clapnq", "conversations"]
    print_table(
        ["Set", "The search chose", "On test", "The grid's best", "On test", "Processor time of each"],
        (line(Path(sys.argv[1], name), int(sys.argv[2]) if sys.argv[2:] else 100) for name in names),
    )
