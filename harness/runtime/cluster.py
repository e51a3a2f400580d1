"""Runs jobs on Ray. Actors do the work, and only the driver writes the run."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from secrets import token_hex
from typing import Any, Generic
from unittest import mock

from harness.config import Config, Requests, secrets
from harness.errors import HarnessError, describe
from harness.runtime.runner import Executor, In, Job, Out

_RESTARTS = 3
_NOT_SENT = [
    ".venv",
    "venv",
    ".git",
    ".harness",
    "/phase1",
    "/phase2",
    "review.jsonl",
    "rejected.jsonl",
    ".env*",
    "/monitor",
]


class _Worker:
    def __init__(self, job: Any) -> None:
        self.job = job

    async def concurrency(self) -> int:
        return int(self.job.concurrency)

    async def work(self, batch: list[Any]) -> Any:
        secrets.remember_environment()
        try:
            return await self.job(batch)
        except HarnessError as error:
            return error  # raised by the driver, without Ray's traceback around it


class _Spread(Generic[In, Out]):
    """A job that sends each batch to the actor with the least to do."""

    def __init__(self, actors: list[Any], batch_size: int, concurrency: int) -> None:
        self.actors = actors
        self.batch_size = batch_size
        self.concurrency = concurrency
        self._busy = [0] * len(actors)

    async def __call__(self, batch: list[In]) -> list[Out]:
        import ray

        index = self._busy.index(min(self._busy))
        self._busy[index] += 1
        try:
            result = await self.actors[index].work.remote(batch)
        except ray.exceptions.RayError as error:
            raise HarnessError(f"A Ray worker failed for good: {describe(error)[-300:]} Repeat the command.") from error
        finally:
            self._busy[index] -= 1
        if isinstance(result, HarnessError):
            raise result
        return list(result)


class RayExecutor(Executor):
    def __init__(self, config: Config, root: Path) -> None:
        super().__init__(Path())  # a worker starts in its own copy of the user's code
        self.config = config
        self.workspace = root
        self._actors: list[Any] = []
        self._placed: tuple[object, _Spread[Any, Any]] | None = None
        self._started = False
        self._scratch: str | None = None

    def _connect(self) -> Any:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if not self.config.executor.address:
            # Despite its name, this keeps Ray on loopback on every system, and stops it probing for a public address.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
            os.environ.setdefault("RAY_AUTH_TOKEN", token_hex(32))  # or Ray would keep one in the home folder
        try:
            import ray
        except ImportError as error:
            raise HarnessError('--executor ray needs the extra `ray`. Run: pip install ".[ray]"') from error
        if not ray.is_initialized():
            address = self.config.executor.address
            start = partial(ray.init, logging_level=logging.ERROR, runtime_env=self._environment())
            try:
                if address:
                    start(address)
                else:
                    self._start_here(start)
            except (ConnectionError, ValueError, RuntimeError) as error:
                raise HarnessError(f"Ray at {address or 'this machine'} cannot be used: {describe(error)}") from error
            self._started = True
        return ray

    def _start_here(self, start: Callable[..., Any]) -> None:
        """Without Ray's API server, which asks the cloud's metadata service where it is, even with statistics off."""
        from ray._private.node import Node

        self._scratch = tempfile.mkdtemp(prefix="ray")  # not in the workspace: a socket's path must be short
        with mock.patch.object(Node, "start_api_server"):
            start("local", include_dashboard=False, _temp_dir=self._scratch)

    def _environment(self) -> dict[str, Any]:
        """Workers share no disk with the driver: they are sent this package, the user's code and the named keys."""
        text = json.dumps(self.config.to_json())
        endpoints = [
            self.config.judge,
            self.config.judge.embedding,
            *(s.generator for s in self.config.suites.values()),
        ]
        names = ["OPENAI_API_KEY", *secrets.variables_in(text), *(item.api_key_env for item in endpoints if item)]
        environment: dict[str, Any] = {
            "env_vars": {name: os.environ[name] for name in names if name and name in os.environ}
        }
        if self.config.executor.address:
            environment["py_modules"] = [str(Path(__file__).parents[1])]
        models = [self.config.judge.name, *(suite.generator.model for suite in self.config.suites.values())]
        fitted = self.config.judge.weights or (self.workspace / "judge.json").exists()
        if (
            fitted
            or any(".py:" in name for name in models)
            or any(isinstance(s.target, str) for s in self.config.suites.values())
        ):
            # An application may need files that git ignores, such as its index.
            os.environ.setdefault("RAY_RUNTIME_ENV_IGNORE_GITIGNORE", "1")
            environment |= {"working_dir": str(self.workspace.resolve()), "excludes": _NOT_SENT}
        return environment

    @cached_property
    def _size(self) -> tuple[int, float, float]:
        """How many actors there are, and the CPUs and GPUs of each."""
        resources = self._connect().cluster_resources()
        cpus, gpus = int(resources.get("CPU", 1)), int(resources.get("GPU", 0))
        count = self.config.executor.workers or gpus or max(min(2, cpus), cpus // 2)
        return count, min(2, cpus // count) or cpus * 100 // count / 100, min(1, gpus * 100 // count / 100)

    def share(self, requests: Requests) -> Requests:
        count = self._size[0]
        per_minute = requests.per_minute and requests.per_minute / count
        return requests.model_copy(
            update={"concurrency": max(1, requests.concurrency // count), "per_minute": per_minute}
        )

    def place(self, job: Job[In, Out]) -> Job[In, Out]:
        if self._placed and self._placed[0] is job:
            return self._placed[1]
        ray = self._connect()
        self._release()
        count, cpus, gpus = self._size
        actor = ray.remote(num_cpus=cpus, num_gpus=gpus, max_restarts=_RESTARTS, max_task_retries=_RESTARTS)(_Worker)
        self._actors = [actor.remote(job) for _ in range(count)]
        try:
            each = ray.get(self._actors[0].concurrency.remote())
        except ray.exceptions.RayError as error:
            raise HarnessError(f"A Ray worker cannot start: {describe(error)[-300:]}") from error
        self._placed = job, _Spread(self._actors, job.batch_size, each * count)
        return self._placed[1]

    def _release(self) -> None:
        import ray

        while self._actors:
            ray.kill(self._actors.pop())

    def close(self) -> None:
        if self._actors:
            self._release()
        if self._started:
            import ray

            ray.shutdown()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
