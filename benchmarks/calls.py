"""What each chat judge sends, and how fully a slow server is used: `python -m benchmarks.calls DATA`."""

import sys
import time
from pathlib import Path

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch, timed_command
from harness.records import Json
from tests.doubles.server import Server, prompt_of

FIVE = "faithfulness,answer_relevancy,context_precision,context_recall,answer_correctness"
_CASES, _DELAY_S, _CONCURRENCY = 500, 0.2, 16


def sent(judge: str, rows: list[Json]) -> tuple[float, float]:
    """Calls and prompt characters for a case. The server's short replies make the libraries' later prompts short."""
    with scratch() as folder, Server() as server:
        file = data.write_rows(folder / "cases.jsonl", rows)
        results = harness.score(
            file, workspace=folder, metrics=FIVE, judge=judge, judge_model="m", judge_base_url=server.url
        )
        if results.errors:
            raise RuntimeError(f"{judge} failed on {results.errors} cases")
        return len(server.requests) / len(rows), sum(len(prompt_of(request)) for request in server.requests) / len(rows)


def throughput() -> float:
    """From the first request to the last reply, as a multiple of the ideal time."""
    times: list[float] = []

    def slow(_: Json) -> None:
        times.append(time.perf_counter())
        time.sleep(_DELAY_S)

    with scratch() as folder, Server(slow) as server:
        data.write_rows(
            folder / "g.jsonl", [{"user_input": f"Question {n}?", "reference": "So."} for n in range(_CASES)]
        )
        data.write_rows(folder / "c.jsonl", [{"text": "It is so."}])
        flags = (
            "--goldens",
            "g.jsonl",
            "--catalog",
            "c.jsonl",
            "--retriever",
            "all",
            "--set",
            f"requests.concurrency={_CONCURRENCY}",
        )
        timed_command(folder, "phase1", *flags, "--model", "m", "--base-url", server.url)
    return (max(times) + _DELAY_S - min(times)) / (_CASES * _DELAY_S / _CONCURRENCY)


def main(folder: Path) -> None:
    print(f"{_CASES} cases at {_DELAY_S} s a call, {_CONCURRENCY} at once: {throughput():.2f} times the ideal time")
    # One case for each question, so that no call is saved by the cache.
    rows = list({row["user_input"]: row for row in data.rows(folder / "mtrag.jsonl")}.values())[:40]
    figures = {judge: sent(judge, rows) for judge in ("llm", "ragas", "deepeval")}
    print_table(
        ["Judge", "Calls", "Prompt characters", "Share of ragas's"],
        (
            [f"`{judge}`", f"{calls:.1f}", f"{size:,.0f}", f"{size / figures['ragas'][1]:.2f}"]
            for judge, (calls, size) in figures.items()
        ),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
