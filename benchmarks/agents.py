"""Our outcome on tau-bench's trajectories, beside the set's own reward: `python -m benchmarks.agents DATA`."""

import sys
from pathlib import Path

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch
from harness.analysis.rows import golden_means
from harness.records import Json

_WRITING = ["book_*", "cancel_*", "update_*", "send_*"]


def agreement(rows: list[Json], **expectations: list[str]) -> str:
    cases = [{name: row[name] for name in ("id", "messages", "expected_tools")} | expectations for row in rows]
    with scratch() as folder:
        results = harness.score(cases, workspace=folder, metrics="tool_recall,tool_limits")
        passed = golden_means(results.rows, "pass_rate", lost=0.0)
    return f"{sum(passed[row['id']] == row['label'] for row in rows)} of {len(rows)}"


if __name__ == "__main__":
    trajectories = data.rows(Path(sys.argv[1], "agents.jsonl"))
    failures = sum(not row["label"] for row in trajectories)
    print_table(
        ["Outcome from", "Equals the reward"],
        [
            ["the expected calls", agreement(trajectories)],
            ["those, with other writing calls forbidden", agreement(trajectories, forbidden_tools=_WRITING)],
            ["the commoner reward, always", f"{max(failures, len(trajectories) - failures)} of {len(trajectories)}"],
        ],
    )
