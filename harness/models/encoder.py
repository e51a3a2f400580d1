"""Encoder models for the judge and the reranker: ONNX Runtime on a CPU, torch on a GPU."""

import json
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.errors import CaseError
from harness.models import export, hub
from harness.storage.cache import Cache

Vector = NDArray[np.float32]
_LOADING = threading.Lock()


class Encoder:
    """A model that reads one text or pair at a time, so that a result never depends on its neighbours.

    It loads on the first result that the cache lacks. Calls use one core each: run them in threads to use more.
    """

    max_tokens = 512
    pooled = False

    def __init__(self, name: str, cache: Cache) -> None:
        self.name = name
        self.cache = cache
        self._run: Callable[[dict[str, Any]], Any] | None = None

    @cached_property
    def window(self) -> int:
        return self.max_tokens

    @cached_property
    def tokenizer(self) -> Any:
        return hub.tokenizer(self.name)

    def __call__(self, text: str, second: str | None = None) -> Vector:
        key = Cache.key("encoder", self.name, hub.revision(self.name), hub.arithmetic(), self.window, text, second)
        stored = self.cache.get(key)
        if stored is None:
            stored = np.mean([self._infer(piece) for piece in self._pieces(text, second)], axis=0).tobytes()
            self.cache.put(key, stored)
        return np.frombuffer(stored, dtype=np.float32)

    def _pieces(self, text: str, second: str | None) -> list[tuple[list[int], list[int]]]:
        encoding = self.tokenizer.encode(text, second)
        if len(encoding.ids) > self.max_tokens:
            raise CaseError(f"{len(encoding.ids)} tokens are more than the {self.max_tokens} that {self.name} reads.")
        return [(encoding.ids, encoding.type_ids)]

    def _infer(self, piece: tuple[list[int], list[int]]) -> Vector:
        run = self.load()
        ids, types = (np.array([part], dtype=np.int64) for part in piece)
        result = run(dict(zip(export.INPUTS, (ids, np.ones_like(ids), types), strict=True)))
        return np.asarray(result[0], dtype=np.float32)

    def load(self) -> Callable[[dict[str, Any]], Any]:
        with _LOADING:
            if self._run is None:
                self._run = self._on_gpu() if hub.has_gpu() else self._on_cpu()
            return self._run

    def _on_cpu(self) -> Callable[[dict[str, Any]], Any]:
        session = export.session(export.onnx_file(self.name, self.pooled))
        names = [item.name for item in session.get_inputs()]
        return lambda inputs: session.run(None, {name: inputs[name] for name in names})[0]

    def _on_gpu(self) -> Callable[[dict[str, Any]], Any]:
        import torch

        module = export.torch_module(self.name, self.pooled).to(device := hub.device())

        def run(inputs: dict[str, Any]) -> Any:
            with torch.inference_mode():
                return module(*(torch.from_numpy(value).to(device) for value in inputs.values())).cpu().numpy()

        return run


class CrossEncoder(Encoder):
    """How well does a passage answer a query?"""

    def load(self) -> Callable[[dict[str, Any]], Any]:
        if self._run is None:
            hub.require_head(self.name)
        return super().load()

    def relevance(self, query: str, passage: str) -> float:
        """A logit. Texts too long for the model are read in halves, and the best half counts."""
        try:
            logits = self(query, passage)
            return float(logits[0] if len(logits) == 1 else logits[-1] - logits[0])
        except CaseError:
            if len(query) > len(passage):
                return max(self.relevance(half, passage) for half in _halves(query))
            return max(self.relevance(query, half) for half in _halves(passage))


def _halves(text: str) -> tuple[str, str]:
    return text[: len(text) * 11 // 20], text[len(text) * 9 // 20 :]


class SentenceEncoder(Encoder):
    """Unit vectors from a mean-pooled model. A long text is the mean of its windows."""

    pooled = True

    @cached_property
    def window(self) -> int:
        """The tokens that the model was trained to read at once, as it declares."""
        declared = hub.folder(self.name) / "sentence_bert_config.json"
        return int(json.loads(declared.read_bytes())["max_seq_length"]) if declared.is_file() else 256

    def vector(self, text: str) -> Vector:
        mean = self(text)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)

    def _pieces(self, text: str, second: str | None) -> list[tuple[list[int], list[int]]]:
        first, *body, last = self.tokenizer.encode(text).ids
        count = len(body) // (self.window - 2) + 1
        windows = [[first, *part.tolist(), last] for part in np.array_split(np.array(body, dtype=int), count)]
        return [(window, [0] * len(window)) for window in windows]
