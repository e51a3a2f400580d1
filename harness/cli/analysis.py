"""The commands that read runs."""

from pathlib import Path
from typing import Annotated

from harness.cli.flags import CONFIG, JUDGE, Outcome, argument, command, new_app, option
from harness.evaluation.spec import RunSpec

app = new_app()
RunName = Annotated[str, argument("A run's name or folder.", "RUN")]


@command(app)
def compare(runs: Annotated[list[str], argument("The first is the baseline.", "RUN RUN...")]) -> Outcome:
    """Say what changed between runs, golden by golden, and whether it is real."""
    from harness.api.runs import Runs
    from harness.report import decisions as terminal

    result, page = Runs().compare(runs)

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
    from harness.api import decisions
    from harness.report import decisions as terminal

    result = decisions.gate(run, baseline, junit_file=junit, markdown_file=markdown, **vars(spec))
    return Outcome(result.to_json(), lambda: terminal.gate(result), 0 if result.passed else 1)


@command(app)
def show(
    run: RunName,
    golden: Annotated[str, argument("A golden's id.", "ID")],
    repeat: Annotated[int | None, option("Which repeat; the first that failed by default.")] = None,
) -> Outcome:
    """Show one case in full: prompt, contexts, response and verdicts."""
    from harness.api.runs import Runs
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
    from harness.api.runs import Runs

    page = Runs().report(runs, output)
    return Outcome({"report": str(page)}, lambda: print(page))


@command(app)
def export(
    run: RunName,
    file: Annotated[Path, argument("Where to write it.", "FILE")],
    qrels: Annotated[Path | None, option("Write the goldens' judgments here too.")] = None,
) -> Outcome:
    """Write a run's rankings in TREC's format, for trec_eval or ir_measures."""
    from harness.api.runs import Runs

    Runs().export(run, file, qrels)
    return Outcome({"file": str(file)}, lambda: print(f"Wrote {file}."))


@command(app)
def history(
    metric: Annotated[str | None, option("The metric to show; pass_rate by default.")] = None,
    full: Annotated[bool, option("List each run of a sweep.", "--full")] = False,
) -> Outcome:
    """Show scores over time, and where the golden set changed."""
    from harness.api.runs import Runs
    from harness.report import decisions as terminal

    entries = Runs().history(metric)
    return Outcome({"runs": entries}, lambda: terminal.history(entries, metric, folded=not full))


@command(app, *CONFIG, "suite", "criterion", *JUDGE)
def calibrate(
    spec: RunSpec,
    file: Annotated[
        Path | None, argument("Test cases with a `label` of 1 or 0; by default the workspace's labels.", "[FILE]")
    ] = None,
    metric: Annotated[str, option("The metric that the labels are about; pass_rate by default.")] = "pass_rate",
    fit: Annotated[
        bool, option("Adapt the local judge to the labels, if that wins in cross-validation.", "--fit")
    ] = False,
) -> Outcome:
    """Measure a judge against people's labels, and suggest a threshold."""
    from harness.api import calibrating
    from harness.report import decisions as terminal

    result = calibrating.calibrate(file, metric, fit=fit, **vars(spec))
    return Outcome(result, lambda: terminal.calibration(result), 3 if result["errors"] else 0)


@command(app)
def label(
    run: RunName,
    sample: Annotated[int, option("How many goldens to label; 30 by default.", min=1)] = 30,
    export: Annotated[Path | None, option("Write the sample to a .csv, .xlsx or .jsonl file to fill in.")] = None,
    filled: Annotated[Path | None, option("Read such a file back.", "--import")] = None,
) -> Outcome:
    """Label a random sample of a run, to correct its pass rate for the judge's bias."""
    from harness.analysis.summary import MIN_LABELS
    from harness.api.labels import Labels
    from harness.cli import dialogues
    from harness.evaluation.results import load
    from harness.report.figures import interval

    labels = Labels(load(run))
    if export:
        count = labels.write_sheet(export, sample)
        advice = (
            f"Wrote {count} cases to {export}. Put 1 or 0 under `label`, then "
            f"run: harness label {run} --import {export}"
        )
        return Outcome({"file": str(export), "cases": count}, lambda: print(advice))
    if filled:
        labels.read_sheet(filled)
    else:
        dialogues.label(labels, sample)
    result = labels.summarise()

    def render() -> None:
        rate = result.get("corrected_pass_rate")
        labelling = (
            (
                f"The run's pass rate is {result['metrics']['pass_rate']['mean']:.2f}; corrected, "
                f"{rate['mean']:.2f} {interval(rate)}."
            )
            if rate
            else ""
        )
        print(f"{result['labelled']} cases are labelled. {labelling or f'A corrected pass rate needs {MIN_LABELS}.'}")

    return Outcome(result, render)


@command(app, *CONFIG, "goldens")
def ui(
    spec: RunSpec,
    port: Annotated[
        int | None, option("The port on 127.0.0.1; 8700 by default, or any that is free.", min=0, max=65535)
    ] = None,
    no_browser: Annotated[bool, option("Only print the address.", "--no-browser")] = False,
) -> Outcome:
    """Read, compare, label and review in the browser."""
    from harness.ui.server import serve

    serve(spec, port, opens_browser=not no_browser)
    return Outcome({}, lambda: None)
