"""The commands that read runs."""

from pathlib import Path
from typing import Annotated, Any

from harness.cli.flags import CONFIG, JUDGE, Outcome, argument, command, new_app, option
from harness.errors import HarnessError, choices

app = new_app()
RunName = Annotated[str, argument("A run's name or folder.", "RUN")]


def _comparison_report(runs: list[str]) -> Path:
    from harness.api.results import load
    from harness.storage.workspace import safe_name

    return load(runs[-1]).folder / f"against-{safe_name(load(runs[0]).name)}.html"


@command(app)
def compare(runs: Annotated[list[str], argument("The first is the baseline.", "RUN RUN...")]) -> Outcome:
    """Say what changed between runs, golden by golden, and whether it is real."""
    from harness.api import decisions
    from harness.report import decisions as terminal

    page = _comparison_report(runs)
    result = decisions.compare(*runs, report=page)

    def render() -> None:
        terminal.comparison(result)
        print(f"Report: {page}")

    return Outcome(result, render)


@command(app, *CONFIG)
def gate(
    options: Any,
    run: RunName,
    baseline: Annotated[str | None, option("The run that it must not fall behind.")] = None,
    junit: Annotated[Path | None, option("Write JUnit XML here.")] = None,
    markdown: Annotated[Path | None, option("Write the summary here; gate.md in the run by default.")] = None,
) -> Outcome:
    """Exit with 1 if a run misses the config's `gate`."""
    from harness.api import decisions
    from harness.report import decisions as terminal

    result = decisions.gate(run, baseline, junit_file=junit, markdown_file=markdown, **options)
    return Outcome(result.to_json(), lambda: terminal.gate(result), 0 if result.passed else 1)


@command(app)
def show(
    run: RunName,
    golden: Annotated[str, argument("A golden's id.", "ID")],
    repeat: Annotated[int | None, option("Which repeat; the first that failed by default.")] = None,
) -> Outcome:
    """Show one case in full: prompt, contexts, response and verdicts."""
    from harness.api.results import load
    from harness.report import scorecard
    from harness.storage.runs import Run
    from harness.storage.workspace import Workspace

    answered = (Path("phase1") / Path(run).name).is_dir()
    unscored = answered and not (Path("phase2") / Path(run).name / "summary.json").exists()
    results = None if unscored else load(run)
    if results is None or (answered and results.is_outdated()):
        rows: list[Any] = [(case, None) for case in Run(Workspace(Path()).find("phase1", run)).cases]
    else:
        rows = results.rows
    own = [row for row in rows if row[0].id == golden and repeat in (None, row[0].repeat)]
    if not own:
        wanted = f"'{golden}'" + ("" if repeat is None else f", repeat {repeat}")
        raise HarnessError(f"The run '{run}' has no case {wanted}. {choices(golden, {case.id for case, _ in rows})}")
    case, scores = next((row for row in own if row[1] and row[1].passed is False), own[0])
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
    from harness.api import decisions
    from harness.api.results import load
    from harness.report import html
    from harness.storage import files
    from harness.storage.runs import read_json

    swept = Path("phase2") / Path(runs[0]).name / "sweep.json"
    if len(runs) > 1:
        page = output or _comparison_report(runs)
        decisions.compare(*runs, report=page)
    elif swept.is_file():
        page, sweep = output or swept.with_name("report.html"), read_json(swept)
        files.write_text(page, html.page(load(sweep["recommended"]), sweep=sweep))
    else:
        page = load(runs[0]).write_report(output)
    return Outcome({"report": str(page)}, lambda: print(page))


@command(app)
def history(metric: Annotated[str | None, option("The metric to show; pass_rate by default.")] = None) -> Outcome:
    """Show scores over time, and where the golden set changed."""
    from harness.api import decisions
    from harness.report import decisions as terminal
    from harness.storage.workspace import Workspace

    entries = decisions.history(Workspace(Path()))
    known = {name for entry in entries for suite in entry["suites"].values() for name in suite["metrics"]}
    if metric and metric not in known:
        raise HarnessError(f"No run has the metric '{metric}'. {choices(metric, known)}")
    return Outcome({"runs": entries}, lambda: terminal.history(entries, metric))


@command(app, *CONFIG, "suite", *JUDGE)
def calibrate(
    options: Any,
    file: Annotated[Path, argument("Test cases with a `label`: 1 for good, 0 for bad.", "FILE")],
    metric: Annotated[str, option("The metric that the labels are about, or pass_rate.")],
) -> Outcome:
    """Measure a judge against people's labels, and suggest a threshold."""
    from harness.api import decisions
    from harness.report import decisions as terminal

    result = decisions.calibrate(file, metric, **options)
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
    from harness.api.results import load
    from harness.cli import dialogues
    from harness.formats.export import write_rows
    from harness.report.figures import interval

    labels = Labels(load(run))
    if export:
        if export.exists():
            raise HarnessError(f"{export} already exists, and may hold labels. Choose another name.")
        write_rows(sheet := labels.sheet(sample), export)
        advice = (
            f"Wrote {len(sheet)} cases to {export}. Put 1 or 0 under `label`, then "
            f"run: harness label {run} --import {export}"
        )
        return Outcome({"file": str(export), "cases": len(sheet)}, lambda: print(advice))
    if filled:
        labels.read_sheet(filled)
    else:
        dialogues.label(labels, sample)
    result = labels.summarise()

    def render() -> None:
        rate = result.get("corrected_pass_rate")
        found = (
            (
                f"The judge's pass rate is {result['metrics']['pass_rate']['mean']:.2f}; corrected, "
                f"{rate['mean']:.2f} {interval(rate)}."
            )
            if rate
            else ""
        )
        print(f"{result['labelled']} cases are labelled. {found or f'A corrected pass rate needs {MIN_LABELS}.'}")

    return Outcome(result, render)
