"""`harness calibrate` and `harness label`."""

import shlex
from pathlib import Path
from typing import Annotated

from harness.frontend.flags import CONFIG, JUDGE, Outcome, RunName, argument, command, new_app, option
from harness.planning.spec import RunSpec

app = new_app()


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
    from harness.labelling import calibrating, terminal

    result = calibrating.calibrate(file, metric, fit=fit, **vars(spec))
    return Outcome(result, lambda: terminal.calibration(result), 3 if result["errors"] else 0)


@command(app)
def label(
    run: RunName,
    sample: Annotated[int, option("How many goldens to label; 30 by default.", min=1)] = 30,
    export: Annotated[Path | None, option("Write the sample to a .csv, .xlsx or .jsonl file to fill in.")] = None,
    filled: Annotated[Path | None, option("Read such a file back.", "--import")] = None,
    by: Annotated[str | None, option("Who labels; git's user.name by default.")] = None,
    disputes: Annotated[bool, option("Settle the answers that people disagree on.", "--disputes")] = False,
) -> Outcome:
    """Label a random sample of a run, to correct its pass rate for the judge's bias."""
    from harness.labelling import terminal
    from harness.labelling.labels import Labels
    from harness.report.results import load

    labels = Labels(load(run), by)
    if export:
        count = labels.write_sheet(export, labels.waiting(sample, disputes=disputes))
        command = ["harness", "label", run, "--import", str(export), *(["--by", by] if by else [])]
        again = shlex.join([*command, "--disputes"] if disputes else command)
        advice = f"Wrote {count} cases to {export}. Put 1 or 0 under `label`, then run: {again}"
        return Outcome({"file": str(export), "cases": count}, lambda: print(advice))
    if filled:
        labels.read_sheet(filled, settles=disputes)
    else:
        terminal.label(labels, labels.waiting(sample, disputes=disputes), settles=disputes)
    result = labels.summarise()
    return Outcome(result, lambda: terminal.labelled(result, run))
