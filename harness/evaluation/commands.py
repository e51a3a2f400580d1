"""The commands that make runs."""

from pathlib import Path
from typing import Annotated, Any

from harness.frontend.flags import JUDGE, PIPELINE, RUN, SELECT, DryRun, Outcome, argument, command, new_app, option
from harness.planning.spec import RunSpec

app = new_app()
Full = Annotated[bool, option("Print every metric, tag and failure.", "--full")]


def estimated(result: dict[str, Any]) -> Outcome:
    from harness.evaluation import terminal

    return Outcome(result, lambda: terminal.estimate(result))


def _scored(results: Any, full: bool) -> Outcome:
    from harness.report.scorecard import brief, scorecard

    return Outcome(results.summary, lambda: (scorecard if full else brief)(results), 3 if results.errors else 0)


@command(app)
def init(
    folder: Annotated[Path, argument("Where to write it.", "DIR")],
    empty: Annotated[bool, option("Leave out the samples.", "--empty")] = False,
) -> Outcome:
    """Write a new workspace, with three sample suites."""
    from harness.evaluation import starter

    written = starter.init(folder, empty=empty)
    step = (
        "put documents into catalog/default, and run: harness goldens import FILE"
        if empty
        else "run: harness run --tag core"
    )
    return Outcome(
        {"folder": str(folder), "files": written},
        lambda: print(f"Wrote a workspace to {folder}. Go there, {'' if empty else 'and '}{step}"),
    )


@command(app, *RUN, *SELECT, *PIPELINE)
def phase1(spec: RunSpec, dry_run: DryRun = False) -> Outcome:
    """Run each golden through the pipeline, or through your application."""
    from harness.evaluation import estimate, phases
    from harness.report.console import say

    if dry_run:
        return estimated(estimate.of_run(spec, judged=False))
    done = phases.answer(spec)

    def render() -> None:
        say(f"Run {done.name}: {len(done.cases)} cases, {done.errors} errors, in {done.folder}")
        for case in [case for case in done.cases if case.error][:10]:
            say(f"  {case.id}: {case.error}")
        say(f"Score it with: harness phase2 {done.name}", "dim")

    result = {"name": done.name, "folder": str(done.folder), "cases": len(done.cases), "errors": done.errors}
    return Outcome(result, render, 3 if done.errors else 0)


@command(app, *RUN, "map", "split", "metrics", "criterion", *JUDGE)
def phase2(
    spec: RunSpec,
    source: Annotated[str | None, argument("The latest run by default.", "[RUN or FILE]")] = None,
    dry_run: DryRun = False,
    full: Full = False,
) -> Outcome:
    """Score a run, or a file of test cases. With --goldens, score it against those references."""
    from harness.evaluation import estimate, phases

    if dry_run:
        return estimated(estimate.of_scoring(source, spec))
    return _scored(phases.score(source, spec), full)


@command(app, *RUN, *SELECT, *PIPELINE, "metrics", "criterion", *JUDGE)
def run(spec: RunSpec, dry_run: DryRun = False, full: Full = False) -> Outcome:
    """Answer the goldens and score the answers: phase 1, then phase 2."""
    from harness.evaluation import estimate, phases

    if dry_run:
        return estimated(estimate.of_run(spec, judged=True))
    return _scored(phases.run(spec), full)
