"""What the benchmarks share: scratch workspaces, timing and tables."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks import data


@contextmanager
def scratch(*, shared_cache: bool = False) -> Iterator[Path]:
    """An empty workspace. With `shared_cache`, it reuses the model results that this checkout has."""
    with tempfile.TemporaryDirectory() as folder:
        if shared_cache:
            data.CACHE.parent.mkdir(exist_ok=True)
            (Path(folder) / ".harness").symlink_to(data.CACHE.parent.resolve())
        yield Path(folder)


def timed_command(folder: Path, *arguments: Any) -> float:
    """The seconds that a `harness` command takes in a process of its own."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "harness", *map(str, arguments)], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """As Markdown, a row at a time."""
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
