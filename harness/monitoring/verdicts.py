"""Has the judge read traces, and keeps its verdicts so that a log that has grown costs only what is new."""

from collections.abc import Sequence
from pathlib import Path

from harness.formats.traces import Trace
from harness.metrics.base import is_contradicted
from harness.phase2.scorer import Scorer
from harness.records import Record, TestCase, digest
from harness.storage import files

_BLOCK = 100  # cases; the verdicts are saved after each


class TraceVerdict(Record):
    """What the judge made of one trace. With an `error` it could not say, and is asked again the next time."""

    values: dict[str, float] = {}
    passed: bool | None = None
    unchecked: bool = False
    declined: bool | None = None
    is_unfaithful: bool = False
    is_contradicted: bool = False
    unsure: bool = False
    reason: str = ""
    error: str | None = None


def case_of(trace: Trace, suite: str) -> TestCase:
    """Makes a case of only what the judge reads, so that the same exchange at another time is judged once."""
    case = trace.as_case(trace.question or "")
    unread = dict.fromkeys(("traced", "latency_s", "usage"))
    return case.model_copy(update=unread | {"id": "", "suite": suite, "data": trace.data})


class Verdicts:
    """`judged` counts the cases that went to the judge in this run."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stored = {row.pop("key"): TraceVerdict(**row) for row in files.read_lines(path, torn_end=True)}
        self.judged = 0

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)
        self._stored = {}

    def of(self, cases: Sequence[TestCase], scorer: Scorer) -> list[TraceVerdict]:
        settings = digest(scorer.settings({str(case.suite) for case in cases}), _own_code(scorer))
        keys = [digest(settings, case.to_json(), length=20) for case in cases]
        new = [
            case.model_copy(update={"id": key})
            for key, case in dict(zip(keys, cases, strict=True)).items()
            if key not in self._stored
        ]
        self.judged += len(new)
        for start in range(0, len(new), _BLOCK):
            verdicts = _judged(new[start : start + _BLOCK], scorer)
            self._stored |= verdicts
            rows = ({"key": key} | verdict.to_json() for key, verdict in verdicts.items() if not verdict.error)
            files.append_lines(self._path, rows)
        return [self._stored[key] for key in keys]


def _own_code(scorer: Scorer) -> list[str]:
    """The user's judge and metrics may change under one name, so their files are part of a verdict's key."""
    references = [scorer.config.judge.name, *scorer.only]
    paths = [scorer.context.workspace.path(reference.rpartition(":")[0]) for reference in references]
    return [digest(path.read_bytes().hex()) for path in paths if path.is_file()]


def _judged(cases: Sequence[TestCase], scorer: Scorer) -> dict[str, TraceVerdict]:
    verdicts = {}
    for case, scores in scorer.judged(scorer.as_expected(cases)):
        errors = [score.reason for score in scores.scores.values() if score.status == "error"]
        failed = {name: score for name, score in scores.scores.items() if score.passed is False}
        faithfulness = failed.get("faithfulness")
        verdicts[case.id] = TraceVerdict(
            values={name: score.value for name, score in scores.scores.items() if score.value is not None},
            passed=scores.passed,
            unchecked=bool(scores.unchecked),
            declined=scores.declined,
            is_unfaithful=faithfulness is not None,
            is_contradicted=faithfulness is not None and is_contradicted(faithfulness),
            unsure=scores.is_unsure,
            reason=next((f"{name}: {score.reason}" for name, score in failed.items()), scores.reason),
            error=errors[0] if errors and not case.error else None,
        )
    return verdicts
