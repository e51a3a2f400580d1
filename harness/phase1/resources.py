"""The catalogs, indexes and models of one command. Each is made once, however many runs use it."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from harness.config import Config, HttpTarget, Suite
from harness.errors import HarnessError
from harness.formats import catalog
from harness.models.embeddings import Embedder
from harness.models.encoder import CrossEncoder
from harness.phase1.chunks import chunk
from harness.phase1.evidence import Catalog
from harness.phase1.generators import HostedGenerator, LocalGenerator, labels_to_pick
from harness.phase1.index import Index
from harness.phase1.outputs import Output, Request
from harness.phase1.retrievers import Library, OwnRetriever
from harness.phase1.targets import PythonTarget, WebTarget, as_function
from harness.records import digest
from harness.runtime.plugins import load_object
from harness.runtime.runner import Executor, Job
from harness.storage.cache import Cache
from harness.storage.workspace import Workspace

T = TypeVar("T")


class Resources:
    """`objects` are targets, retrievers and metrics that came from Python, by the names that the config has."""

    def __init__(self, workspace: Workspace, config: Config, executor: Executor, objects: Mapping[str, Any]) -> None:
        self.workspace = workspace
        self.config = config
        self.executor = executor
        self.objects = objects
        self.cache = workspace.cache(config.cache)
        self._made: dict[tuple[Any, ...], Any] = {}
        self._generator: tuple[Any, Job[Request, Output]] | None = None

    def once(self, key: tuple[Any, ...], make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]  # type: ignore[no-any-return]

    def load(self, reference: str) -> Any:
        return self.objects[reference] if reference in self.objects else load_object(reference, self.workspace.root)

    def catalog(self, suite: Suite) -> Catalog:
        if not (path := suite.catalog):
            raise HarnessError(
                "There is no catalog to retrieve from. Give --catalog, or --target for your application."
            )
        return self.once(("catalog", path), lambda: Catalog(catalog.read_catalog(self.workspace.path(path))))

    def catalog_version(self, suite: Suite) -> str:
        return self.once(("version", suite.catalog), lambda: catalog.version(list(self.catalog(suite).entries)))

    def library(self, suite: Suite) -> Library:
        embedder = self.once(
            ("embedder", suite.embedding),
            lambda: Embedder(suite.embedding, self.config.requests, self.cache, self.workspace.root),
        )
        entries = self.catalog(suite).entries
        name = digest(suite.catalog, embedder.identity, suite.chunk_size, suite.chunk_overlap)

        def make() -> Library:
            chunks = chunk(entries, suite.chunk_size, suite.chunk_overlap, embedder.count_tokens)
            index = Index(name, chunks, embedder, self.config.chroma, self.workspace.scratch / "index")
            # With no lasting cache, so that the latency that a run records is the reranker's real one.
            return Library(index, lambda model: self.once(("reranker", model), lambda: CrossEncoder(model, Cache())))

        return self.once(("library", name), make)

    def own_retriever(self, suite: Suite) -> OwnRetriever:
        retriever = self.load(suite.retriever)
        if not hasattr(retriever, "invoke") and not callable(retriever):
            raise HarnessError(f"The retriever '{suite.retriever}' is neither a LangChain retriever nor a function.")
        return self.once(("retriever", suite.retriever), lambda: OwnRetriever(retriever))

    def generator(self, suite: Suite) -> Job[Request, Output]:
        """Only the latest generator is kept, so that two language models are never in memory together."""
        settings, labels = suite.generator, labels_to_pick(suite)
        if not self._generator or self._generator[0] != (settings, labels):
            job: Job[Request, Output] = (
                LocalGenerator(settings, labels)
                if settings.is_local
                else HostedGenerator(settings, self.executor.share(self.config.requests), self.executor.root)
            )
            self._generator = (settings, labels), job
        return self._generator[1]

    def target(self, target: HttpTarget | str) -> Job[Request, Output]:
        requests = self.executor.share(self.config.requests)
        if isinstance(target, HttpTarget):
            return WebTarget(target, requests)
        as_function(self.load(target), target)
        return PythonTarget(self.objects.get(target, target), requests, self.executor.root)

    def close(self) -> None:
        self.executor.close()
        for made in self._made.values():
            if isinstance(made, Library):
                made.index.close()
