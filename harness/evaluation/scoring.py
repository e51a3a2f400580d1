"""Phase 2 as a run on disk: its cases are chosen, its stored scores resumed, and the rest scored and written."""

import logging
from functools import partial
from pathlib import Path

from harness.config import secrets
from harness.config.schema import SCORING_KEYS
from harness.errors import HarnessError
from harness.evaluation import naming
from harness.evaluation.sources import Source, with_todays_goldens
from harness.evaluation.summarising import spent_on, summarise_run
from harness.formats.replies import warn_of_unread
from harness.formats.turns import by_turn
from harness.goldens import selection
from harness.goldens.store import set_hash
from harness.models import hub
from harness.phase1.leaks import without_credentials
from harness.planning.plan import Plan
from harness.records import CaseScores, Golden, Json, ScoredManifest, TestCase, digest, golden_fields
from harness.records.runs import GoldenVersion
from harness.report.results import Results
from harness.runtime import events
from harness.runtime.context import Context
from harness.scoring.scorer import Scorer
from harness.storage import files, runs
from harness.storage.labels import LabelBook
from harness.storage.runs import Journal

log = logging.getLogger(__name__)
Key = tuple[str, int]  # a case's id and its repeat


class ScoringPhase:
    """Phase 2 of one run. Making it checks the metrics and the judge and changes nothing; `run` does the work."""

    def __init__(self, plan: Plan, context: Context, *, retrieval_only: bool) -> None:
        self.plan = plan
        self.unanswered: list[str] = []
        self.scorer = Scorer(context, plan.metrics, retrieval_only=retrieval_only)

    def cases_of(self, source: Source, *, rescore: bool) -> tuple[list[TestCase], GoldenVersion]:
        """The cases to score, and the version of their goldens. With `rescore`, those are today's."""
        cases = selection.in_suites([without_credentials(case) for case in source.cases], self.plan)
        version = source.manifest.goldens if source.manifest else None
        if rescore:
            today = selection.load_set(self.plan, is_mapped=False)
            cases, version = self._under(today.goldens, cases, source), today.version
        if self.plan.suites and not (cases := [case for case in cases if case.suite in self.plan.suites]):
            raise HarnessError(f"{source.origin} has no case of the suite '{self.plan.suite}'.")
        for case in cases:
            self.plan.config.suite_of(case)
        if version is None:
            goldens = list({case.id: Golden.model_validate(golden_fields(case)) for case in cases}.values())
            version = GoldenVersion(file=source.origin, hash=set_hash(goldens), release=None, count=len(goldens))
        return cases, version

    def _under(self, goldens: list[Golden], cases: list[TestCase], source: Source) -> list[TestCase]:
        """A run holds the goldens that were chosen for it. A file should answer all but the holdout."""
        due = by_turn(goldens if source.manifest else selection.select(goldens, self.plan))
        cases = with_todays_goldens(cases, due)
        answered = {case.id for case in cases}
        self.unanswered = [] if source.manifest else [golden.id for golden in due if golden.id not in answered]
        if self.unanswered:
            listed = ", ".join(self.unanswered[:8])
            log.warning("%s has no case for %d golden(s): %s", source.origin, len(self.unanswered), listed)
        return cases

    def run(self, source: Source, name: str | None, *, rescore: bool = False, advises: bool = True) -> Results:
        workspace = self.plan.workspace
        cases, version = self.cases_of(source, rescore=rescore)
        self.scorer.check(cases)
        warn_of_unread(case.not_read for case in cases)
        cases = self.scorer.prepare(cases)
        settings = self._settings(source, cases, version.hash if rescore else None)
        name = name or (source.name if self.plan.spec.overwrite else naming.free_name(workspace, source.name, settings))
        events.emit(events.Named(name))
        with workspace.lock_run("phase2", name):
            folder = workspace.folder("phase2", name)
            earlier = self._earlier(folder, settings)
            manifest = self._manifest(name, source, settings, version, cases, earlier)
            reusable = {} if earlier is None or self.scorer.uses_own_code else {row.key: row for row in earlier.scores}
            spent = spent_on(folder) if reusable else []
            results, has_changed = self._write_scores(folder, manifest, cases, reusable)
            summarise_run(results, self.scorer, spent, advises=advises, has_changed=has_changed)
        return results

    def _settings(self, source: Source, cases: list[TestCase], todays_goldens: str | None) -> Json:
        """All that two scorings must share to be one run."""
        return self.scorer.settings({str(case.suite) for case in cases}) | {
            "source": source.origin,
            "goldens": todays_goldens,
            # Scoring part of a source, or a file as another suite, must not replace the scores of the whole.
            "suite": self.plan.suites if len(cases) < len(source.cases) or not source.manifest else [],
            # A file that was written again holds other results, which must not replace those of the last.
            "cases": None if source.manifest else digest(source.cases),
        }

    def check_resume(self, name: str, suites: set[str]) -> None:
        """Refuses before phase 1 what phase 2 would refuse after it."""
        settings = self.scorer.settings(suites) | {"source": f"phase1/{name}"}
        self._earlier(self.plan.workspace.folder("phase2", name), settings)

    def _earlier(self, folder: Path, settings: Json) -> Results | None:
        """The run to resume, if there is one. One with other settings is refused."""
        if self.plan.spec.overwrite or not (folder / "run.json").exists():
            return None
        earlier = Results(folder)
        stored = naming.settings_of(earlier, settings)
        runs.refuse_resume(earlier.name, runs.differences({key: stored.get(key) for key in settings}, settings))
        return earlier

    def _write_scores(
        self, folder: Path, manifest: ScoredManifest, cases: list[TestCase], stored: dict[Key, CaseScores]
    ) -> tuple[Results, bool]:
        """Keeps the stored scores of unchanged cases, and scores the rest. It also tells whether any outcome is new."""
        outcomes = self.scorer.outcomes(cases, LabelBook(self.plan.workspace))
        hashes = {case.key: digest(case) for case in cases}
        done = {
            case.key: outcomes.decide(case, row)
            for case in cases
            if (row := stored.get(case.key)) and row.case_hash == hashes[case.key] and not row.has_error
        }
        has_changed = len(done) < len(cases) or any(row.passed != stored[key].passed for key, row in done.items())
        outdated = [folder / "summary.json", folder / "report.html"]
        started = partial(events.emit, events.Written(manifest.name))
        with Journal(
            folder / "scores.jsonl", manifest, [row.to_json() for row in done.values()], outdated, started
        ) as journal:

            def save(case: TestCase, scores: CaseScores) -> None:
                done[case.key] = scores.model_copy(update={"case_hash": hashes[case.key]})
                journal.note(dropped_options=self.scorer.dropped.to_json())
                journal.append(done[case.key].to_json())

            self.scorer.score([case for case in cases if case.key not in done], outcomes, save)
            journal.finish(case.key for case in cases)
        files.write_lines(folder / "cases.jsonl", cases)
        outcomes.warn_of_lapsed_labels()
        results = Results(folder, cases)
        results.scores = [done[case.key] for case in cases]
        return results, has_changed

    def _manifest(
        self,
        name: str,
        source: Source,
        settings: Json,
        version: GoldenVersion,
        cases: list[TestCase],
        earlier: Results | None,
    ) -> ScoredManifest:
        ran, scorer = source.manifest, self.scorer
        scorer.dropped.extend(ran.dropped_options if ran else {}, quietly=True)
        scorer.dropped.extend(earlier.manifest.dropped_options if earlier else {})
        own_metrics = {key: metric.traits for key, metric in scorer.own.items()}
        manifest = runs.new_manifest(
            ScoredManifest,
            self.plan.workspace.root,
            name,
            source=source.origin,
            retrieval_only=scorer.retrieval_only,
            unanswered=len(self.unanswered),
            planned_cases=len(cases),
            goldens=version,
            catalogs=ran.catalogs if ran else {},
            models=(ran.models if ran else {}) | scorer.models(cases),
            device=hub.device(),
            judge=scorer.judge,
            settings=settings,
            config_file=self.plan.config_file,
            gate_changes=self.plan.gate_changes,
            config=secrets.public(self._config_of(source)),
            dropped_options=scorer.dropped.to_json(),
            **({"own_metrics": own_metrics} if own_metrics else {}),
        )
        # A run that is resumed keeps its place in the history.
        return manifest.replace(created=earlier.manifest.created) if earlier else manifest

    def _config_of(self, source: Source) -> Json:
        """Today's config, with the settings that made the cases in place of today's."""
        config = self.plan.config.to_json()
        if not source.manifest:
            return config
        ran = source.manifest.config
        for suite in ran["suites"].keys() & config["suites"].keys():
            config["suites"][suite] = ran["suites"][suite] | {key: config["suites"][suite][key] for key in SCORING_KEYS}
        return config | {key: ran[key] for key in ("seed", "repeats")}
