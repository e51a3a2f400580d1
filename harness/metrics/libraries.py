"""Any metric of ragas's or deepeval's, under the name `ragas:NAME` or `deepeval:NAME`."""

import importlib
import json
import uuid
from collections.abc import Sequence
from importlib import metadata
from typing import Any, Literal

from harness.errors import HarnessError, describe
from harness.judges.base import Ask, Finding, Measure
from harness.metrics.base import Metric
from harness.records import RESULT_FIELDS, Json, Score, TestCase

Library = Literal["ragas", "deepeval"]
_LIBRARIES: tuple[Library, ...] = ("ragas", "deepeval")
_UNREAD = {*RESULT_FIELDS, "id", "tags", "split", "suite"} - {"response", "retrieved_contexts", "tool_calls"}


def library_of(given: Any) -> Library | None:
    """The library of a name such as `ragas:BleuScore`, or of an object."""
    owners = (
        {given.partition(":")[0]}
        if isinstance(given, str)
        else {kind.__module__.partition(".")[0] for kind in type(given).__mro__}
    )
    return next((name for name in _LIBRARIES if name in owners), None)


class LibraryMetric(Metric):
    if_declined = "score"

    def __init__(self, library: Library, given: Any, options: dict[str, Json]) -> None:
        self.library = library
        try:
            version = metadata.version(library)
        except metadata.PackageNotFoundError as error:
            raise HarnessError(f"The metric '{given}' needs an extra. Run: pip install \".[{library}]\"") from error
        is_named = isinstance(given, str)
        own = options.get(given, {}) if is_named else {}
        try:
            self.make = importlib.import_module(f"harness.judges.{library}_judge").Described(
                given.partition(":")[2] if is_named else given, own
            )
        except (TypeError, ValueError, ImportError, AttributeError) as error:
            fix = "Install what it needs." if isinstance(error, ImportError) else "Set its metric_options."
            raise HarnessError(f"The metric '{given}' cannot be made: {describe(error)} {fix}") from error
        self.name = f"{library}:{self.make.name}"
        self.needs, self.threshold = tuple(self.make.needs), self.make.threshold
        self.needs_chat = self.make.needs_model
        self.higher_is_better = self.make.higher_is_better
        # An object may have changed since the last run. Its calls are still cached, by their prompts.
        self.identity = json.dumps([self.name, version, own if is_named else uuid.uuid4().hex])

    @property
    def is_judged(self) -> bool:
        return self.needs_chat

    def _fields(self, case: TestCase) -> Json:
        fields = {name: value for name, value in case.to_json().items() if name not in _UNREAD and value is not None}
        fields["history"] = [message.to_json() for message in case.earlier_messages]
        fields.pop("tool_calls", None)
        calls = {"tool_calls": case.calls_so_far, "expected_tools": case.expected_calls}
        return fields | {name: [call.to_json() for call in own] for name, own in calls.items() if own is not None}

    def asks(self, case: TestCase) -> list[Ask]:
        fields = self._fields(case)
        if self.make.lacks(fields):
            return []
        return [Measure(self.library, self.identity, json.dumps(fields), self.make)]

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Any:
        if lacking := self.make.lacks(self._fields(case)):
            return Score.not_checked(f"The case has no {lacking}, which {self.name} needs.")
        return self._scored(findings[0]) if findings else self._without_model(case)

    async def _without_model(self, case: TestCase) -> Score:
        return self._scored(await self.make.measure(self._fields(case), None, None))

    def _scored(self, finding: Finding) -> Score:
        if finding.value is None:
            return Score.error(f"{self.library} gave no value.")
        return Score.of(finding.value, finding.reason or f"As {self.library} rated it.")
