"""A person's labels for a random sample of a run, which correct its pass rate for the judge's bias."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from harness.analysis.calibration import label_of
from harness.analysis.summary import corrected
from harness.api.results import Results
from harness.api.scoring import write_summary
from harness.errors import Conflict, HarnessError
from harness.formats.export import write_rows
from harness.formats.goldens import read_cases
from harness.records import CaseScores, Json, TestCase, digest
from harness.storage import files
from harness.storage.labels import FILE, response_hash
from harness.storage.workspace import Workspace

log = logging.getLogger(__name__)
_SHOWN = (
    "id",
    "repeat",
    "suite",
    "history",
    "user_input",
    "data",
    "reference",
    "expected",
    "expect",
    "response",
    "retrieved_contexts",
)


def judged(scores: CaseScores) -> bool | None:
    """The judge's own verdict, also where a person has overruled it."""
    return scores.passed if scores.label is None else all(score.passed is not False for score in scores.scores.values())


class Labels:
    """`labels.jsonl` in the run's folder holds test cases with a `label`, so `harness calibrate` reads it too."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.path = results.folder / FILE
        self._workspace = Workspace(results.folder.parent.parent)
        self._rows = self._read()

    def _read(self) -> dict[tuple[str, int], Json]:
        return {(row["id"], row["repeat"]): row for row in files.read_lines(self.path)}

    def _row(self, case: TestCase) -> Json:
        row = self._rows.get(case.key)
        return row if row and row["response_hash"] == response_hash(case) else {}

    def given(self, case: TestCase) -> bool | None:
        return bool(row["label"]) if (row := self._row(case)) else None

    def has(self, case: TestCase) -> bool:
        """Whether it was labelled as part of the random sample."""
        return bool(row := self._row(case)) and not row.get("chosen")

    def unsure(self) -> list[TestCase]:
        """The cases that the judge is unsure of, the least sure first."""

        def sureness(scores: CaseScores) -> float:
            return min(abs(score.p_pass - 0.5) for score in scores.scores.values() if score.p_pass is not None)

        return [
            case
            for case, _ in sorted(
                (row for row in self.results.rows if row[1].is_unsure), key=lambda row: sureness(row[1])
            )
        ]

    def agreement(self) -> Json:
        """How often the people and the judge agree: on the random sample, and on the cases that were chosen."""
        counts = {kind: {"labelled": 0, "agreed": 0} for kind in ("sample", "chosen")}
        for case, scores in self.results.rows:
            if case.key in self._rows and (label := self.given(case)) is not None:
                own = counts["sample" if self.has(case) else "chosen"]
                own["labelled"] += 1
                own["agreed"] += label == judged(scores)
        sampled = {
            case.key: bool(self.given(case)) for case in self.results.cases if case.key in self._rows and self.has(case)
        }
        return counts | corrected(self.results.rows, sampled)

    def sample(self, size: int) -> list[TestCase]:
        """One case for each of `size` goldens. The order is by hash, so a larger sample holds the smaller one."""
        decided = [case for case, scores in self.results.rows if scores.passed is not None]
        by_golden = {case.unit: case for case in sorted(decided, key=lambda case: digest(case.key))}
        return sorted(by_golden.values(), key=lambda case: digest("sample", case.unit))[:size]

    def sheet(self, size: int) -> list[Json]:
        """The sample without the judge's verdicts, which would sway the person."""
        return [
            {
                name: value
                for name in _SHOWN
                if (value := getattr(case, name)) is not None and (value or name != "history")
            }
            | {"label": ""}
            for case in self.sample(size)
            if not self.has(case)
        ]

    def record(
        self, labelled: Iterable[tuple[TestCase, bool]], *, chosen: bool = False, seen: Json | None = None
    ) -> None:
        """Another person may be labelling too. The latest label of a case counts, and those before it are kept.

        A label on a `chosen` case is no part of the random sample. `seen` has the label that the person saw on it.
        """
        with self._workspace.lock_file(self.path):
            self._rows = self._read()
            for case, good in labelled:
                row = case.to_json() | {"repeat": case.repeat, "label": int(good), "response_hash": response_hash(case)}
                row["labelled_at"] = datetime.now(UTC).isoformat(timespec="milliseconds")
                if seen is not None and self.given(case) not in (seen["label"], good):
                    raise Conflict(
                        f"Somebody labelled {case.id} otherwise meanwhile, so this was not saved. Reload to see it."
                    )
                row |= {"chosen": True} if chosen and not self.has(case) else {}
                if before := self._row(case):
                    row["earlier_labels"] = [*before.get("earlier_labels", []), before["label"]]
                    if before["label"] != row["label"]:
                        log.warning(
                            "%s was labelled %d before. That is kept under earlier_labels.", case.id, before["label"]
                        )
                self._rows[case.key] = row
            files.write_lines(self.path, self._rows.values())

    def write_sheet(self, path: Path, size: int) -> int:
        if path.exists():
            raise HarnessError(f"{path} already exists, and may hold labels. Choose another name.")
        write_rows(sheet := self.sheet(size), path)
        return len(sheet)

    def read_sheet(self, path: Path) -> None:
        own, labelled = {case.key: case for case in self.results.cases}, []
        for case in read_cases(path):
            if case.key not in own:
                raise HarnessError(
                    f"{path}: the run '{self.results.name}' has no case {case.id}. Check the run's name."
                )
            if (label := label_of(case, str(path))) is not None:
                labelled.append((own[case.key], label))
        self.record(labelled)

    def summarise(self) -> Json:
        with self._workspace.lock_file(self.path):
            self._rows = self._read()
            write_summary(
                self.results,
                {
                    name: self.results.summary[name]
                    for name in ("judge_usage", "cascade")
                    if name in self.results.summary
                },
            )
        rates = {name: suite.get("corrected_pass_rate") for name, suite in self.results.summary.suites.items()}
        return {"labelled": sum(map(self.has, self.results.cases)), "suites": rates} | dict(
            self.results.summary.overall
        )
