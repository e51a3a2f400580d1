"""Writes a scored run's summary.json and report.html."""

from pathlib import Path

from harness.analysis.sampling import sampled_labels
from harness.analysis.summary import summarise, total_usage
from harness.config import Config
from harness.evaluation.advice import next_steps
from harness.records import Json, Summary, Usage
from harness.report import html
from harness.report.results import Results
from harness.scoring.scorer import Scorer
from harness.storage import files, runs
from harness.storage.labels import LabelBook
from harness.storage.workspace import Workspace


def spent_on(folder: Path) -> list[Usage]:
    """What the judge used for the scores that a repeated command keeps."""
    path = folder / "summary.json"
    usage = runs.read_document(path, Summary).judge_usage if path.exists() else Usage()
    return [] if usage.input_tokens is None else [usage]


def summarise_run(results: Results, scorer: Scorer, spent: list[Usage], *, advises: bool, has_changed: bool) -> None:
    """For a run that has just been scored. `spent` is what its earlier scorings used."""
    rows = results.rows_so_far()
    if has_changed:
        html.mark_outdated(scorer.context.workspace.root, results.name)
    of_scoring = {"judge_usage": total_usage([*spent, *scorer.spent])} | scorer.calls_saved(rows)
    if advises and (steps := next_steps(results, rows, scorer.context)):
        of_scoring["advice"] = steps
    write_summary(results, of_scoring)


def write_summary(results: Results, of_scoring: Json) -> None:
    """The figures count any labels that a person gave to a random sample of these responses."""
    rows = results.rows_so_far()
    labels = sampled_labels(rows, LabelBook(Workspace(results.folder.parent.parent)))
    figures = summarise(rows, Config.model_validate(results.manifest.config).suites, labels)
    results.summary = Summary.model_validate(figures | of_scoring | dict(results.manifest))
    files.write_json(results.folder / "summary.json", results.summary)
    results.write_report()
