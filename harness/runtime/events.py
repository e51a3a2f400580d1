"""What a command is doing, as events that any front end can show."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """How far one step is. Its last event has `ended`, whether it got through or not."""

    step: str
    done: int
    total: int
    ended: bool = False


@dataclass(frozen=True)
class Named:
    """The run or the sweep has this name, under which it can be resumed."""

    name: str


@dataclass(frozen=True)
class Written:
    """The run has its first new row on disk, and no longer holds what it replaces."""

    name: str


Event = Progress | Named | Written
Listener = Callable[[Event], None]


def show_bars(event: Event) -> None:
    """The default listener."""
    if isinstance(event, Progress):
        from harness.runtime.bars import BARS

        BARS.show(event.step, event.done, event.total, event.ended)


_listener: ContextVar[Listener] = ContextVar("listener", default=show_bars)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Sends the events of the work in this block to `listener`, which may be called from another thread."""
    token = _listener.set(listener or _listener.get())
    try:
        yield
    finally:
        _listener.reset(token)


def emit(event: Event) -> None:
    _listener.get()(event)


@contextmanager
def progress(step: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that moves the step on. A step with nothing to do sends no event."""
    listener, done = _listener.get(), 0

    def advance(count: int, ended: bool = False) -> None:
        nonlocal done
        done += count
        if total:
            listener(Progress(step, done, total, ended))

    advance(0)
    try:
        yield advance
    finally:
        advance(0, ended=True)
