"""What the routes share: the workspace, the runs that have been read, and the templates."""

import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from harness.errors import HarnessError
from harness.planning.engine import Engine
from harness.planning.plan import Plan, plan_of, workspace_of
from harness.planning.spec import RunSpec
from harness.records import as_plain
from harness.report import html
from harness.report.results import Results
from harness.runtime.context import Context
from harness.storage.files import stamp

RUNS_KEPT = 6
_RUN_FILES = ("run.json", "cases.jsonl", "scores.jsonl")


class Site:
    def __init__(self, spec: RunSpec) -> None:
        plan_of(spec)  # so that a bad config stops the command
        self.spec = spec
        self.workspace = workspace_of(spec)
        self._engine = Engine(lambda event: None)
        self.reading = threading.RLock()
        self._chores = ThreadPoolExecutor(1)
        self._waiting: set[str] = set()
        self._results = lru_cache(RUNS_KEPT)(lambda folder, state: Results(folder))

    def folder(self, name: str) -> Path:
        """A run's folder, by its name alone. A path or a link may not lead out of the results."""
        folder = self.workspace.folder("phase2", name)
        results = folder.parent.resolve()
        if not folder.is_dir() or any(results not in path.resolve().parents for path in (folder, *folder.iterdir())):
            raise HarnessError(f"There is no scored run '{name}' in this workspace.")
        return folder

    def results(self, name: str) -> Results:
        """Gives a scored run, which is read again only when its files have changed."""
        folder = self.folder(name)
        if not (folder / "summary.json").exists():
            raise HarnessError(
                f"The run '{name}' is being scored, or was stopped. The list of runs shows how far it is."
            )
        with self.reading:
            results = self._results(folder, stamp(*(folder / file for file in _RUN_FILES)))
            vars(results).pop("summary", None)  # Only labels change the summary, so reload it.
            _ = results.rows
        return results

    def later(self, name: str, chore: Callable[[], None]) -> None:
        """Does some work in the background, unless work of that name is waiting already."""

        def start() -> None:
            self._waiting.discard(name)
            chore()

        if name not in self._waiting:
            self._waiting.add(name)
            self._chores.submit(start)

    @contextmanager
    def working(self, **options: Any) -> Iterator[tuple[Plan, Context]]:
        """Gives the plan and the context of the config as it is now."""
        with self._engine.context(plan := plan_of(RunSpec.of(options, self.spec))) as context:
            yield plan, context

    def page(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        text = html.templates().get_template(template).render(served=True, **values)
        return HTMLResponse(text.encode(errors="replace"), status)

    def close(self) -> None:
        self._chores.shutdown()
        self._engine.close()


def reply(value: Any) -> Response:
    """Sends JSON as ASCII, since a stored text may hold half of a surrogate pair."""
    return Response(json.dumps(value, default=as_plain), media_type="application/json")


def _site(request: Request) -> Site:
    return request.app.state.site  # type: ignore[no-any-return]


Here = Annotated[Site, Depends(_site)]
RunNames = Annotated[list[str], Query(default_factory=list)]
