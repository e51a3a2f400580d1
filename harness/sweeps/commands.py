"""`harness sweep`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from harness.evaluation.commands import estimated
from harness.frontend.flags import JUDGE, PIPELINE, RUN, SELECT, DryRun, Outcome, command, new_app, option, read_setting
from harness.planning.spec import RunSpec

app = new_app()


def _values(text: str, *, is_parameter: bool) -> list[Any]:
    """`1,3,5` is three values. A list, a mapping or quoted text is one."""
    return [
        read_setting(part.strip(), is_parameter=is_parameter)
        for part in ([text] if text.lstrip()[:1] in "[{\"'" else text.split(","))
    ]


@command(app, *RUN, *SELECT, *PIPELINE, "metrics", "criterion", *JUDGE, read=_values)
def sweep(
    spec: RunSpec,
    metric: Annotated[
        str | None, option("What to choose on: any metric, or `preference`; pass_rate or retrieval_recall by default.")
    ] = None,
    margin: Annotated[float, option("How far below the best is good enough; 0.05 by default.")] = 0.05,
    max_tokens: Annotated[float | None, option("The most context tokens that a question may take.", min=0)] = None,
    max_latency: Annotated[float | None, option("The most seconds that a question may take.", min=0)] = None,
    write: Annotated[bool, option("Write the recommended setting into the config.", "--write")] = False,
    dry_run: DryRun = False,
) -> Outcome:
    """Find the best retrieval setting. For a grid of your own, give lists to --top-k, --param and the like: 1,3,5."""
    from harness.sweeps import sweeping, terminal

    grid, spec = spec.set or {}, replace(spec, set=None)
    if dry_run:
        return estimated(sweeping.estimate(grid, spec))
    result = sweeping.sweep(
        grid, spec, metric=metric, margin=margin, max_tokens=max_tokens, max_latency=max_latency, write=write
    )

    def render() -> None:
        terminal.sweep(result)
        print(f"\nReport: {Path('phase2', result.name, 'report.html')}")

    return Outcome(result, render, 3 if any(item.errors for item in (*result.runs, result.test) if item) else 0)
