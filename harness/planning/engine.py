"""Owns the models, indexes and caches, for any number of runs and threads."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Self

from harness.config import secrets
from harness.models import hub
from harness.models.memory import LOADED_GENERATORS, release_memory
from harness.planning.plan import Plan
from harness.runtime import events
from harness.runtime.context import Context
from harness.runtime.pool import Pool
from harness.runtime.runner import Executor
from harness.storage.cache import Cache


class Engine:
    """Pass one as `engine=` to keep models loaded from one call to the next. `listener` gets the progress events."""

    def __init__(self, listener: events.Listener | None = None) -> None:
        self._listener = listener
        self._workspaces = Pool()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        had_generator = bool(LOADED_GENERATORS)
        self._workspaces.close()
        if had_generator:
            release_memory()

    @contextmanager
    def context(self, plan: Plan) -> Iterator[Context]:
        workspace = plan.workspace
        hub.use_device(plan.config.device)
        secrets.remember_environment()
        secrets.remember_files(workspace.root)
        # A relative root is part of the slot, since what is kept holds paths under it.
        engine_pool = self._workspaces.get((workspace.root.resolve(), workspace.root), Pool, close=Pool.close)
        cache = engine_pool.get("cache", workspace.cache) if plan.config.cache else Cache()
        own = Pool()  # with no cache, a model that remembers its results must not outlive the command
        executor = Executor(workspace.root)
        if plan.config.executor.name == "ray":
            from harness.runtime.cluster import RayExecutor

            executor = RayExecutor(plan.config, workspace.root)
        with closing(own), closing(Pool()) as command_pool, closing(executor), events.listening(self._listener):
            yield Context(
                workspace,
                plan.config,
                executor,
                cache,
                engine_pool if plan.config.cache else own,
                command_pool,
                plan.objects,
            )


@contextmanager
def working(plan: Plan, engine: Engine | None = None) -> Iterator[Context]:
    """A context from this engine, or from one that lasts as long as the block."""
    with ExitStack() as stack:
        yield stack.enter_context((engine or stack.enter_context(Engine())).context(plan))


def under(plan: Plan, context: Context) -> Context:
    """The same models and caches under another plan's config."""
    return replace(context, config=plan.config, objects=plan.objects)
