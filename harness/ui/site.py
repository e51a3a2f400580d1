"""What the routes share: the workspace, the runs that have been read, and the templates."""

import json
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse

from harness.api import decisions
from harness.api.editing import Goldens
from harness.api.labels import Labels
from harness.api.review import Review
from harness.api.runs import Runs
from harness.errors import HarnessError
from harness.evaluation.engine import Engine
from harness.evaluation.plan import plan_of
from harness.evaluation.results import Results
from harness.evaluation.spec import RunSpec
from harness.report import html
from harness.report.cases import CaseViews
from harness.storage.files import stamp

log = logging.getLogger(__name__)
_TEMPLATES = Path(__file__).with_name("templates")
_RUNS_KEPT = 6
_RUN_FILES = ("run.json", "cases.jsonl", "scores.jsonl")


class Site:
    def __init__(self, spec: RunSpec) -> None:
        plan_of(spec)  # so that a bad config stops the command
        self.spec = spec
        self.runs = Runs(spec.workspace)
        self._engine = Engine(lambda event: None)
        self._reading = threading.RLock()
        self._chores = ThreadPoolExecutor(1)
        self._unsummarised: set[str] = set()
        self._results = lru_cache(_RUNS_KEPT)(lambda folder, state: Results(folder))
        self._views = lru_cache(_RUNS_KEPT)(self._viewed)

    def folder(self, name: str) -> Path:
        """A run's folder, by its name alone. A path or a link may not lead out of the results."""
        folder = self.runs.workspace.folder("phase2", name)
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
        with self._reading:
            results = self._results(folder, stamp(*(folder / file for file in _RUN_FILES)))
            vars(results).pop("summary", None)  # labels change it, and nothing else
            _ = results.rows
        return results

    def views(self, *names: str) -> CaseViews:
        """Gives the cases of one run, or of several compared with the first."""
        if not names:
            raise HarnessError("Choose two runs to compare.")
        with self._reading:
            return self._views(*map(self.results, names))

    @staticmethod
    def _viewed(first: Results, *others: Results) -> CaseViews:
        if not others:
            return CaseViews([first])
        compared = decisions.compare(first, *others)
        return CaseViews(others, first, compared.get("comparisons", [compared]))

    def read_ahead(self) -> None:
        """Reads the newest two runs, which are the likeliest to be opened and compared."""

        def read() -> None:
            with suppress(HarnessError, OSError):
                for summary in self.runs.summaries()[:-3:-1]:
                    self.views(summary.name)

        self._chores.submit(read)

    def summarise_soon(self, name: str) -> None:
        """A label is saved at once. The summary and the stored report follow, once for however many have come."""

        def summarise() -> None:
            self._unsummarised.discard(name)
            try:
                with self.runs.workspace.lock_run("phase2", name):
                    Labels(self.results(name)).summarise()
            except (HarnessError, OSError) as error:
                log.warning("The label is saved, but the summary of %s does not count it yet: %s", name, error)

        if name not in self._unsummarised:
            self._unsummarised.add(name)
            self._chores.submit(summarise)

    @contextmanager
    def services(self) -> Iterator[tuple[Goldens, Review]]:
        """Gives the golden set and the review queue, under the config as it is now."""
        with self._engine.context(plan := plan_of(self.spec)) as context:
            yield Goldens(plan, context), Review(plan, context)

    def page(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        text = html.templates(_TEMPLATES).get_template(template).render(served=True, **values)
        return HTMLResponse(text.encode(errors="replace"), status)

    def close(self) -> None:
        self._chores.shutdown()
        self._engine.close()


def reply(value: Any) -> Response:
    """Sends JSON as ASCII, since a stored text may hold half of a surrogate pair."""
    return Response(json.dumps(value), media_type="application/json")


def _site(request: Request) -> Site:
    return request.app.state.site  # type: ignore[no-any-return]


Here = Annotated[Site, Depends(_site)]
