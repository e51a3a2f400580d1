"""Runs a structured suite's oracle."""

import copy
from typing import Any

from harness.config import Structure
from harness.errors import HarnessError, describe
from harness.metrics.replies import expected_result
from harness.records import Json
from harness.runtime.plugins import load_object
from harness.storage.workspace import Workspace


class Oracle:
    def __init__(self, structure: Structure, workspace: Workspace) -> None:
        self.structure = structure
        self._function = load_object(structure.oracle, workspace.root)

    def result(self, data: Any) -> Json:
        """All that the oracle returns."""
        try:
            result = self._function(copy.deepcopy(data))
        except Exception as error:
            raise HarnessError(f"The oracle {self.structure.oracle} raised {describe(error)}") from error
        expected_result(result, self.structure, f"The oracle {self.structure.oracle}")
        return dict(result)

    def expected(self, data: Any) -> Json:
        """The part of the result that a golden keeps."""
        result = self.result(data)
        return {name: result[name] for name in (self.structure.verdict_field, self.structure.rules_field)}
