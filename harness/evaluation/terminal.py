"""An estimate in the terminal."""

from harness.records import Json
from harness.report import figures
from harness.report.console import say, table
from harness.report.figures import number


def estimate(result: Json) -> None:
    table(
        ["step", "model", ">calls", ">tokens in", ">tokens out", ">cost"],
        (
            [
                s["step"],
                s["model"],
                s["calls"],
                number(s["input_tokens"], ","),
                number(s["output_tokens"], ","),
                number(s["cost"], ".4f"),
            ]
            for s in result["steps"]
        ),
    )
    cost = (
        "The cost is unknown: the config's `prices` lack a step's model."
        if result["cost"] is None
        else f"They would cost about {result['cost']:.4f}."
    )
    say(f"\nAn estimate; nothing was spent. About {figures.counted(result['calls'], 'call')}. {cost}")
