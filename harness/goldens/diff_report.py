"""The changes to a golden set, in the terminal and as Markdown."""

import json

from harness.records import Json
from harness.report import markdown
from harness.report.console import say, table
from harness.report.figures import shorten

_COLUMNS = ("Change", "Golden", "Question", "What")


def _summary(diff: Json) -> str:
    counts = ", ".join(f"{len(diff[change])} {change}" for change in ("added", "removed", "changed"))
    weakened = sum(bool(one["weakened"]) for one in diff["changed"])
    return f"Against {diff['revision']}: {counts}, of which {weakened} weakened."


def _rows(diff: Json) -> list[list[str]]:
    rows = [["removed", one["id"], one["user_input"], ""] for one in diff["removed"]]
    for one in diff["changed"]:
        fields = (
            f"{name}: {' → '.join(shorten(json.dumps(value, ensure_ascii=False), 120) for value in values)}"
            for name, values in one["fields"].items()
        )
        rows += [["WEAKENED", one["id"], one["user_input"], how] for how in one["weakened"]]
        rows += [["changed", one["id"], one["user_input"], what] for what in fields]
    return rows + [["added", one["id"], one["user_input"], ""] for one in diff["added"]]


def in_terminal(diff: Json) -> None:
    say(_summary(diff), "bold")
    table(_COLUMNS, ([change, name, shorten(asked, 60), what] for change, name, asked, what in _rows(diff)))


def as_markdown(diff: Json) -> str:
    rows = _rows(diff)
    parts = ["## The golden set", markdown.text(_summary(diff)), *([markdown.table(_COLUMNS, rows)] if rows else [])]
    return "\n\n".join(parts) + "\n"
