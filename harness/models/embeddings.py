"""Embeddings for retrieval and for the chat judges' similarity: local, hosted, or the user's own."""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from harness.config import Endpoint, Requests
from harness.errors import HarnessError, describe
from harness.models import chat, hub
from harness.models.encoder import Vector
from harness.runtime.loop import in_thread
from harness.runtime.plugins import load_object
from harness.runtime.requests import Caller
from harness.runtime.runner import together
from harness.storage.cache import Cache

_HOSTED_BATCH = 64


class Embedder:
    """Unit vectors for texts. The model loads on first use."""

    def __init__(self, endpoint: Endpoint, requests: Requests, cache: Cache, root: Path) -> None:
        self.endpoint = endpoint
        self.cache = cache
        self.root = root
        self.caller = Caller(chat.server_name(endpoint), requests)

    @property
    def identity(self) -> list[str | None]:
        endpoint = self.endpoint
        return [endpoint.model, hub.revision(endpoint.model) if endpoint.is_local else endpoint.base_url]

    @cached_property
    def _tokenizer(self) -> Any:
        return hub.tokenizer(self.endpoint.model)

    def count_tokens(self, text: str) -> int:
        """By the local model's own tokenizer; for any other, words and marks are counted."""
        if self.endpoint.is_local:
            return len(self._tokenizer.encode(text, add_special_tokens=False).ids)
        return len(re.findall(r"[A-Za-z0-9]{1,8}|\S", text))

    @cached_property
    def model(self) -> Any:
        endpoint = self.endpoint
        if endpoint.is_object:
            return load_object(endpoint.model, self.root)
        if endpoint.is_local:
            from sentence_transformers import SentenceTransformer

            return hub.load(endpoint.model, SentenceTransformer)
        if chat.speaks_openai(endpoint):
            from langchain_openai import OpenAIEmbeddings

            # The length check would download OpenAI's tokenizer, and send tokens that other servers cannot read.
            options = chat.openai_options(endpoint, self.caller.settings)
            return OpenAIEmbeddings(**options, check_embedding_ctx_length=False)
        from langchain.embeddings import init_embeddings

        try:
            return init_embeddings(endpoint.model, **chat.provider_options(endpoint))
        except Exception as error:
            raise HarnessError(f"The model '{endpoint.model}' cannot be loaded: {describe(error)[:300]}") from error

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> Vector:
        if self.endpoint.is_hosted:
            vectors = await self._hosted(texts)
        else:
            vectors = await in_thread(partial(self._own if self.endpoint.is_object else self._local, texts, query))
        matrix = np.asarray(vectors, dtype=np.float32)
        return np.asarray(matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12), dtype=np.float32)

    def _own(self, texts: Sequence[str], query: bool) -> Any:
        return [self.model.embed_query(text) for text in texts] if query else self.model.embed_documents(list(texts))

    def _local(self, texts: Sequence[str], query: bool) -> Any:
        """A text that is longer than the model reads is the mean of its windows."""
        windows = [self._windows(text) for text in texts]
        encode = self.model.encode_query if query else self.model.encode_document
        vectors = iter(encode([part for parts in windows for part in parts], batch_size=16, show_progress_bar=False))
        return [np.mean([next(vectors) for _ in parts], axis=0) for parts in windows]

    def _windows(self, text: str) -> list[str]:
        limit = self.model.max_seq_length - 2
        if len(text) <= limit:
            return [text]
        offsets = self._tokenizer.encode(text, add_special_tokens=False).offsets
        starts = [0, *(start for start, _ in offsets[limit::limit])]
        return [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]

    async def _hosted(self, texts: Sequence[str]) -> Any:
        keys = {text: Cache.key("embedding", self.identity, text) for text in texts}
        found = {text: self.cache.get(key) for text, key in keys.items()}
        missing = [text for text, stored in found.items() if stored is None]

        async def fetch(batch: list[str]) -> None:
            vectors, _ = await self.caller(partial(self.model.aembed_documents, batch))
            for text, vector in zip(batch, vectors, strict=True):
                found[text] = np.asarray(vector, dtype=np.float32).tobytes()
                self.cache.put(keys[text], found[text])

        await together(fetch(missing[start : start + _HOSTED_BATCH]) for start in range(0, len(missing), _HOSTED_BATCH))
        return [np.frombuffer(found[text], dtype=np.float32) for text in texts]
