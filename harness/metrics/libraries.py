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
_UNREAD = {*RESULT_FIELDS, "id", "tags", "split", "suite"} - {"response", "retrieved_contexts"}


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
    needs_chat = True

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
        except (TypeError, ValueError) as error:
            raise HarnessError(
                f"The metric '{given}' cannot be made: {describe(error)} Set its metric_options."
            ) from error
        self.name = f"{library}:{self.make.name}"
        self.needs, self.threshold = tuple(self.make.needs), self.make.threshold
        self.higher_is_better = self.make.higher_is_better
        # An object may have changed since the last run. Its calls are still cached, by their prompts.
        self.identity = json.dumps([self.name, version, own if is_named else uuid.uuid4().hex])

    def asks(self, case: TestCase) -> list[Ask]:
        fields = {name: value for name, value in case.to_json().items() if name not in _UNREAD and value is not None}
        fields["history"] = [message.to_json() for message in case.earlier_messages]
        return [Measure(self.library, self.identity, json.dumps(fields), self.make)]

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        return Score.of(findings[0].value or 0.0, findings[0].reason or f"As {self.library} rated it.")
