"""A sweep in the terminal."""

from harness.records import Fields
from harness.report import figures
from harness.report.console import heading, say, table
from harness.report.figures import interval, number


def sweep(result: Fields) -> None:
    say(f"Sweep {result['name']}: {len(result['runs'])} settings on {result['goldens']} goldens", "bold")
    keys = list(result["runs"][0]["settings"])
    priced = any(run["score"] and run["score"]["cost_per_case"] is not None for run in result["runs"])
    rows = []
    for run in result["runs"]:
        score = run["score"] or dict.fromkeys(
            ("value", "low", "context_tokens", "latency_s", "cost_per_case", "within_margin")
        )
        rows.append(
            [
                run["retriever"],
                "" if run["retriever"] == "target" else run["top_k"],
                *run["settings"].values(),
                number(score["value"], ".3f"),
                interval(score),
                score.get("goldens", 0),
                number(score["context_tokens"], ".0f"),
                figures.seconds(score["latency_s"]),
                *([number(score["cost_per_case"], ".3g")] if priced else []),
                figures.standing(run, result),
            ]
        )
    table(
        [
            "retriever",
            ">top_k",
            *keys,
            f">{result['metric']}",
            "95% interval",
            ">goldens",
            ">context tokens",
            ">latency",
            *([">cost"] if priced else []),
            "",
        ],
        rows,
    )
    for line in filter(None, [figures.counts_the_worst(result), *figures.dropped(result)]):
        say(line, "dim")
    heading(f"Recommended: {result['recommended']}")
    say(result["reason"])
    if result.get("written"):
        say(f"It is now in {result['written']}.")
    if result["test"]:
        say(figures.on_test_split(result))
