"""Local models on each starter suite, to choose its default: `python -m benchmarks.generators [MODEL...]`."""

import sys
from pathlib import Path

import harness
from benchmarks.common import print_table, scratch
from harness.evaluation import starter

MODELS = [
    "google/flan-t5-base",
    "google/flan-t5-large",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
]
# The first so many dev goldens of each suite, and the metric that tells models apart.
SUITES = {"support": (12, "pass_rate"), "triage": (26, "exact_match"), "credit": (10, "verdict")}


def _cell(folder: Path, model: str, suite: str) -> str:
    limit, metric = SUITES[suite]
    results = harness.run(workspace=folder, model=model, suite=suite, split="dev", limit=limit)
    figures = results.summary["suites"][suite]
    if results.errors == limit:
        return "prompt too long"
    unreadable = figures["causes"].get("wrong_format")
    passed = round(figures["metrics"][metric]["mean"] * limit)
    return f"{passed}/{limit}, {figures['latency_s']:.1f} s" + (f", {unreadable} unreadable" if unreadable else "")


def main(models: list[str]) -> None:
    with scratch() as folder:
        starter.init(folder)
        columns = [f"{suite}: `{metric}`" for suite, (_, metric) in SUITES.items()]
        print_table(
            ["Model", *columns], ([model, *(_cell(folder, model, suite) for suite in SUITES)] for model in models)
        )


if __name__ == "__main__":
    main(sys.argv[1:] or MODELS)
