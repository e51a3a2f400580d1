"""Runs the user's async code on a loop apart from ours, so that code which blocks or exits fails only its own case."""

import asyncio
import time
import weakref
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

from harness.errors import CaseError
from harness.runtime.loop import start_loop

T = TypeVar("T")
_POLL_S = 0.25
_loops: list[asyncio.AbstractEventLoop] = []
_calls: weakref.WeakSet[asyncio.Task[Any]] = weakref.WeakSet()


class TimedOut(CaseError):
    """The user's code did not end in time."""


def _current() -> asyncio.AbstractEventLoop:
    """One loop serves every call, since the user's clients belong to the loop that first used them."""
    if not _loops:
        _loops.append(start_loop("harness-user-loop"))
    return _loops[0]


class _Call(Generic[T]):
    def __init__(self, make: Callable[[], Awaitable[T]]) -> None:
        self.make = make
        self.loop = _current()
        self.started: float | None = None
        self.given_up = False
        self.task: asyncio.Task[Any] | None = None

    @property
    def seconds(self) -> float:
        return 0.0 if self.started is None else time.perf_counter() - self.started

    async def run(self) -> tuple[T, float]:
        self.started, self.task = time.perf_counter(), asyncio.current_task()
        _calls.update([self.task] if self.task else [])
        try:
            return await self.make(), self.seconds
        except asyncio.CancelledError:
            if self.given_up:
                raise
            raise CaseError("It was cancelled before it gave a result.") from None
        except (SystemExit, KeyboardInterrupt) as error:
            raise RuntimeError(repr(error)) from None

    async def is_held_up(self) -> bool:
        """Whether another call blocks the loop. If this one does, the loop is left to it, and the others move on."""
        running = asyncio.current_task(self.loop)
        ping = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(asyncio.sleep(0), self.loop))
        answered, _ = await asyncio.wait([ping], timeout=_POLL_S)
        if running is not self.task and running in _calls:
            return True
        if answered:
            return False
        if self.loop in _loops:
            _loops.clear()
        return False


async def on_user_loop(make: Callable[[], Awaitable[T]], timeout_s: float | None) -> tuple[T, float]:
    """The result and its seconds. A call that was stuck behind a blocking one starts again on a new loop."""
    limit = timeout_s or float("inf")
    while True:
        call = _Call(make)
        future = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call.run(), call.loop))
        try:
            while call.loop in _loops:
                if (await asyncio.wait([future], timeout=min(_POLL_S, max(0.01, limit - call.seconds))))[0]:
                    return future.result()
                if call.seconds > limit and not await call.is_held_up():
                    raise TimedOut(f"It gave no reply within the timeout of {limit:g} s.")
        finally:
            call.given_up = True
            future.cancel()
