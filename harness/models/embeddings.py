"""Embeddings for retrieval and for the chat judges' similarity: local, hosted, or the user's own."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from harness.config import Embedding, Requests
from harness.config.schema import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER
from harness.errors import HarnessError, describe
from harness.models import endpoints, hub
from harness.models.encoder import SentenceEncoder, Vector
from harness.models.served import listed_models
from harness.records import Json, digest
from harness.runtime.loop import in_thread
from harness.runtime.plugins import load_object
from harness.runtime.requests import Caller, Refused
from harness.runtime.runner import together
from harness.storage.cache import Cache

log = logging.getLogger(__name__)
_HOSTED_BATCH = 64
_NEEDS_PREFIXES = re.compile(r"(?i)(?<![a-z0-9])e5(?![a-z0-9])|nomic-embed")


class Embedder:
    """Unit vectors for texts. The model loads on first use."""

    def __init__(self, endpoint: Embedding, requests: Requests, cache: Cache, root: Path) -> None:
        self.endpoint = endpoint
        self.cache = cache
        self.root = root
        self.caller = Caller(endpoints.server_name(endpoint), requests)
        self._batch_size = endpoint.batch_size or _HOSTED_BATCH
        if _NEEDS_PREFIXES.search(endpoint.model) and endpoint.query_prefix is None:
            log.warning(
                "%s was trained with a prefix before each text. Set embedding.query_prefix and "
                "embedding.document_prefix as its model card says.",
                endpoint.model,
            )

    @cached_property
    def identity(self) -> list[str | None]:
        endpoint = self.endpoint
        where = hub.revision(endpoint.model) if endpoint.is_local else endpoint.base_url
        listed = digest(models, length=8) if (models := listed_models(endpoint)) else None
        arithmetic = "8 bits, in its own windows" if self._is_exported else None
        return [endpoint.model, where, *filter(None, [endpoint.document_prefix, arithmetic, listed])]

    @property
    def _is_exported(self) -> bool:
        """The default models run as the judge's do, which needs no torch. Others may pool in their own way."""
        return self.endpoint.model in (ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER) and hub.device() == "cpu"

    @property
    def _is_openai(self) -> bool:
        """OpenAI's protocol embeds a question as it does a document. Other providers have a mode for each."""
        return endpoints.speaks_openai(self.endpoint) or self.endpoint.model.startswith("azure_openai:")

    @cached_property
    def _tokenizer(self) -> Any:
        return hub.tokenizer(self.endpoint.model)

    def count_tokens(self, text: str) -> int:
        """Counts tokens with a local model's own tokenizer. For any other model it counts words and marks."""
        if self.endpoint.is_local:
            return len(self._tokenizer.encode(text, add_special_tokens=False).ids)
        return len(re.findall(r"[A-Za-z0-9]{1,8}|\S", text))

    @cached_property
    def model(self) -> Any:
        endpoint = self.endpoint
        if endpoint.is_object:
            return load_object(endpoint.model, self.root)
        if self._is_exported:
            encoder = SentenceEncoder(endpoint.model, Cache())
            encoder.load()
            return encoder
        if endpoint.is_local:
            from sentence_transformers import SentenceTransformer

            return hub.load(endpoint.model, SentenceTransformer, device=hub.device())
        if endpoints.speaks_openai(endpoint):
            from langchain_openai import OpenAIEmbeddings

            # The length check would download OpenAI's tokenizer, and send tokens that other servers cannot read.
            options = endpoints.openai_options(endpoint, self.caller.settings)
            return OpenAIEmbeddings(**options, check_embedding_ctx_length=False)
        from langchain.embeddings import init_embeddings

        try:
            on_azure: Json = {"check_embedding_ctx_length": False, "max_retries": 0} if self._is_openai else {}
            return init_embeddings(endpoint.model, **endpoints.provider_options(endpoint) | on_azure)
        except Exception as error:
            raise HarnessError(f"The model '{endpoint.model}' cannot be loaded: {describe(error)[:300]}") from error

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> Vector:
        if prefix := self._prefix(query):
            texts = [prefix + text for text in texts]
        if self.endpoint.is_hosted:
            vectors = await self._hosted(texts, query and not self._is_openai)
        else:
            vectors = await in_thread(partial(self._own if self.endpoint.is_object else self._local, texts, query))
        matrix = np.asarray(vectors, dtype=np.float32)
        return np.asarray(matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12), dtype=np.float32)

    def _prefix(self, query: bool) -> str | None:
        return self.endpoint.query_prefix if query else self.endpoint.document_prefix

    def _own(self, texts: Sequence[str], query: bool) -> Any:
        return [self.model.embed_query(text) for text in texts] if query else self.model.embed_documents(list(texts))

    def _local(self, texts: Sequence[str], query: bool) -> Any:
        """A text that is longer than the model reads is the mean of its windows."""
        if self._is_exported:
            with ThreadPoolExecutor(hub.cores()) as pool:
                return list(pool.map(self.model.vector, texts))
        windows = [self._windows(text) for text in texts]
        encode = self.model.encode_query if query else self.model.encode_document
        encode = encode if self._prefix(query) is None else partial(encode, prompt="")  # in place of the model's own
        vectors = iter(encode([part for parts in windows for part in parts], batch_size=16, show_progress_bar=False))
        return [np.mean([next(vectors) for _ in parts], axis=0) for parts in windows]

    def _windows(self, text: str) -> list[str]:
        limit = self.model.max_seq_length - 2
        if len(text) <= limit:
            return [text]
        offsets = self._tokenizer.encode(text, add_special_tokens=False).offsets
        starts = [0, *(start for start, _ in offsets[limit::limit])]
        return [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]

    async def _hosted(self, texts: Sequence[str], query: bool) -> Any:
        keys = {text: Cache.key("query" if query else "embedding", self.identity, text) for text in texts}
        vectors_by_text = {text: self.cache.get(key) for text, key in keys.items()}
        missing = [text for text, stored in vectors_by_text.items() if stored is None]

        async def request(batch: list[str]) -> Any:
            return [await self.model.aembed_query(batch[0])] if query else await self.model.aembed_documents(batch)

        async def fetch(batch: list[str]) -> None:
            """A batch that the server refuses is halved, and so are the ones after it."""
            if len(batch) > (size := 1 if query else self._batch_size):
                await together(fetch(batch[start : start + size]) for start in range(0, len(batch), size))
                return
            try:
                vectors, _ = await self.caller(partial(request, batch))
            except Refused:
                if len(batch) == 1:
                    raise
                await together(map(fetch, (batch[: len(batch) // 2], batch[len(batch) // 2 :])))
                self._batch_size = min(self._batch_size, (len(batch) + 1) // 2)
                return
            for text, vector in zip(batch, vectors, strict=True):
                vectors_by_text[text] = np.asarray(vector, dtype=np.float32).tobytes()
                self.cache.put(keys[text], vectors_by_text[text])

        if missing:
            _ = self.model  # a model that cannot be made is the user's error, and not the server's
            await fetch(missing)
        return [np.frombuffer(vectors_by_text[text], dtype=np.float32) for text in texts]
