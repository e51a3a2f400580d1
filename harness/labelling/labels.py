"""Labelling a run: a random sample corrects its pass rate for the judge's bias, and any label decides its answer."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from harness.analysis.sampling import sample_order, sampled_labels
from harness.analysis.summary import corrected
from harness.config import Config
from harness.errors import Conflict, HarnessError
from harness.evaluation.summarising import write_summary
from harness.formats.export import write_rows
from harness.formats.importing.goldens import read_cases
from harness.labelling.calibration import label_of
from harness.records import EVIDENCE_FIELDS, EXPECTATION_FIELDS, TOOL_FIELDS, CaseScores, Json, TestCase, digest
from harness.report.results import Results
from harness.scoring.outcomes import judges_verdict
from harness.storage import files
from harness.storage.label_keys import answers_hash, changed_expectation, checks_of, response_hash
from harness.storage.labels import LabelBook
from harness.storage.workspace import Workspace

log = logging.getLogger(__name__)
_SHOWN = (
    "id",
    "repeat",
    "suite",
    "history",
    "user_input",
    "data",
    *(name for name in EXPECTATION_FIELDS if name not in EVIDENCE_FIELDS),
    "criteria",
    *TOOL_FIELDS,
    "earlier_tool_calls",
    "tool_calls",
    "response",
    "retrieved_contexts",
    "retrieved_context_ids",
)
_VERSION = "case_version"  # a sheet's column that tells whether the run still has the case as it was exported


class Labels:
    """The workspace's labels, as they bear on one run."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self._workspace = Workspace(results.folder.parent.parent)
        self._book = LabelBook(self._workspace)
        self.path = self._book.path

    @cached_property
    def _scores(self) -> dict[tuple[str, int], CaseScores]:
        return {case.key: scores for case, scores in self.results.rows}

    @cached_property
    def _config(self) -> Config:
        return Config.model_validate(self.results.manifest.config)

    def given(self, case: TestCase) -> bool | None:
        label = self._book.current(case)
        return label.passes if label else None

    def has(self, case: TestCase) -> bool:
        """Whether it was labelled as part of a random sample."""
        return any(label.is_sampled for label in self._book.standing(case))

    def unsure(self) -> list[TestCase]:
        """The cases that the judge is unsure of, the least sure first."""

        def sureness(scores: CaseScores) -> float:
            return min(abs(score.p_pass - 0.5) for score in scores.scores.values() if score.p_pass is not None)

        doubtful = [(case, scores) for case, scores in self.results.rows if scores.is_unsure]
        return [case for case, _ in sorted(doubtful, key=lambda row: sureness(row[1]))]

    def agreement(self) -> Json:
        """How often the people and the judge agree: on the random sample, and on the cases that were chosen."""
        counts = {kind: {"labelled": 0, "agreed": 0} for kind in ("sample", "chosen")}
        sampled = sampled_labels(self.results.rows, self._book)
        for case, scores in self.results.rows:
            if (label := self.given(case)) is not None:
                own = counts["sample" if case.key in sampled else "chosen"]
                own["labelled"] += 1
                own["agreed"] += label == judges_verdict(case, scores)
        return counts | corrected(self.results.rows, sampled)

    def sample(self, size: int) -> list[TestCase]:
        """One repeat of each of `size` goldens, with every turn of a conversation."""
        return [case for turns in sample_order(self.results.rows)[:size] for case, _ in turns]

    def _checks(self, case: TestCase) -> Json:
        return checks_of(case, self._scores[case.key], self._config.suite_of(case))

    def _shown(self, case: TestCase) -> Json:
        return {name: value for name, value in case.to_json().items() if name in _SHOWN and value not in (None, [])}

    def _version(self, case: TestCase) -> str:
        rules = {name: check["rule"] for name, check in self._checks(case).items()}
        return f"v{digest(self._shown(case), rules)}"

    def sheet(self, size: int) -> list[Json]:
        """The sample without the judge's verdicts, which would sway the person."""
        return [
            {"id": case.id, "repeat": case.repeat} | self._shown(case) | {"label": "", _VERSION: self._version(case)}
            for case in self.sample(size)
            if not self.has(case)
        ]

    def record(
        self, labelled: Iterable[tuple[TestCase, bool]], *, chosen: bool = False, seen: Json | None = None
    ) -> None:
        """Another person may be labelling too. The latest label of an answer counts, and those before it are kept.

        A label on a `chosen` case is no part of the random sample. `seen` has the label that the person saw on it.
        """
        with self._workspace.lock_file(self.path):
            self._book = LabelBook(self._workspace)
            files.append_lines(
                self.path, [self._row(case, passes, chosen=chosen, seen=seen) for case, passes in labelled]
            )
            self._book = LabelBook(self._workspace)

    @cached_property
    def _answers(self) -> str:
        return answers_hash(self.results.cases)

    @cached_property
    def _cases(self) -> dict[tuple[str, int], TestCase]:
        return {case.key: case for case in self.results.cases}

    def _row(self, case: TestCase, passes: bool, *, chosen: bool, seen: Json | None) -> Json:
        before = self.given(case)
        if seen is not None and before not in (seen["label"], passes):
            raise Conflict(f"Somebody labelled {case.id} otherwise meanwhile, so this was not saved. Reload to see it.")
        if before not in (None, passes):
            log.warning(
                "%s was labelled %d before. That label stays in %s, and this one counts.", case.id, before, self.path
            )
        row = case.to_json() | {"repeat": case.repeat, "label": int(passes), "response_hash": response_hash(case)}
        row |= {"labelled_at": datetime.now(UTC).isoformat(timespec="microseconds"), "run": self.results.name}
        if earlier := self._book.standing(case):
            row["earlier_labels"] = [int(label.passes) for label in earlier]
        is_of_run = self._cases.get(case.key) == case
        if is_of_run:
            row |= {"answers": self._answers, "checks": self._checks(case)}
        return row | ({"chosen": True} if chosen or not is_of_run else {})

    def write_sheet(self, path: Path, size: int) -> int:
        if path.exists():
            raise HarnessError(f"{path} already exists, and may hold labels. Choose another name.")
        write_rows(sheet := self.sheet(size), path)
        return len(sheet)

    def read_sheet(self, path: Path) -> None:
        """A row that the run no longer has in that form is kept as a label of what the sheet shows."""
        labelled, outdated = [], []
        for shown in read_cases(path):
            if (own := self._cases.get(shown.key)) is None:
                raise HarnessError(
                    f"{path}: the run '{self.results.name}' has no case {shown.id}. Check the run's name."
                )
            if (label := label_of(shown, str(path))) is None:
                continue
            is_current = self._is_as_shown(own, shown, path)
            labelled.append((own if is_current else shown, label))
            outdated += [] if is_current else [shown.id]
        self.record(labelled)
        if outdated:
            log.warning(
                "%s: %d case(s) have changed in '%s' since the sheet was exported: %s. Their labels are kept for the "
                "answers that the sheet shows. Export a new sheet to label today's.",
                *(path, len(outdated), self.results.name, ", ".join(outdated[:8])),
            )

    def _is_as_shown(self, own: TestCase, shown: TestCase, path: Path) -> bool:
        if version := (shown.model_extra or {}).get(_VERSION):
            return bool(version == self._version(own))
        if shown.response is None:
            raise HarnessError(f"{path} has no `response` for {shown.id}, so its label is about no known answer.")
        texts = [
            [" ".join(str(text).split()) for text in (case.user_input, case.response, case.earlier_messages)]
            for case in (own, shown)
        ]
        return texts[0] == texts[1] and not changed_expectation(shown, own)

    def summarise(self) -> Json:
        with self._workspace.lock_file(self.path):
            self._book = LabelBook(self._workspace)
            summary = self.results.summary
            write_summary(
                self.results, {name: summary[name] for name in ("judge_usage", "cascade", "advice") if name in summary}
            )
        rates = {name: suite.get("corrected_pass_rate") for name, suite in self.results.summary.suites.items()}
        labelled = len(sampled_labels(self.results.rows, self._book))
        return {"labelled": labelled, "suites": rates} | dict(self.results.summary.overall)
