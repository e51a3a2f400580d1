"""Progress bars, on standard error."""

import threading

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn


class Bars:
    """A bar for each step that is under way."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._display: Progress | None = None
        self._tasks: dict[str, TaskID] = {}

    def show(self, step: str, done: int, total: int, ended: bool) -> None:
        with self._lock:
            display = self._display = self._display or _started()
            if step not in self._tasks:
                self._tasks[step] = display.add_task(escape(step), total=total)
            display.update(self._tasks[step], completed=done)
            if ended:
                del self._tasks[step]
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
