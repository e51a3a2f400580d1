"""People's labels, in the workspace's labels.jsonl, and which cases each applies to.

A label is about what the person saw: the question, the conversation before it, and the response. It lapses when an
expectation that it was given under is changed. A pass overrules only the checks that the case had at the time.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from harness.config import Suite
from harness.errors import HarnessError
from harness.records import CaseScores, Json, Score, TestCase
from harness.records.scores import ANSWERING
from harness.storage import files, verdicts
from harness.storage.label_keys import CRITERION, changed_expectation, response_hash, rule_of
from harness.storage.migrations.fields import validated
from harness.storage.migrations.labels import copy_out_of_runs
from harness.storage.workspace import Workspace

FILE = "labels.jsonl"


@dataclass(frozen=True)
class Label:
    """One line of labels.jsonl: a test case with a `label`, so that `harness calibrate` reads the file too."""

    row: Json
    case: TestCase

    @property
    def passes(self) -> bool:
        return bool(self.row["label"])

    @property
    def says(self) -> bool:
        return self.passes

    @property
    def by(self) -> str | None:
        return self.row.get("by")

    @property
    def is_sampled(self) -> bool:
        return not self.row.get("chosen")

    def overrules(self, case: TestCase, scores: CaseScores, suite: Suite, higher_is_better: Json) -> list[str]:
        """The failed or unchecked checks of a case that this pass overrules."""
        is_as_seen = _shown(self.case) == _shown(case)
        known = self.row.get("checks")

        def covers(name: str, score: Score) -> bool:
            if known is None:  # of a run that is gone, so only its golden tells what was checked
                stated = {criterion.text for criterion in self.case.stated_criteria}
                if name.startswith(CRITERION):
                    return all(claim.text in stated for claim in score.claims)
                return is_as_seen and rule_of(name, score, self.case, suite) == rule_of(name, score, case, suite)
            if name not in known or known[name]["rule"] != rule_of(name, score, case, suite):
                return False
            then = known[name]["value"]
            if score.value is None and then is not None:  # the check has been lost since
                return False
            if is_as_seen or then is None or score.value is None:
                return is_as_seen or then == score.value
            # With other contexts, the person has seen this check fail only so far.
            return bool(score.value >= then if higher_is_better.get(name, True) else score.value <= then)

        unmet = [
            (name, score)
            for name, score in scores.scores.items()
            if name.startswith(CRITERION) and not all(claim.supported for claim in score.claims)
        ]
        overruled = [ANSWERING] if scores.declined and case.expect == "answer" else []
        for name, score in scores.scores.items():
            if score.threshold is None or score.passed:
                continue
            parts = unmet if name == "criteria" and unmet else [(name, score)]
            if all(covers(*part) for part in parts):
                overruled.append(name)
        return overruled


def _shown(case: TestCase) -> tuple[object, ...]:
    return case.own_evidence, case.retrieved_context_ids, case.calls_so_far is None


class LabelBook:
    """All of a workspace's labels, oldest first. Sorting by time keeps that true of a file that git has merged."""

    def __init__(self, workspace: Workspace) -> None:
        self.path = workspace.path(FILE)
        copy_out_of_runs(workspace, self.path)
        self.labels = sorted(_read(self.path), key=lambda label: str(label.row.get("labelled_at", "")))

    @cached_property
    def _by_answer(self) -> dict[str, list[Label]]:
        grouped = defaultdict(list)
        for label in self.labels:
            grouped[response_hash(label.case)].append(label)
        return grouped

    def of_answer(self, case: TestCase) -> list[Label]:
        """The labels of this answer, also those that have lapsed. Two goldens that ask the same each have theirs."""
        labels = self._by_answer.get(response_hash(case), []) if self.labels else []
        own = [label for label in labels if label.case.id == case.id]
        return own or [label for label in labels if label.case.content_hash() == case.content_hash()]

    def standing(self, case: TestCase) -> list[Label]:
        return [label for label in self.of_answer(case) if not changed_expectation(label.case, case)]

    def current(self, case: TestCase) -> Label | None:
        """None also where people disagree."""
        return verdicts.agreed(self.standing(case))

    def disputing(self, case: TestCase) -> list[Label]:
        """The labels that are at odds over an answer, if any are."""
        labels = self.standing(case)
        return verdicts.in_force(labels) if verdicts.is_disputed(labels) else []

    def lapsed(self, case: TestCase) -> str | None:
        """The changed expectation for which this answer's label no longer counts."""
        labels = self.of_answer(case)
        return changed_expectation(labels[-1].case, case) if labels and not self.standing(case) else None

    def by_answer(self) -> list[list[Label]]:
        """For each answer, the labels that were given under the same expectations as its last."""
        last = {(label.case.id, response_hash(label.case)): label for label in self.labels}
        return [self.standing(label.case) for label in last.values()]

    def latest(self) -> list[Label]:
        """The label that counts for each answer that is not disputed."""
        return [label for labels in self.by_answer() if (label := verdicts.agreed(labels))]


def _read(path: Path) -> list[Label]:
    """A user's own file of this name may hold other rows, which are left alone."""
    labels = []
    for row in files.read_lines(path, torn_end=True):
        if isinstance(row, dict) and "response_hash" in row:
            try:
                labels.append(Label(row, validated(TestCase, row)))
            except ValidationError as error:
                shown = json.dumps(row.get("id"))
                raise HarnessError(f"{path}: the label of {shown} is damaged. Mend or delete that line.") from error
    return labels
