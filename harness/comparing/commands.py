"""`harness compare` and `harness gate`."""

from pathlib import Path
from typing import Annotated

from harness.evaluation.commands import estimated
from harness.frontend.flags import CONFIG, JUDGE, DryRun, Outcome, RunName, argument, command, new_app, option
from harness.planning.spec import RunSpec

app = new_app()


Prefer = Annotated[bool, option("Ask a chat judge, and count people's votes on, which answers are better.", "--prefer")]


@command(app, *CONFIG, "criterion", *JUDGE)
def compare(
    spec: RunSpec,
    runs: Annotated[list[str], argument("The first is the baseline.", "RUN RUN...")],
    metric: Annotated[str | None, option("The one metric that the comparison is about.")] = None,
    prefer: Prefer = False,
    dry_run: DryRun = False,
) -> Outcome:
    """Say what changed between runs, golden by golden, and whether it is real."""
    from harness.comparing import decisions, terminal

    if dry_run:
        return estimated(decisions.estimate(runs, spec, prefer=prefer))
    page = decisions.page_for(runs)
    result = decisions.compare(*runs, metric=metric, prefer=prefer, report=page, **vars(spec))

    def render() -> None:
        terminal.comparison(result)
        print(f"Report: {page}")

    has_errors = any(one.preference and one.preference.errors for one in result.get("comparisons", [result]))
    return Outcome(result, render, 3 if has_errors else 0)


@command(app, *CONFIG, "criterion", *JUDGE)
def gate(
    spec: RunSpec,
    run: RunName,
    baseline: Annotated[str | None, option("The run that it must not fall behind.")] = None,
    prefer: Prefer = False,
    junit: Annotated[Path | None, option("Write JUnit XML here.")] = None,
    markdown: Annotated[Path | None, option("Write the summary here; gate.md in the run by default.")] = None,
) -> Outcome:
    """Exit with 1 if a run misses the config's `gate`."""
    from harness.comparing import decisions, terminal

    result = decisions.gate(run, baseline, prefer=prefer, junit_file=junit, markdown_file=markdown, **vars(spec))
    return Outcome(result.to_json(), lambda: terminal.gate(result), 0 if result.passed else 1)
