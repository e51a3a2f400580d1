"""The two phases."""

from pathlib import Path
from typing import Unpack

from harness.api import selection
from harness.api.answering import Answering
from harness.api.options import Options, Setup, workspace_of
from harness.api.results import Results
from harness.api.scoring import Scoring
from harness.api.sources import Source
from harness.phase1.resources import Resources
from harness.storage.runs import Run


def _answer(setup: Setup, resources: Resources, scoring: Scoring | None = None) -> Run:
    golden_set = selection.load_set(setup)
    goldens = selection.select(golden_set.goldens, setup)
    answering = Answering(setup, resources, goldens)
    selection.warn_of_problems(goldens, setup, resources)
    name = setup.options.get("name") or setup.workspace.new_name()
    if scoring:
        scoring.check_resume(name, {str(golden.suite) for golden in goldens})
    return answering.run(name, golden_set.version, to_be_scored=bool(scoring))


def answer(**options: Unpack[Options]) -> Run:
    """Phase 1: runs the goldens through the pipeline or the target, and stores the test cases."""
    setup = Setup(options)
    with setup.resources() as resources:
        return _answer(setup, resources)


def score(source: str | Path | Run | None = None, **options: Unpack[Options]) -> Results:
    """Phase 2: scores a run, the latest by default, or a file of test cases."""
    found = Source.of_run(source) if isinstance(source, Run) else Source.find(workspace_of(options), source)
    setup = Setup(options, found.manifest)
    with setup.resources() as resources:
        scoring = Scoring(setup, resources, retrieval_only=found.manifest.get("retrieval_only", False))
        return scoring.run(found, options.get("name"), rescore=bool(options.get("goldens")))


def run(**options: Unpack[Options]) -> Results:
    """Both phases."""
    setup = Setup(options)
    with setup.resources() as resources:
        scoring = Scoring(setup, resources, retrieval_only=bool(options.get("retrieval_only")))
        answered = _answer(setup, resources, scoring)
        return scoring.run(Source.of_run(answered), answered.name)
