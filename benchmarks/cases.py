"""The judge on answers with known outcomes: `python -m benchmarks.cases FILE...`."""

import sys
from pathlib import Path
from typing import Any

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch

COLUMNS = ["File", "Judge", "Right outcomes", "False passes", "False fails", "Sure, and right", "Sent on", "Wrong"]
_ANSWER_KEY = ("passes", "label", "bad_text", "unsupported_spans")


def line(path: Path, judge: str = "local", **options: Any) -> list[str]:
    rows = data.rows(path)
    cases = [{name: value for name, value in row.items() if name not in _ANSWER_KEY} for row in rows]
    metrics = "faithfulness,answer_completeness,abstention" if "passes" in rows[0] else "faithfulness"
    with scratch(shared_cache=True) as folder:
        results = harness.score(
            cases, workspace=folder, name=folder.name.strip("_"), metrics=metrics, judge=judge, **options
        )
    truth = {row["id"]: bool(row.get("passes", row.get("label"))) for row in rows}
    # Where people labelled only faithfulness, a response that declines has nothing unfaithful in it.
    passed = {
        row.id: bool(row.passed) if "passes" in rows[0] else row.scores["faithfulness"].passed is not False
        for row in results.scores
    }
    wrong = [name for name in truth if passed[name] != truth[name]]
    sure = [row.id for row in results.scores if not row.is_unsure]
    cascade, good = results.summary.cascade, sum(truth.values())
    return [
        path.name,
        judge,
        f"{len(rows) - len(wrong)} of {len(rows)}",
        f"{sum(not truth[name] for name in wrong)} of {len(rows) - good}",
        f"{sum(truth[name] for name in wrong)} of {good}",
        f"{len(sure)}, {len(set(sure) - set(wrong))}",
        str(cascade.sent) if cascade else "",
        ", ".join(wrong),
    ]


if __name__ == "__main__":
    print_table(COLUMNS, (line(Path(name)) for name in sys.argv[1:]))
