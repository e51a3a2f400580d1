"""What became of a file's columns, to be told to the user."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.errors import HarnessError
from harness.records import Json

SHEET = "sheet"  # in --map, it picks one sheet of a workbook


@dataclass
class Reading:
    """How one file is read. `given` is the user's --map, and the rest is filled in as the file is read."""

    given: Mapping[str, str] = field(default_factory=dict)
    layout: str | None = None
    used: dict[str, str] = field(default_factory=dict)  # each column or path, with its field
    columns: dict[str, Any] = field(default_factory=dict)  # each column, with one of its values

    @property
    def unused(self) -> list[str]:
        return [name for name in self.columns if not any(leads_to(path, name) for path in self.used)]

    def to_json(self) -> Json:
        return {"layout": self.layout, "used": self.used, "unused": self.unused}

    def describe(self, origin: str) -> str:
        shown = {path: path if path in self.columns or len(path) < 50 else f"{path[:47]}..." for path in self.used}
        width = max(map(len, shown.values()), default=0)
        lines = [f"{origin}{f', in the layout of {self.layout}' if self.layout else ''}:"]
        lines += [f"  {shown[path]:{width}} -> {name}" for path, name in self.used.items()]
        unused = (
            [f"  Unused: {', '.join(self.unused)[:400]}. To use one, add --map FIELD=COLUMN."] if self.unused else []
        )
        return "\n".join([*lines, *unused])

    def refusal(self, origin: str, problem: str, wanted: Mapping[str, str]) -> HarnessError:
        listing = "".join(
            f"\n  {name}: {' '.join(str(value).split())[:60]}" for name, value in list(self.columns.items())[:25]
        )
        flags = " ".join(f"--map {shlex.quote(f'{name}={path}')}" for name, path in wanted.items())
        return HarnessError(f"{origin}: {problem} It has:{listing}\nSay which is which, as in: {flags}")

    def likeliest(self, *, asking: bool) -> str:
        """An unused column to suggest: one that ends in a question mark, or else the longest text."""
        texts = {name: str(value) for name in self.unused if not isinstance(value := self.columns[name], dict)}
        texts = {
            name: text for name, text in texts.items() if name.startswith(("vars.", "inputs.")) and asking
        } or texts
        return max(
            texts, key=lambda name: (texts[name].endswith(("?", "？")) == asking, len(texts[name])), default="COLUMN"
        )


def leads_to(path: str, column: str) -> bool:
    """Whether a path reads a column, or a field such as `inputs.question`."""
    if path == column or path.isidentifier():
        return column == path or column.startswith(f"{path}.")
    outer, _, inner = column.partition(".")
    return bool(re.search(rf"\b{re.escape(outer)}\b", path)) and inner in path
