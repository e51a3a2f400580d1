"""The local judge's speed beside another checkout's: `python -m benchmarks.speed FILE METRICS [CHECKOUT]`.

Each scores the same 50 cases of the file in a process of its own, with nothing cached. Start-up is taken off: it is the
time of one short case. METRICS has commas between its names, or is `five` for those of RAGAS.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import data
from benchmarks.calls import FIVE
from benchmarks.common import print_table, scratch
from harness.records import Json

_CASES = 50
_SHORT = {
    "user_input": "Is it red?",
    "response": "The door is red.",
    "reference": "It is painted red.",
    "retrieved_contexts": ["A red door."],
}


def cost(checkout: Path, rows: list[Json], metrics: str) -> tuple[float, float]:
    """Seconds of processor time, and the peak memory in GB."""
    with scratch() as folder:
        file = data.write_rows(folder / "cases.jsonl", rows)
        command = [sys.executable, "-m", "harness", "phase2", str(file), "--metrics", metrics]
        environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
        child = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise RuntimeError(f"phase 2 failed in {checkout}")
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def main(file: Path, metrics: str, checkouts: list[Path]) -> None:
    rows = data.rows(file)
    rows = rows[:: max(1, round(len(rows) / _CASES))][:_CASES]

    def line(checkout: Path) -> list[str]:
        *_, (start, _) = (cost(checkout, [_SHORT], metrics) for _ in range(2))  # the first may export the models
        began = time.perf_counter()
        seconds, memory = cost(checkout, rows, metrics)
        return [
            str(checkout),
            f"{(seconds - start) / len(rows):.2f} s",
            f"{time.perf_counter() - began:.0f} s",
            f"{memory:.1f} GB",
        ]

    print_table(
        ["Checkout", "Processor time a case", f"Clock time for {len(rows)}", "Peak memory"], map(line, checkouts)
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), FIVE if sys.argv[2] == "five" else sys.argv[2], [Path(), *map(Path, sys.argv[3:])])
