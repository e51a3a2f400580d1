"""The harness's own cost at two sizes, with fake models: `python -m benchmarks.scale`."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.common import print_table, scratch
from tests.doubles import fakes

_FAKES = [part for key, value in fakes.SETTINGS.items() for part in ("--set", f"{key}={value}")]


def measured(folder: Path, *arguments: Any) -> tuple[float, float]:
    """A command's seconds and peak megabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "harness", *map(str, arguments)]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def _write_set(folder: Path, count: int) -> None:
    """Ten entries for each golden, of 60 words each from a vocabulary with natural frequencies."""
    rng = np.random.default_rng(0)
    vocabulary = np.array(["".join(rng.choice(list("bcdfgklmnprtvaeiou"), 7)) for _ in range(30_000)])
    frequencies = 1 / np.arange(20, len(vocabulary) + 20)
    drawn = rng.choice(len(vocabulary), (count * 10, 5, 12), p=frequencies / frequencies.sum())
    entries = [[" ".join(vocabulary[line]).capitalize() + "." for line in entry] for entry in drawn]
    data.write_rows(folder / "catalog.jsonl", [{"id": n, "text": " ".join(lines)} for n, lines in enumerate(entries)])
    goldens: list[dict[str, Any]] = [
        {"id": n, "user_input": " ".join(lines[0].split()[:8]) + "?", "reference": lines[0], "tags": [f"tag{n % 20}"]}
        | {"reference_contexts": [lines[0]], "reference_context_ids": [n * 10]}
        for n, lines in enumerate(entries[::10])
    ]
    data.write_rows(folder / "goldens.jsonl", goldens)
    failures = [
        {"question": item["user_input"] + " again", "answer": "No.", "thumbs_down": True}
        for item in goldens[: count // 10]
    ]
    data.write_rows(
        folder / "log.jsonl",
        [failures[n % len(failures)] | {"id": n, "thumbs_down": n % 3 == 0} for n in range(count * 10)],
    )


def _steps(count: int) -> Iterator[tuple[str, float, float]]:
    with scratch() as folder:
        _write_set(folder, count)
        files = "--goldens", "goldens.jsonl", "--catalog", "catalog.jsonl"
        yield "index the catalog", *measured(folder, "phase1", *files, *_FAKES, "--limit", 1)
        yield "phase 1, one golden", *measured(folder, "phase1", *files, *_FAKES, "--limit", 1, "--name", "one")
        yield "phase 1", *measured(folder, "phase1", *files, *_FAKES, "--name", "all")
        yield "phase 2, one golden", *measured(folder, "phase2", "one", *_FAKES)
        yield "phase 2", *measured(folder, "phase2", "all", *_FAKES)
        yield "compare", *measured(folder, "compare", "all", "all")
        yield "goldens check", *measured(folder, "goldens", "check", *files)
        yield (
            "goldens mine, 10 traces a golden",
            *measured(folder, "goldens", "mine", "log.jsonl", "--goldens", "goldens.jsonl"),
        )


def main() -> None:
    sizes = 1_000, 10_000
    small, large = ({name: (seconds, memory) for name, seconds, memory in _steps(count)} for count in sizes)
    print_table(
        ["Step", "1,000 goldens", "10,000 goldens", "Growth", "Peak memory"],
        (
            [
                name,
                f"{small[name][0]:.1f} s",
                f"{seconds:.1f} s",
                f"{seconds / small[name][0]:.1f}x",
                f"{memory:.0f} MB",
            ]
            for name, (seconds, memory) in large.items()
        ),
    )
    for phase in ("phase 1", "phase 2"):
        each = [steps[phase][0] / count * 1000 for steps, count in zip((small, large), sizes, strict=True)]
        print(f"{phase}, for a case, with start-up: {each[0]:.1f} ms and {each[1]:.1f} ms")


if __name__ == "__main__":
    main()
