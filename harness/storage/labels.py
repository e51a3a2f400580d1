"""People's labels, in the workspace's labels.jsonl, and which cases each applies to.

A label is about what the person saw: the question, the conversation before it, and the response. It lapses when an
expectation that it was given under is changed. A pass overrules only the checks that the case had at the time.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from harness.config import Config, Suite
from harness.errors import HarnessError
from harness.records import CaseScores, Golden, Json, Score, TestCase, digest
from harness.records.conversations import RECENT_TURNS
from harness.storage import files
from harness.storage.outcomes import ANSWERING
from harness.storage.runs import ScoredRun
from harness.storage.workspace import Workspace

FILE = "labels.jsonl"
_CRITERION = "criterion:"
_EXPECTATIONS = (
    "references",
    "expected_facts",
    "min_score",
    "must_include",
    "must_not_include",
    "expected",
    "expected_calls",
    "forbidden_names",
    "most_calls",
)
_FIELD_NAMES = {
    "references": "reference",
    "expected_calls": "expected_tools",
    "forbidden_names": "forbidden_tools",
    "most_calls": "max_tool_calls",
}
# These metrics read several fields, so one that is filled in later makes them another check.
_FIELDS_OF_CHECK = {
    "rubric": ("must_include", "must_not_include"),
    "facts": ("expected_facts", "min_score"),
    "tool_recall": ("expected_calls",),
    "tool_limits": ("forbidden_names", "most_calls"),
}


def response_hash(case: TestCase) -> str:
    """Identifies what a person sees of a case."""
    earlier = case.earlier_messages[-2 * RECENT_TURNS :] if case.turn_number else case.earlier_messages
    calls = [[call.name, call.arguments] for call in case.calls_so_far or ()]
    return digest(case.user_input, case.data, earlier, case.response, calls)


def answers_hash(cases: Iterable[TestCase]) -> str:
    """Identifies a run by its answers, which stay the same when it is scored again."""
    return digest(sorted(map(response_hash, cases)))


def checks_of(case: TestCase, scores: CaseScores, suite: Suite) -> Json:
    """What decides a case: for each check, what it demands and how the case scored."""
    return {
        name: {"rule": _rule(name, score, case, suite), "value": score.value}
        for name, score in scores.scores.items()
        if score.threshold is not None or name.startswith(_CRITERION)
    }


def _rule(name: str, score: Score, case: TestCase, suite: Suite) -> str:
    if name.startswith(_CRITERION):
        return digest([claim.text for claim in score.claims])
    return digest([getattr(case, field) for field in _FIELDS_OF_CHECK.get(name, ())], suite.metric_options.get(name))


def changed_expectation(before: Golden, after: Golden) -> str | None:
    """The first expectation that was changed or removed. One that was only added is a new check, and no change."""
    for name in _EXPECTATIONS:
        if getattr(before, name) and getattr(before, name) != getattr(after, name):
            return _FIELD_NAMES.get(name, name)
    if before.expect != after.expect:
        return "expect"
    return None if set(before.stated_criteria) <= set(after.stated_criteria) else "criteria"


@dataclass(frozen=True)
class Label:
    """One line of labels.jsonl: a test case with a `label`, so that `harness calibrate` reads the file too."""

    row: Json
    case: TestCase

    @property
    def passes(self) -> bool:
        return bool(self.row["label"])

    @property
    def is_sampled(self) -> bool:
        return not self.row.get("chosen")

    @property
    def identity(self) -> tuple[object, ...]:
        return self.row.get("labelled_at"), self.case.key, self.passes, self.case.response

    def overrules(self, case: TestCase, scores: CaseScores, suite: Suite, higher_is_better: Json) -> list[str]:
        """The failed or unchecked checks of a case that this pass overrules."""
        is_as_seen = (self.case.own_evidence, self.case.retrieved_context_ids) == (
            case.own_evidence,
            case.retrieved_context_ids,
        )
        known = self.row.get("checks")

        def covers(name: str, score: Score) -> bool:
            if known is None:  # of a run that is gone, so only its golden tells what was checked
                stated = {criterion.text for criterion in self.case.stated_criteria}
                if name.startswith(_CRITERION):
                    return all(claim.text in stated for claim in score.claims)
                return is_as_seen and _rule(name, score, self.case, suite) == _rule(name, score, case, suite)
            if name not in known or known[name]["rule"] != _rule(name, score, case, suite):
                return False
            then = known[name]["value"]
            if is_as_seen or then is None or score.value is None:
                return is_as_seen or then == score.value
            # With other contexts, the person has seen this check fail only so far.
            return bool(score.value >= then if higher_is_better.get(name, True) else score.value <= then)

        unmet = [
            (name, score)
            for name, score in scores.scores.items()
            if name.startswith(_CRITERION) and not all(claim.supported for claim in score.claims)
        ]
        overruled = [ANSWERING] if scores.declined and case.expect == "answer" else []
        for name, score in scores.scores.items():
            if score.threshold is None or score.passed:
                continue
            parts = unmet if name == "criteria" and unmet else [(name, score)]
            if all(covers(*part) for part in parts):
                overruled.append(name)
        return overruled


class LabelBook:
    """All of a workspace's labels. Release 2 kept them in the runs' folders, and those are read too."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.path = workspace.path(FILE)
        self._own = _read(self.path)
        known = {label.identity for label in self._own}
        older = (label for path in sorted(workspace.root.glob(f"phase2/*/{FILE}")) for label in _read(path))
        self._older = {label.identity: label for label in older if label.identity not in known}

    @cached_property
    def labels(self) -> list[Label]:
        """Oldest first. Sorting by time keeps that true of a file that git has merged."""
        return sorted([*self._older.values(), *self._own], key=lambda label: str(label.row.get("labelled_at", "")))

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
        return next(reversed(self.standing(case)), None)

    def lapsed(self, case: TestCase) -> str | None:
        """The changed expectation for which this answer's label no longer counts."""
        labels = self.of_answer(case)
        return changed_expectation(labels[-1].case, case) if labels and not self.standing(case) else None

    def latest(self) -> list[Label]:
        """The last label of each answer."""
        return list({(label.case.id, response_hash(label.case)): label for label in self.labels}.values())

    def append(self, rows: Sequence[Json]) -> None:
        """Adds rows, after any labels that are still only in a run's folder. The caller holds the file's lock."""
        files.append_lines(self.path, [*self._moved(), *rows])

    def take_in_older(self) -> None:
        """Copies labels out of the runs' folders, with the checks of their runs, before a run can be replaced."""
        if self._older:
            with self.workspace.lock_file(self.path):
                LabelBook(self.workspace).append([])

    def _moved(self) -> Iterable[Json]:
        for folder in sorted({Path(label.row["file"]).parent for label in self._older.values()}):
            labels = [label for label in self._older.values() if Path(label.row["file"]).parent == folder]
            try:
                run = ScoredRun(folder)
                scored, config = (
                    {case.key: (case, s) for case, s in run.rows},
                    Config.model_validate(run.manifest.config),
                )
            except (HarnessError, OSError):
                scored = {}
            for label in labels:
                row = {name: value for name, value in label.row.items() if name != "file"} | {"run": folder.name}
                case, scores = scored.get(label.case.key, (None, None))
                if case and scores and response_hash(case) == response_hash(label.case):
                    row["answers"] = answers_hash(run.cases)
                    if run.manifest.created <= str(row.get("labelled_at", "")):
                        row["checks"] = checks_of(case, scores, config.suite_of(case))
                yield row


def _read(path: Path) -> list[Label]:
    """A user's own file of this name may hold other rows, which are left alone."""
    labels = []
    for row in files.read_lines(path, torn_end=True):
        if isinstance(row, dict) and "response_hash" in row:
            try:
                labels.append(Label(row | {"file": str(path)}, TestCase.model_validate(row)))
            except ValidationError as error:
                shown = json.dumps(row.get("id"))
                raise HarnessError(f"{path}: the label of {shown} is damaged. Mend or delete that line.") from error
    return labels
