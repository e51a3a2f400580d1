"""Phase 1 as a run on disk: started, resumed or refused."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial

from harness.config import secrets
from harness.errors import HarnessError
from harness.formats.replies import warn_of_unread
from harness.formats.turns import by_turn
from harness.goldens import selection
from harness.models import hub
from harness.models.dropped import DroppedOptions
from harness.phase1.cases import CaseMaker, Task
from harness.phase1.pipeline import Pipeline
from harness.planning.plan import Plan
from harness.records import Golden, Json, Manifest, TestCase
from harness.records.runs import GoldenVersion
from harness.runtime import events
from harness.runtime.context import Context
from harness.storage import runs
from harness.storage.migrations.runs import with_unrecorded
from harness.storage.runs import Journal, Run

log = logging.getLogger(__name__)
_SCORE_FILES = ("run.json", "summary.json", "report.html", "scores.jsonl", "cases.jsonl")


class AnsweringPhase:
    """Phase 1 of one run. Making it checks every setting and changes nothing; `run` does the work."""

    def __init__(self, plan: Plan, context: Context, goldens: Sequence[Golden]) -> None:
        self.plan = plan
        self.goldens = by_turn(goldens)
        self.retrieval_only = plan.spec.retrieval_only
        config = plan.config
        plan.check_secrets()
        present = {golden.suite for golden in goldens}
        self.makers = [
            CaseMaker(name, context, retrieval_only=self.retrieval_only) for name in config.suites if name in present
        ]
        if config.trace_port and not any(maker.suite.target for maker in self.makers):
            raise HarnessError("--trace-port takes the spans of your own application. Give it with --target.")
        unused = [flag for flag in ("model", "base_url", "retriever", "top_k") if getattr(plan.spec, flag) is not None]
        if unused and all(maker.suite.target for maker in self.makers):
            flag = unused[0].replace("_", "-")
            log.warning("--%s has no effect: a target does its own retrieving and answering. See --param.", flag)
        suites = {maker.name: maker.target.settings() for maker in self.makers}
        self.settings: Json = {
            "seed": config.seed,
            "repeats": config.repeats,
            "retrieval_only": self.retrieval_only,
            "suites": suites,
        }

    def warn_of_problems(self) -> None:
        selection.warn_of_problems(self.goldens, self.plan, {maker.name: maker.target.catalog for maker in self.makers})

    def tasks(self, maker: CaseMaker, done: dict[tuple[str, int], TestCase]) -> list[Task]:
        repeats = range(self.plan.config.repeats)
        return [
            (g, repeat)
            for g in self.goldens
            if g.suite == maker.name
            for repeat in repeats
            if (g.id, repeat) not in done
        ]

    def resume(self, name: str) -> tuple[Manifest | None, dict[tuple[str, int], TestCase]]:
        """The run's manifest and its finished cases, under today's expectations. Goldens may have been added."""
        folder = self.plan.workspace.folder("phase1", name)
        if self.plan.spec.overwrite or not (folder / "run.json").exists():
            return None, {}
        old = Run(folder)
        runs.refuse_resume(name, runs.differences(with_unrecorded(old.manifest.settings, self.settings), self.settings))
        today = {golden.id: secrets.hidden(golden) for golden in self.goldens}  # as they are stored
        runs.refuse_resume(
            name,
            (
                f"goldens ({case.id} {'is not selected' if case.id not in today else 'asks something else'})"
                for case in map(secrets.hidden, old.cases)
                if case.id not in today
                or (today[case.id].input_hash(), today[case.id].suite) != (case.input_hash(), case.suite)
            ),
        )
        kept: dict[tuple[str, int], TestCase] = {}
        for case in sorted(old.cases, key=lambda case: case.turn_number):
            # A turn that is played again may go otherwise, so those after it are too.
            if (
                not case.error
                and not case.trace_missing
                and (case.turn_number < 2 or (f"{case.unit}#{case.turn_number - 1}", case.repeat) in kept)
            ):
                kept[case.key] = case.with_golden(today[case.id])
        return old.manifest, kept

    def refuse_finished(self, name: str, *, to_be_scored: bool) -> None:
        """A run is finished when it has every case with no error, and its command has scored them if it was to."""
        workspace = self.plan.workspace
        if self.plan.spec.overwrite or not (workspace.folder("phase1", name) / "run.json").exists():
            return
        old, scored = Run(workspace.folder("phase1", name)), workspace.folder("phase2", name)
        has_gaps = len(old.cases) < (old.manifest.case_count or 0) or any(c.error or c.trace_missing for c in old.cases)
        is_scored = (scored / "summary.json").exists() and not runs.ScoredRun(scored).errors
        was_stopped = to_be_scored and old.manifest.to_be_scored and not is_scored
        if old.manifest.complete and not has_gaps and not was_stopped:
            self.resume(name)  # which names any setting that differs
            raise runs.finished(name)

    def _manifest(self, name: str, version: GoldenVersion) -> Manifest:
        config = self.plan.config.to_json()
        for maker in self.makers:
            if isinstance(maker.target, Pipeline) and maker.target.generates:
                config["suites"][maker.name]["prompt_text"] = maker.target.template
        return runs.new_manifest(
            Manifest,
            self.plan.workspace.root,
            name,
            retrieval_only=self.retrieval_only,
            planned_cases=len(self.goldens) * self.plan.config.repeats,
            goldens=version,
            catalogs={
                suite: settings["catalog"]
                for suite, settings in self.settings["suites"].items()
                if "catalog" in settings
            },
            models={model: revision for maker in self.makers for model, revision in maker.target.models().items()},
            device=hub.device(),
            settings=self.settings,
            config_file=self.plan.config_file,
            gate_changes=self.plan.gate_changes,
            config=secrets.public(config),
        )

    def _tell_of_resuming(self, name: str, done: dict[tuple[str, int], TestCase]) -> None:
        kept = f"Resuming '{name}': its {len(done)} finished case(s) are kept."
        if not any(self.tasks(maker, done) for maker in self.makers):
            kept += " No question is asked again, so these are the earlier answers."
        log.info("%s To start again, add --overwrite.", kept)

    def run(self, name: str, version: GoldenVersion, *, to_be_scored: bool = False) -> Run:
        workspace, dropped = self.plan.workspace, DroppedOptions()
        # Scores that are about to be replaced must not stand in the way of resuming.
        replaced = _SCORE_FILES if to_be_scored and self.plan.spec.overwrite else ()
        outdated = [workspace.folder("phase2", name) / file for file in replaced]
        events.emit(events.Named(name))
        with workspace.lock_run("phase1", name):
            old, done = self.resume(name)
            if done:
                self._tell_of_resuming(name, done)
            manifest = self._manifest(name, version)
            folder = workspace.folder("phase1", name)
            dropped.extend(old.dropped_options if old else {})
            manifest = manifest.replace(created=(old or manifest).created, dropped_options=dropped.to_json())
            manifest = manifest.replace(to_be_scored=True) if to_be_scored else manifest
            kept, started = [case.to_json() for case in done.values()], partial(events.emit, events.Written(name))
            with Journal(folder / "cases.jsonl", manifest, kept, outdated, started) as journal:

                def save(case: TestCase) -> None:
                    if case.dropped_options:
                        dropped.note(self.plan.config.suite_of(case).generator.model, case.dropped_options)
                        journal.note(dropped_options=dropped.to_json())
                    journal.append(case.to_json())
                    done[case.key] = case

                for maker in self.makers:
                    maker.run(self.tasks(maker, done), save, done)
                cases = [
                    done[golden.id, repeat] for golden in self.goldens for repeat in range(self.plan.config.repeats)
                ]
                journal.finish(case.key for case in cases)
        if not to_be_scored:
            warn_of_unread(case.not_read for case in cases)
        if ignored := sum(case.history_ignored for case in cases):
            log.warning("The target takes no history, so %d follow-up(s) were not asked, and are unchecked.", ignored)
        for suite, count in Counter(case.suite for case in cases if case.truncated).items():
            whose = "the application's limit" if self.plan.config.suites[str(suite)].target else "generator.max_tokens"
            log.warning("%s: %d response(s) were cut off at the token limit. Raise %s.", suite, count, whose)
        for reason, count in Counter(case.server_refusal for case in cases if case.server_refusal).items():
            log.warning("The server withheld %d response(s) (%s). They count as declined.", count, reason)
        if self.retrieval_only and all(case.retrieved_contexts is None and not case.error for case in cases):
            log.warning(
                "The target returned no contexts, so there is no retrieval to score. Return (response, contexts)."
            )
        return Run(folder, cases)
