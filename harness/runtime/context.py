"""What the work of one command is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.config import Config, Requests
from harness.runtime.plugins import load_object
from harness.runtime.pool import Pool
from harness.runtime.runner import Executor
from harness.storage.cache import Cache
from harness.storage.workspace import Workspace


@dataclass(frozen=True)
class Context:
    """Each package keeps its own models and indexes in the pools.

    `engine_pool` outlives the command. `command_pool` is for what may have changed by the next command, such as
    the user's code. `objects` came from Python, under the names that the config has for them.
    """

    workspace: Workspace
    config: Config
    executor: Executor
    cache: Cache
    engine_pool: Pool
    command_pool: Pool = field(default_factory=Pool)
    objects: Mapping[str, Any] = field(default_factory=dict)

    def load(self, reference: str) -> Any:
        return self.objects[reference] if reference in self.objects else load_object(reference, self.workspace.root)

    @property
    def requests(self) -> Requests:
        """The limits for one copy of a job."""
        return self.executor.share(self.config.requests)

    @property
    def jobs(self) -> Pool:
        """Where a job with models is kept. One for a cluster must stay unloaded, to be sent there."""
        return self.engine_pool if self.config.executor.name == "local" else self.command_pool
