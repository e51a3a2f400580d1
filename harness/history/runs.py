"""A workspace's runs, for any front end: their history, single cases and pages."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from harness.errors import HarnessError, choices, describe
from harness.records import CaseScores, Json, Manifest, Summary, Sweep, TestCase
from harness.report.results import Results, load
from harness.storage import commands, files
from harness.storage.runs import Run, read_document, with_todays_release
from harness.storage.workspace import Phase, Workspace

log = logging.getLogger(__name__)
D = TypeVar("D", Manifest, Summary, Sweep)


class Runs:
    def __init__(self, workspace: str | Path = ".") -> None:
        self.workspace = Workspace(Path(workspace))

    def load(self, run: str) -> Results:
        return load(run, self.workspace.root)

    def _readable(self, pattern: str, kind: type[D]) -> Iterator[tuple[Path, D]]:
        """One damaged run must not hide the others, so it is left out with a warning."""
        for path in sorted(self.workspace.root.glob(pattern)):
            try:
                yield path.parent, read_document(path, kind)
            except (HarnessError, OSError) as error:
                if path.exists():
                    log.warning("%s is left out. %s", path.parent.name, describe(error))

    def summaries(self) -> list[Summary]:
        """Reads the summary of every scored run, oldest first."""
        summaries = [
            with_todays_release(summary, self.workspace.root)
            for _, summary in self._readable("phase2/*/summary.json", Summary)
        ]
        return sorted(summaries, key=lambda summary: summary.created)

    def sweeps(self) -> list[Sweep]:
        return [sweep for _, sweep in self._readable("phase2/*/sweep.json", Sweep)]

    def unfinished(self) -> list[Json]:
        """The runs that are in progress or were stopped, and those that are answered and not scored."""
        unfinished_runs = []
        for folder, manifest in self._readable("phase[12]/*/run.json", Manifest):
            is_answering = folder.parent.name == "phase1"
            is_scored = (self.workspace.root / "phase2" / folder.name / "run.json").exists()
            if manifest.complete and is_scored:
                continue
            rows, done = folder / ("cases.jsonl" if is_answering else "scores.jsonl"), 0
            is_busy = self.workspace.is_busy(folder.name)
            if not (is_busy and manifest.complete):
                with suppress(FileNotFoundError), rows.open("rb") as lines:
                    done = sum(1 for _ in lines)
            if is_busy:
                state, command = "answering" if is_answering and not manifest.complete else "scoring", None
            elif manifest.complete:
                state, command = "not scored", shlex.join(["harness", "phase2", folder.name])
            else:
                state, command = "stopped", commands.resuming(self.workspace, folder)
            planned = manifest.planned_cases
            unfinished_runs.append(
                {"name": folder.name, "state": state, "done": done, "planned": planned, "command": command}
            )
        return unfinished_runs

    def history(self, metric: str | None = None) -> list[Json]:
        """Every scored run, marked where its golden set or its judge differs from the run before."""
        summaries = self.summaries()
        known = {name for summary in summaries for suite in summary.suites.values() for name in suite.metrics}
        if metric and metric not in known:
            raise HarnessError(f"No run has the metric '{metric}'. {choices(metric, known)}")
        sweeps = self.sweeps()
        recommended = {sweep.recommended for sweep in sweeps}
        swept = {run["name"]: sweep.name for sweep in sweeps for run in (*sweep.runs, sweep.test) if run}
        return [
            {name: summary[name] for name in ("name", "created", "goldens", "judge", "git_commit")}
            | {
                "goldens_changed": summary.goldens.hash != before.goldens.hash,
                "judge_changed": summary.judge != before.judge,
            }
            | {"sweep": swept.get(summary.name), "recommended": summary.name in recommended}
            | {"suites": {name: {"metrics": suite.metrics} for name, suite in summary.suites.items()}}
            for before, summary in zip([*summaries[:1], *summaries], summaries, strict=False)
        ]

    def case(self, run: str, golden: str, repeat: int | None = None) -> tuple[TestCase, CaseScores | None]:
        """One case, the first that failed among its repeats. It has no scores if they are not of this response."""
        root, name = self.workspace.root, Path(run).name
        answered = (root / "phase1" / name).is_dir()
        results = None if answered and not (root / "phase2" / name / "summary.json").exists() else self.load(run)
        rows: Sequence[tuple[TestCase, CaseScores | None]]
        if results is None or (answered and results.is_outdated()):
            rows = [(case, None) for case in Run(self.workspace.find("phase1", run)).cases]
        else:
            rows = results.rows
        own = [row for row in rows if golden in (row[0].id, row[0].unit) and repeat in (None, row[0].repeat)]
        if not own:
            wanted = f"'{golden}'" + ("" if repeat is None else f", repeat {repeat}")
            raise HarnessError(
                f"The run '{run}' has no case {wanted}. {choices(golden, {case.id for case, _ in rows})}"
            )
        return next((row for row in own if row[1] and row[1].passed is False), own[0])

    def export(self, run: str, file: Path, qrels: Path | None = None) -> None:
        """Writes a run's rankings in TREC's format, and its goldens' entry ids as judgments."""
        from harness.formats import trec

        phase: Phase = "phase1" if (self.workspace.root / "phase1" / Path(run).name).is_dir() else "phase2"
        stored = Run(self.workspace.find(phase, run))
        if not any(case.retrieved_context_ids for case in stored.cases):
            raise HarnessError(f"The run '{run}' has no ids of contexts. Have the target give each context an `id`.")
        files.write_text(file, trec.run_lines(stored.cases, stored.name))
        if qrels:
            files.write_text(qrels, trec.qrels_lines(stored.cases))

    def report(self, runs: Sequence[str], page: Path | None = None) -> Path:
        """Writes the page of a run, of a sweep or of a comparison."""
        from harness.report import html

        if len(runs) > 1:
            from harness.comparing import decisions

            page = page or decisions.page_for(runs, self.workspace.root)
            decisions.compare(*runs, workspace=self.workspace.root, report=page)
            return page
        swept = self.workspace.root / "phase2" / Path(runs[0]).name / "sweep.json"
        if not swept.is_file():
            return self.load(runs[0]).write_report(page)
        page, sweep = page or swept.with_name("report.html"), read_document(swept, Sweep)
        files.write_text(page, html.page(self.load(sweep.recommended), sweep=sweep))
        return page
