"""The retrievers on SQuAD 2.0, and what a sweep costs: `python -m benchmarks.retrieval DATA`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import harness
from benchmarks.common import print_table, scratch, timed_command
from harness.report.figures import interval, seconds


def main(folder: Path) -> None:
    goldens, catalog = (folder.resolve() / "squad2" / name for name in ("goldens.jsonl", "catalog.jsonl"))
    flags = "--goldens", goldens, "--catalog", catalog, "--retrieval-only"
    one, grid = ("run", *flags), ("sweep", *flags, "--retriever", "dense,bm25,hybrid", "--top-k", "1,3,5,10")
    with scratch() as first, scratch() as second:
        # The first command in a workspace builds the index, and the others find it there.
        new, *built = [(timed_command(first, *one), timed_command(second, *grid)) for _ in range(4)]
        times: dict[str, Any] = {"new": new, "built, median of 3": np.median(built, axis=0)}
        print_table(
            ["Index", "One hybrid run", "3 x 4 sweep", "Ratio"],
            ([label, f"{a:.1f} s", f"{b:.1f} s", f"{b / a:.2f}"] for label, (a, b) in times.items()),
        )
        names = ["dense", "mmr", "bm25", "hybrid", "rerank"]
        runs = harness.sweep(
            workspace=first,
            goldens=goldens,
            catalog=catalog,
            retrieval_only=True,
            retriever=names,
            top_k=[1, 3],
            metric="retrieval_hit",
        )["runs"]
    print_table(
        ["Retriever", "Hit rate at 1", "At 3", "Latency"],
        (
            [
                pair[0]["retriever"],
                *(f"{run['score']['value']:.3f} {interval(run['score'])}" for run in pair),
                seconds(pair[0]["score"]["latency_s"]),
            ]
            for pair in zip(runs[::2], runs[1::2], strict=True)
        ),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
