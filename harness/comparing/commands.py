"""`harness compare` and `harness gate`."""

from pathlib import Path
from typing import Annotated

from harness.frontend.flags import CONFIG, Outcome, RunName, argument, command, new_app, option
from harness.planning.spec import RunSpec

app = new_app()


@command(app)
def compare(runs: Annotated[list[str], argument("The first is the baseline.", "RUN RUN...")]) -> Outcome:
    """Say what changed between runs, golden by golden, and whether it is real."""
    from harness.comparing import decisions, terminal

    result, page = decisions.compare_with_page(runs)

    def render() -> None:
        terminal.comparison(result)
        print(f"Report: {page}")

    return Outcome(result, render)


@command(app, *CONFIG)
def gate(
    spec: RunSpec,
    run: RunName,
    baseline: Annotated[str | None, option("The run that it must not fall behind.")] = None,
    junit: Annotated[Path | None, option("Write JUnit XML here.")] = None,
    markdown: Annotated[Path | None, option("Write the summary here; gate.md in the run by default.")] = None,
) -> Outcome:
    """Exit with 1 if a run misses the config's `gate`."""
    from harness.comparing import decisions, terminal

    result = decisions.gate(run, baseline, junit_file=junit, markdown_file=markdown, **vars(spec))
    return Outcome(result.to_json(), lambda: terminal.gate(result), 0 if result.passed else 1)
