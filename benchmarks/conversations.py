"""Retrieval for follow-ups, on MTRAG-UN: `python -m benchmarks.conversations DATA`."""

import sys
from pathlib import Path

import harness
from benchmarks.common import print_table, scratch
from harness.analysis.summary import metric_figure
from harness.report.figures import interval


def main(folder: Path) -> None:
    files = {name: folder.resolve() / "conversations" / f"{name}.jsonl" for name in ("goldens", "catalog")}
    with scratch(shared_cache=True) as workspace, harness.Engine() as engine:

        def line(retriever: str, how: str) -> list[str]:
            spec = harness.RunSpec.of(
                files | {"workspace": workspace, "retriever": retriever, "set": {"follow_ups": how}}
            )
            rows = harness.run(spec, engine=engine, top_k=5, retrieval_only=True, metrics="retrieval_recall").rows
            found = metric_figure(rows, "retrieval_recall")
            return [retriever, how, f"{found['mean']:.3f} {interval(found)}"]

        lines = (line(retriever, how) for retriever in ("bm25", "hybrid") for how in ("last", "blend"))
        print_table(["Retriever", "`follow_ups`", "Recall at 5"], lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
