"""The processor time of everyday commands, beside other checkouts: `python -m benchmarks.commands DATA [CHECKOUT...]`.

Each command runs in a process of its own, with the models already downloaded. A short one is run five times, and the
best time counts.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks import data
from benchmarks.common import print_table, scratch

_APPLICATION = "def answer(question):\n    return 'yes'\n"
_TARGET_RUN = ["run", "--target", "app.py:answer", "--metrics", "exact_match", "--overwrite", "--name"]
_SHORT_COMMANDS = {
    "a target with exact metrics, on 14 goldens": [*_TARGET_RUN, "second"],
    "`history`": ["history"],
    "`compare`": ["compare", "first", "second"],
    "`goldens check`": ["goldens", "check"],
}


def processor_seconds(folder: Path, checkout: Path, *arguments: str | Path) -> float:
    """Runs Python in `folder`, with the package of `checkout`."""
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    before = os.times()
    subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def _short_commands(checkout: Path) -> dict[str, float]:
    with scratch() as folder:
        goldens = [{"id": n, "user_input": f"Is shelf {n} in stock?", "reference": "yes"} for n in range(14)]
        (folder / "goldens.json").write_text(json.dumps(goldens), encoding="utf-8")
        (folder / "app.py").write_text(_APPLICATION, encoding="utf-8")
        processor_seconds(folder, checkout, "-m", "harness", *_TARGET_RUN, "first")
        return {
            name: min(processor_seconds(folder, checkout, "-m", "harness", *command) for _ in range(5))
            for name, command in _SHORT_COMMANDS.items()
        }


def retrieval_seconds(checkout: Path, collection: Path) -> float:
    """Indexes a collection's catalog in a new workspace, and retrieves for its goldens."""
    with scratch() as folder:
        for name in ("goldens.jsonl", "catalog.jsonl"):
            shutil.copy(collection / name, folder)
        command = [
            "run",
            "--goldens",
            "goldens.jsonl",
            "--catalog",
            "catalog.jsonl",
            "--retrieval-only",
            "--top-k",
            "5",
        ]
        return processor_seconds(folder, checkout, "-m", "harness", *command)


def times_of(checkout: Path, folder: Path) -> dict[str, float]:
    times = _short_commands(checkout)
    with scratch() as tiny:
        data.write_rows(tiny / "catalog.jsonl", [{"id": "kettle", "text": "The kettle costs $49."}])
        golden = {"user_input": "What does the kettle cost?", "reference": "$49", "reference_context_ids": ["kettle"]}
        data.write_rows(tiny / "goldens.jsonl", [golden])
        times["retrieval for one question over one page"] = min(retrieval_seconds(checkout, tiny) for _ in range(2))
    times["indexing MTRAG-UN, and retrieval for its turns"] = retrieval_seconds(checkout, folder / "conversations")
    return times


def main(folder: Path, checkouts: list[Path]) -> None:
    times = [times_of(checkout, folder) for checkout in checkouts]
    lines = ([work, *(f"{own[work]:.2f} s" for own in times)] for work in times[0])
    print_table(["Work", *map(str, checkouts)], lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(), *map(Path, sys.argv[2:])])
