"""Users' text in Markdown, where it stays text."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import Any

from harness.report import figures


def text(value: Any, limit: int = 300) -> str:
    line = html.escape(figures.printable(figures.shorten(value, limit)), quote=False)
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [" | ".join(columns), " | ".join(["---"] * len(columns)), *(" | ".join(map(text, row)) for row in rows)]
    return "\n".join(f"| {line} |" for line in lines)
