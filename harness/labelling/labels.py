"""Labelling a run: a random sample corrects its pass rate for the judge's bias, and any label decides its answer."""

import logging
from collections.abc import Iterable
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
from harness.storage import files, verdicts
from harness.storage.git import author
from harness.storage.label_keys import answers_hash, changed_expectation, checks_of, response_hash
from harness.storage.labels import Label, LabelBook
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
    """The workspace's labels, as they bear on one run and on one person, who by default is git's user."""

    def __init__(self, results: Results, by: str | None = None) -> None:
        self.results = results
        self._by = by
        self._workspace = Workspace(results.folder.parent.parent)
        self._book = LabelBook(self._workspace)
        self.path = self._book.path

    @cached_property
    def by(self) -> str:
        return author(self._workspace.root, self._by)

    @cached_property
    def _scores(self) -> dict[tuple[str, int], CaseScores]:
        return {case.key: scores for case, scores in self.results.rows}

    @cached_property
    def _config(self) -> Config:
        return Config.model_validate(self.results.manifest.config)

    def given(self, case: TestCase) -> bool | None:
        label = self._book.current(case)
        return label.passes if label else None

    def _own(self, case: TestCase) -> list[Label]:
        """A label that names no author may be anybody's."""
        return [label for label in self._book.standing(case) if label.by in (self.by, None)]

    def own(self, case: TestCase) -> bool | None:
        """This person's verdict. Others' are not shown, so that a second opinion is a blind one."""
        return next((label.passes for label in reversed(self._own(case))), None)

    def has(self, case: TestCase) -> bool:
        """Whether this person has labelled it as part of a random sample."""
        return any(label.is_sampled for label in self._own(case))

    def is_untouched(self, case: TestCase) -> bool:
        return not self._book.standing(case)

    def sides(self, case: TestCase) -> list[Json]:
        """Who says what of a disputed answer."""
        return [{"by": label.by or "unknown", "label": label.passes} for label in self._book.disputing(case)]

    def disputed(self) -> list[TestCase]:
        """One case for each disputed answer: where repeats share it, the one that was labelled."""
        cases = [(case, labels) for case in self.results.cases if (labels := self._book.disputing(case))]
        cases.sort(key=lambda item: any(label.case.key == item[0].key for label in item[1]))
        return list({(case.id, response_hash(case)): case for case, _ in cases}.values())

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
        return counts | {"disputed": len(self.disputed())} | corrected(self.results.rows, sampled)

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

    def waiting(self, size: int, *, disputes: bool = False) -> list[TestCase]:
        return self.disputed() if disputes else [case for case in self.sample(size) if not self.has(case)]

    def sheet(self, cases: Iterable[TestCase]) -> list[Json]:
        """Cases without the judge's verdicts, which would sway the person."""
        return [
            {"id": case.id, "repeat": case.repeat} | self._shown(case) | {"label": "", _VERSION: self._version(case)}
            for case in cases
        ]

    def record(
        self,
        labelled: Iterable[tuple[TestCase, bool]],
        *,
        chosen: bool = False,
        settles: bool = False,
        seen: Json | None = None,
    ) -> None:
        """A label replaces its author's earlier one, and with `settles` everybody's. All stay in the file.

        A label on a `chosen` case is no part of the random sample. `seen` has the label that the person saw on it.
        """
        with self._workspace.lock_file(self.path):
            self._book = LabelBook(self._workspace)
            files.append_lines(
                self.path,
                [
                    self._row(case, passes, chosen=chosen or settles, settles=settles, seen=seen)
                    for case, passes in labelled
                ],
            )
            self._book = LabelBook(self._workspace)

    @cached_property
    def _answers(self) -> str:
        return answers_hash(self.results.cases)

    @cached_property
    def _cases(self) -> dict[tuple[str, int], TestCase]:
        return {case.key: case for case in self.results.cases}

    def _row(self, case: TestCase, passes: bool, *, chosen: bool, settles: bool, seen: Json | None) -> Json:
        standing, before = self._book.standing(case), self.own(case)
        if seen is not None and not settles and before not in (None, seen["label"], passes):
            raise Conflict(f"{case.id} has been labelled otherwise meanwhile, so this was not saved. Reload to see it.")
        opposed = [label for label in verdicts.in_force(standing) if label.passes != passes and not settles]
        if any(label.by != self.by for label in opposed):
            log.warning("%s is disputed now, since somebody else says otherwise. It overrules nothing.", case.id)
        elif opposed:
            log.warning(
                "%s was labelled %d before. That label stays in %s, and this one counts.", case.id, before, self.path
            )
        row = case.to_json() | {"repeat": case.repeat, "label": int(passes), "response_hash": response_hash(case)}
        row |= verdicts.signed(self.by, standing if settles else ()) | {"run": self.results.name}
        if standing:
            row["earlier_labels"] = [int(label.passes) for label in standing]
        is_of_run = self._cases.get(case.key) == case
        if is_of_run:
            row |= {"answers": self._answers, "checks": self._checks(case)}
        return row | ({"chosen": True} if chosen or not is_of_run else {})

    def write_sheet(self, path: Path, cases: Iterable[TestCase]) -> int:
        if path.exists():
            raise HarnessError(f"{path} already exists, and may hold labels. Choose another name.")
        write_rows(sheet := self.sheet(cases), path)
        return len(sheet)

    def read_sheet(self, path: Path, *, settles: bool = False) -> None:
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
        self.record(labelled, settles=settles)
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
        disputed = [
            {"id": case.id, "user_input": case.user_input, "labels": self.sides(case)} for case in self.disputed()
        ]
        return {"labelled": labelled, "disputed": disputed, "suites": rates} | dict(self.results.summary.overall)
