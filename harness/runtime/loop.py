"""One event loop for the life of the process, in a thread of its own.

It lets blocking code call async code, also inside a notebook's running loop, and keeps HTTP clients valid from one
run to the next.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
_POLL_S = 0.1
_STARTING = threading.Lock()


def start_loop(name: str) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()

    def serve() -> None:
        while True:  # asyncio lets these two out of the task that raised them, and stops the loop
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=serve, name=name, daemon=True).start()
    return loop


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    return start_loop("harness-loop")


def _loop() -> asyncio.AbstractEventLoop:
    with _STARTING:
        return _shared_loop()


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine to its end. Ctrl-C cancels it, and returns once it has stopped."""
    stopped = threading.Event()

    async def watched() -> T:
        try:
            return await work
        finally:
            stopped.set()

    future = asyncio.run_coroutine_threadsafe(watched(), _loop())
    try:
        # Another thread may take the signal, and Python then sees it only when this one wakes.
        while not future.done():
            wait([future], _POLL_S)
        return future.result()
    except KeyboardInterrupt:
        future.cancel()
        stopped.wait(2)
        raise


async def in_thread(function: Callable[[], T]) -> T:
    """Like asyncio.to_thread, except that a call which hangs cannot keep the process alive."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(RuntimeError(repr(error)) if isinstance(error, StopIteration) else error)
            except BaseException as error:  # such as sys.exit() in a user's function
                future.set_exception(RuntimeError(repr(error)))

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
