"""The Chroma index of one catalog, kept in step with it."""

import logging
import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from harness.config import secrets
from harness.config.schema import Chroma
from harness.errors import CaseError, HarnessError, describe
from harness.models.embeddings import Embedder
from harness.models.encoder import Vector
from harness.records import digest
from harness.retrieval import seal
from harness.retrieval.chunks import Chunk
from harness.retrieval.ranking import best
from harness.runtime.events import progress
from harness.runtime.loop import wait_for
from harness.storage.files import locked

log = logging.getLogger(__name__)
# Chroma's default search misses three in ten of the true neighbours. These take effect only at creation.
_HNSW = {"space": "cosine", "ef_search": 1000, "ef_construction": 100, "max_neighbors": 16}
# Past this many chunks, that search is slower than a scan of Chroma's vectors, and no longer sure to be exact.
SCAN_FROM = 5000
_SPARSE_HNSW = _HNSW | {"ef_construction": 8, "max_neighbors": 4}  # for an index that is only scanned
_BLOCK = 500
_PAGE = 5000
_SERVER_PAGE = 300  # the most records that Chroma Cloud takes or gives at once


class Index:
    """A chunk's id is a hash of its text, so only new text is embedded. `name` tells indexes apart."""

    def __init__(self, name: str, chunks: Sequence[Chunk], embedder: Embedder, server: Chroma, folder: Path) -> None:
        self.name = name
        self.chunks = chunks
        self.embedder = embedder
        self.server = server
        self.folder = folder / name
        self._client: Any = None
        self._page = _SERVER_PAGE if server.url else _PAGE

    @property
    def is_open(self) -> bool:
        return self._client is not None

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {item.id: position for position, item in enumerate(self.chunks)}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except HarnessError:
            raise
        except CaseError as error:
            raise HarnessError(f"The catalog cannot be embedded. {error}") from error
        except Exception as error:
            url = self.server.url
            fix = f"Check the server at {secrets.public_url(url)}." if url else f"Delete {self.folder} to rebuild it."
            raise HarnessError(f"The Chroma index cannot be used ({describe(error)[:200]}). {fix}") from error

    def _connect(self) -> Any:
        import chromadb

        settings = chromadb.Settings(anonymized_telemetry=False)
        if not self.server.url:
            return chromadb.PersistentClient(str(self.folder.resolve()), settings)
        server = self.server
        url = urlsplit(server.url or "")
        secure = url.scheme == "https"
        port = url.port or (443 if secure else 80)
        headers = {name: secrets.expand(value, "chroma.headers", name) for name, value in server.headers.items()}
        # Given a whole URL as its host, the client keeps the path. It adds /api/v2 where that is missing.
        host = f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}"
        return chromadb.HttpClient(host, port, secure, headers or None, settings, server.tenant, server.database)

    @cached_property
    def collection(self) -> Any:
        if self.server.url:
            with self._explained():
                return self._open()
        # The client opens under the lock, since one that is already open misses another process's new vectors.
        busy = "Another process has been building this index for an hour. Stop it, or wait."
        with locked(self.folder.with_suffix(".lock"), busy, wait_s=3600), self._explained():
            if self.folder.exists() and not seal.is_intact(self.folder):
                state = "is damaged" if seal.is_sealed(self.folder) else "cannot be checked for damage"
                log.warning("The Chroma index in %s %s, so it is built again.", self.folder, state)
                shutil.rmtree(self.folder)
            try:
                return self._open()
            finally:  # also after Ctrl-C, so that what is embedded so far is kept
                if self._client is not None:
                    seal.seal(self.folder)

    @property
    def _collection_name(self) -> str:
        """On a server it names the workspace too, since each keeps its collection in step with its own catalog."""
        owner = f"-{digest(socket.gethostname(), str(self.folder.resolve()), length=8)}" if self.server.url else ""
        return f"{self.server.prefix}-{self.name}{owner}"

    def _open(self) -> Any:
        self._client = self._connect()
        hnsw = _SPARSE_HNSW if len(self.chunks) > SCAN_FROM else _HNSW
        collection = self._client.get_or_create_collection(
            self._collection_name, configuration={"hnsw": hnsw}, embedding_function=None
        )
        self._follow_catalog(collection, min(_BLOCK, self._page, self._client.get_max_batch_size()))
        return collection

    def _follow_catalog(self, collection: Any, block: int) -> None:
        pages = range(0, collection.count(), self._page)
        stored = {name for start in pages for name in collection.get(include=[], limit=self._page, offset=start)["ids"]}
        gone = sorted(stored - self._positions.keys())
        for start in range(0, len(gone), block):
            collection.delete(gone[start : start + block])
        new = [name for name in self._positions if name not in stored]
        with progress("Embedding the catalog", len(new)) as advance:
            for start in range(0, len(new), block):
                names = new[start : start + block]
                texts = [self.chunks[self._positions[name]].text for name in names]
                collection.add(ids=names, embeddings=wait_for(self.embedder.embed(texts)))
                advance(len(names))

    @cached_property
    def matrix(self) -> Vector | None:
        """The vectors of a large index, in the catalog's order. None for one that Chroma searches."""
        collection = self.collection
        if (
            len(self.chunks) <= SCAN_FROM
            and collection.configuration_json["hnsw"]["max_neighbors"] == _HNSW["max_neighbors"]
        ):
            return None
        return self._all_vectors

    @cached_property
    def _all_vectors(self) -> Vector:
        collection = self.collection
        with self._explained():
            width = len(collection.get(limit=1, include=["embeddings"])["embeddings"][0])
            matrix = np.empty((len(self.chunks), width), dtype=np.float32)
            for start in range(0, len(self.chunks), self._page):
                page = collection.get(include=["embeddings"], limit=self._page, offset=start)
                matrix[[self._positions[name] for name in page["ids"]]] = page["embeddings"]
        return matrix

    def search(self, queries: Vector, depth: int) -> list[dict[int, float]]:
        """Finds each query's nearest chunks, and maps their positions in the catalog to their cosine similarity."""
        depth = min(depth, len(self.chunks))
        if self.matrix is not None or depth > self._page:
            return [best(row, depth) for row in queries @ self._all_vectors.T]
        with self._explained():
            result = self.collection.query(queries, n_results=depth, include=["distances"])
        if any(len(names) < depth for names in result["ids"]):
            fix = "Delete its collection on the server" if self.server.url else f"Delete {self.folder}"
            raise HarnessError(f"The Chroma index has lost vectors. {fix} to rebuild it.")
        return [
            {self._positions[name]: 1 - distance for name, distance in zip(names, distances, strict=True)}
            for names, distances in zip(result["ids"], result["distances"], strict=True)
        ]

    def vectors(self, positions: Sequence[int]) -> dict[int, Vector]:
        with self._explained():
            stored = self.collection.get([self.chunks[position].id for position in positions], include=["embeddings"])
        return {self._positions[name]: vector for name, vector in zip(stored["ids"], stored["embeddings"], strict=True)}

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
