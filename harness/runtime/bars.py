"""Progress bars, on standard error."""

import threading
import time

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

_QUIET_S = 30


class Bars:
    """A bar for each step that is under way."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._display: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._last_line = 0.0

    def show(self, step: str, done: int, total: int, ended: bool) -> None:
        with self._lock:
            if self._display is None:
                self._display, self._last_line = _started(), time.monotonic()
            display = self._display
            if step not in self._tasks:
                self._tasks[step] = display.add_task(escape(step), total=total)
            display.update(self._tasks[step], completed=done)
            if ended:
                del self._tasks[step]
            elif not display.console.is_terminal and time.monotonic() - self._last_line > _QUIET_S:
                display.console.print(f"{escape(step)}: {done} of {total}")  # a log shows a bar only when it ends
                self._last_line = time.monotonic()
            if not self._tasks:
                display.stop()
                self._display = None


def _started() -> Progress:
    left = TimeRemainingColumn(elapsed_when_finished=True)
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), left
    console = Console(stderr=True, highlight=False)
    display = Progress(*columns, console=console, speed_estimate_period=600, refresh_per_second=4)
    display.start()
    return display


BARS = Bars()
