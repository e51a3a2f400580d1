"""The one runner of both phases: it hands out batches and reports each result as it arrives."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from harness.config import Requests
from harness.runtime.events import progress
from harness.runtime.loop import wait_for

In = TypeVar("In")
Out = TypeVar("Out")
T = TypeVar("T")


class Job(Protocol[In, Out]):
    """Work on batches. A job loads its models on first use, so that an unused one can be sent to a worker."""

    @property
    def batch_size(self) -> int: ...

    @property
    def concurrency(self) -> int: ...

    async def __call__(self, batch: list[In]) -> list[Out]: ...


class Executor:
    """Runs jobs in this process. `root` is where a job finds the user's code."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def share(self, requests: Requests) -> Requests:
        """The limits for one copy of a job, so that all copies together keep to `requests`."""
        return requests

    def place(self, job: Job[In, Out]) -> Job[In, Out]:
        return job

    def close(self) -> None:
        """Frees what `place` took."""

    def run(self, job: Job[In, Out], items: Sequence[In], done: Callable[[int, Out], None], label: str) -> None:
        """Calls `done` with each item's index and result, one at a time, in the order in which they finish."""
        if not items:
            return
        placed = self.place(job)
        starts = iter(range(0, len(items), placed.batch_size))

        async def lane(advance: Callable[[int], None]) -> None:
            for start in starts:
                results = await placed(list(items[start : start + placed.batch_size]))
                for index, result in enumerate(results, start):
                    done(index, result)
                advance(len(results))
                await asyncio.sleep(0)  # lets Ctrl-C in, even if the job never waits

        with progress(label, len(items)) as advance:
            wait_for(together(lane(advance) for _ in range(placed.concurrency)))


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like asyncio.gather, except that the first failure stops the rest."""
    tasks: list[asyncio.Future[Any]] = [asyncio.ensure_future(item) for item in work]
    try:
        return list(await asyncio.gather(*tasks))
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
