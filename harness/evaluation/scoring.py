"""Phase 2 as a run on disk: named, resumed, summarised and reported."""

import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harness import released
from harness.analysis.sampling import sampled_labels
from harness.analysis.summary import summarise, total_usage
from harness.config import Config, secrets
from harness.errors import HarnessError
from harness.evaluation import selection
from harness.evaluation.advice import next_steps
from harness.evaluation.deciding import Decider
from harness.evaluation.plan import Plan
from harness.evaluation.results import Results
from harness.evaluation.sources import Source, free_name, settings_of, with_todays_goldens
from harness.formats.turns import by_turn
from harness.goldens.store import set_hash
from harness.models import hub
from harness.phase2.scorer import Scorer
from harness.records import CaseScores, Golden, Json, ScoredManifest, Summary, TestCase, Usage, digest, golden_fields
from harness.report import html
from harness.runtime import events
from harness.runtime.context import Context
from harness.storage import files, runs
from harness.storage.labels import LabelBook
from harness.storage.runs import Journal
from harness.storage.workspace import Workspace

log = logging.getLogger(__name__)


class ScoringPhase:
    """Phase 2 of one run. Making it checks the metrics and the judge and changes nothing; `run` does the work."""

    def __init__(self, plan: Plan, context: Context, *, retrieval_only: bool) -> None:
        self.plan = plan
        self.unanswered: list[str] = []
        self.scorer = Scorer(context, plan.metrics, retrieval_only=retrieval_only)

    def prepare(self, source: Source, *, rescore: bool) -> tuple[list[TestCase], Json]:
        """The cases as they will be scored, and the version of their goldens."""
        cases = selection.in_suites([secrets.hidden(case) for case in source.cases], self.plan)
        if rescore:
            today = selection.load_set(self.plan)
            # A run holds the goldens that were chosen for it. A file should answer all but the holdout.
            due = today.goldens if source.manifest else selection.select(today.goldens, self.plan)
            cases = with_todays_goldens(cases, due := by_turn(due))
            answered = {case.id for case in cases}
            self.unanswered = [] if source.manifest else [golden.id for golden in due if golden.id not in answered]
            if self.unanswered:
                log.warning(
                    "%s has no case for %d golden(s): %s",
                    source.origin,
                    len(self.unanswered),
                    ", ".join(self.unanswered[:8]),
                )
        if self.plan.suites and not (cases := [case for case in cases if case.suite in self.plan.suites]):
            raise HarnessError(f"{source.origin} has no case of the suite '{self.plan.suite}'.")
        for case in cases:
            self.plan.config.suite_of(case)
        if rescore:
            return cases, today.version
        if source.manifest:
            return cases, source.manifest.goldens
        goldens = list({case.id: Golden.model_validate(golden_fields(case)) for case in cases}.values())
        return cases, {"file": source.origin, "hash": set_hash(goldens), "release": None, "count": len(goldens)}

    def run(self, source: Source, name: str | None, *, rescore: bool = False, advises: bool = True) -> Results:
        workspace, scorer = self.plan.workspace, self.scorer
        cases, version = self.prepare(source, rescore=rescore)
        scorer.check(cases)
        cases = scorer.as_expected(cases)
        settings = scorer.settings({str(case.suite) for case in cases})
        settings |= {"source": source.origin, "goldens": version["hash"] if rescore else None}
        # Scoring part of a source, or a file as another suite, must not replace the scores of the whole.
        settings["suite"] = self.plan.suites if len(cases) < len(source.cases) or not source.manifest else []
        # A file that was written again holds other results, which must not replace those of the last.
        settings["cases"] = None if source.manifest else digest([case.to_json() for case in source.cases])
        name = name or (source.name if self.plan.spec.overwrite else free_name(workspace, source.name, settings))
        folder = workspace.folder("phase2", name)
        events.emit(events.Named(name))
        LabelBook(workspace).take_in_older()
        with workspace.lock_run("phase2", name):
            rows = {case.key: case.to_json() for case in cases}
            hashes = {key: digest(row) for key, row in rows.items()}
            decider, stored = Decider(scorer, cases, LabelBook(workspace)), self._resume(folder, settings, hashes)
            done = {case.key: decider.of_stored(case, stored[case.key]) for case in cases if case.key in stored}
            manifest = self._manifest(name, source, settings, version, scorer.models(cases))
            old = Results(folder).manifest if done else None
            if (folder / "run.json").exists() and not self.plan.spec.overwrite:  # it keeps its place in the history
                manifest = manifest.replace(created=Results(folder).manifest.created)
            spent = _spent_on(folder) if done else []
            is_new = len(done) < len(cases) or any(done[key].passed != stored[key].passed for key in done)
            kept = [scores.to_json() for scores in done.values()]
            scorer.dropped.extend(source.manifest.dropped_options if source.manifest else {}, quietly=True)
            scorer.dropped.extend(old.dropped_options if old else {})
            manifest = manifest.replace(dropped_options=scorer.dropped.to_json(), planned_cases=len(cases))
            outdated, started = (
                [folder / "summary.json", folder / "report.html"],
                partial(events.emit, events.Written(name)),
            )
            with Journal(folder / "scores.jsonl", manifest, kept, outdated, started) as journal:

                def save(case: TestCase, scores: CaseScores) -> None:
                    done[case.key] = decider.decide(case, scores.model_copy(update={"case_hash": hashes[case.key]}))
                    journal.note(dropped_options=scorer.dropped.to_json())
                    journal.append(done[case.key].to_json())

                scorer.score([case for case in cases if case.key not in done], save)
                journal.finish(case.key for case in cases)
            files.write_lines(folder / "cases.jsonl", rows.values())
            decider.warn_of_lapsed_labels()
            if is_new:
                html.mark_outdated(workspace.root, name)
            results = Results(folder, cases)
            results.scores = [done[case.key] for case in cases]
            extra = {"judge_usage": total_usage([*spent, *scorer.spent])} | scorer.calls_saved(results.paired())
            if advises and (steps := next_steps(results, results.paired(), scorer.context)):
                extra["advice"] = steps
            write_summary(results, extra)
        return results

    def check_resume(self, name: str, suites: set[str]) -> None:
        """Refuses before phase 1 what phase 2 would refuse after it."""
        path = self.plan.workspace.folder("phase2", name) / "run.json"
        if path.exists() and not self.plan.spec.overwrite:
            new = self.scorer.settings(suites) | {"source": f"phase1/{name}"}
            old = settings_of(Results(path.parent), new)
            runs.refuse_resume(name, runs.differences({key: old[key] for key in new}, new))

    def _resume(
        self, folder: Path, settings: Json, hashes: dict[tuple[str, int], str]
    ) -> dict[tuple[str, int], CaseScores]:
        if self.plan.spec.overwrite or not (folder / "run.json").exists():
            return {}
        old = Results(folder)
        runs.refuse_resume(old.name, runs.differences(settings_of(old, settings), settings))
        reusable = [] if self.scorer.uses_own_code else old.scores
        return {
            scores.key: scores
            for scores in reusable
            if scores.case_hash == hashes.get(scores.key) and not scores.has_error
        }

    def _manifest(self, name: str, source: Source, settings: Json, version: Json, judges: Json) -> ScoredManifest:
        ran, config = source.manifest, self.plan.config.to_json()
        # The pipeline's settings are those that made the cases, whatever the config says today.
        scoring = (
            "metrics",
            "metric_options",
            "criteria",
            "thresholds",
            "primary_metric",
            "labels",
            "structure",
            "language",
        )
        for suite, values in ran.config["suites"].items() if ran else ():
            if suite in config["suites"]:
                config["suites"][suite] = values | {key: config["suites"][suite][key] for key in scoring}
        config |= {key: ran.config[key] for key in ("seed", "repeats") if ran}
        return runs.new_manifest(
            ScoredManifest,
            self.plan.workspace.root,
            name,
            source=source.origin,
            retrieval_only=self.scorer.retrieval_only,
            unanswered=len(self.unanswered),
            goldens=version,
            catalogs=ran.catalogs if ran else {},
            models=(ran.models if ran else {}) | judges,
            device=hub.device(),
            judge=self.scorer.judge,
            settings=settings,
            config_file=self.plan.config_file,
            gate_changes=self.plan.gate_changes,
            config=secrets.public(config),
            **({"own_metrics": own} if (own := {key: item.traits for key, item in self.scorer.own.items()}) else {}),
        )


def _spent_on(folder: Path) -> list[Usage]:
    """What the judge used for the scores that a repeated command keeps."""
    path = folder / "summary.json"
    usage = Usage.model_validate(runs.read_document(path, Summary).judge_usage) if path.exists() else Usage()
    return [] if usage.input_tokens is None else [usage]


def write_summary(results: Results, extra: Json) -> None:
    """Writes summary.json and report.html, with any labels that a person gave to a random sample of these responses."""
    rows = results.paired()
    labels = sampled_labels(rows, LabelBook(Workspace(results.folder.parent.parent)))
    figures = summarise(rows, Config.model_validate(results.manifest.config).suites, labels)
    head = {name: results.manifest[name] for name in ("format", "name")}
    results.summary = Summary.of(head | figures | extra | results.manifest)
    files.write_json(results.folder / "summary.json", results.summary)
    results.write_report()


if not TYPE_CHECKING:
    __getattr__ = released.old_names_of(__name__)
