"""The commands that read runs."""

from pathlib import Path
from typing import Annotated

from harness.frontend.flags import Outcome, RunName, argument, command, new_app, option

app = new_app()


@command(app)
def show(
    run: RunName,
    golden: Annotated[str, argument("A golden's id.", "ID")],
    repeat: Annotated[int | None, option("Which repeat; the first that failed by default.")] = None,
) -> Outcome:
    """Show one case in full: prompt, contexts, response and verdicts."""
    from harness.history.runs import Runs
    from harness.report import scorecard

    case, scores = Runs().case(run, golden, repeat)
    scored = (
        {name: value for name, value in scores.to_json().items() if name != "reason"} | {"why": scores.reason}
        if scores
        else {}
    )
    return Outcome(case.to_json() | scored, lambda: scorecard.show(case, scores))


@command(app)
def report(
    runs: Annotated[list[str], argument("A run or a sweep; several runs give a comparison.", "RUN...")],
    output: Annotated[Path | None, option("Write the page here, and not into the run.")] = None,
) -> Outcome:
    """Write report.html again."""
    from harness.history.runs import Runs

    page = Runs().report(runs, output)
    return Outcome({"report": str(page)}, lambda: print(page))


@command(app)
def export(
    run: RunName,
    file: Annotated[Path, argument("Where to write it.", "FILE")],
    qrels: Annotated[Path | None, option("Write the goldens' judgments here too.")] = None,
) -> Outcome:
    """Write a run's rankings in TREC's format, for trec_eval or ir_measures."""
    from harness.history.runs import Runs

    Runs().export(run, file, qrels)
    return Outcome({"file": str(file)}, lambda: print(f"Wrote {file}."))


@command(app)
def history(
    metric: Annotated[str | None, option("The metric to show; pass_rate by default.")] = None,
    full: Annotated[bool, option("List each run of a sweep.", "--full")] = False,
) -> Outcome:
    """Show scores over time, and where the golden set changed."""
    from harness.history import terminal
    from harness.history.runs import Runs

    entries = Runs().history(metric)
    return Outcome({"runs": entries}, lambda: terminal.history(entries, metric, folded=not full))
