"""Printing to the terminal. Users' text is never read as markup."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.report.figures import printable

COLOURS = {"better": "green", "worse": "red", "unclear": "yellow", "supported": "green", "unsupported": "yellow",
           "contradicted": "red", "pass": "green", "unchecked": "red",
           "fail": "red", "error": "red"}  # fmt: skip


def _console() -> Console:
    return Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 130)


def coloured(word: str) -> Text:
    return Text(word, COLOURS.get(word, ""))


def say(text: Any = "", style: str = "") -> None:
    _console().print(Text(printable(text), style), soft_wrap=True)


def heading(text: str) -> None:
    say(f"\n{text}", "bold")


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A column whose name starts with `>` is aligned to the right."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for name in columns:
        grid.add_column(
            Text(printable(name.removeprefix(">"))),
            justify="right" if name.startswith(">") else "left",
            overflow="fold",
        )
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    if grid.row_count:
        _console().print(grid)


def choose(options: Sequence[str]) -> str:
    """One of the options, by its first letter or in full."""
    question = "  ".join(f"[{name[0]}]{name[1:]}" for name in options)
    while True:
        typed = input(f"\n{question} > ").strip().lower()
        if chosen := next((name for name in options if typed and name.startswith(typed)), None):
            return chosen
