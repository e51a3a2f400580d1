"""Runs a reader: in 8 bits with one reading to a core, or in batches on a GPU. Its outputs are cached."""

import threading
from concurrent.futures import Future
from dataclasses import astuple, dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.errors import CaseError
from harness.models import export, hub
from harness.models.reader import layout
from harness.models.reader.inputs import REPLIES, VERDICTS, Encoded, Reading, Tokens, encode
from harness.storage.cache import Cache

Logits = tuple[NDArray[np.float32], NDArray[np.float32]]  # of each unit, and of the reply
Probabilities = dict[str, float]
GPU_CONCURRENCY = 64  # cases at once, whose readings fill the batches
_GRAPH_VERSION = 1
_MOST_TOKENS = 4096
_BATCH_TOKENS = 16_000
_LOADING = threading.Lock()


def softmax(logits: NDArray[np.float32]) -> NDArray[np.float64]:
    weights = np.exp(logits.astype(np.float64) - logits.max())
    return np.asarray(weights / weights.sum())


@dataclass(frozen=True)
class Outputs:
    """What a reader made of a reading. `useful` has the log-odds that each passage is."""

    useful: list[float]
    response: list[Probabilities]
    reference: list[Probabilities]
    reply: Probabilities

    @classmethod
    def of(cls, reading: Reading, units: NDArray[np.float32], reply: NDArray[np.float32]) -> "Outputs":
        passages, response = len(reading.passages or ()), len(reading.response or ())
        pieces = [
            dict(zip(VERDICTS, softmax(unit[: len(VERDICTS)]).tolist(), strict=True)) for unit in units[passages:]
        ]
        replies = dict(zip(REPLIES, softmax(reply).tolist(), strict=True))
        return cls(units[:passages, layout.USEFUL].tolist(), pieces[:response], pieces[response:], replies)


def on_processor(session: Any, encoded: Encoded) -> Logits:
    length = len(encoded.ids)
    by_distance = layout.position_rows(np.arange(1 - length, length))
    first, last = by_distance[0], by_distance[-1]
    columns = np.lib.stride_tricks.sliding_window_view((by_distance - first).astype(np.int32), length)[::-1]
    inputs = {
        "ids": np.array(encoded.ids, np.int64),
        "marks": np.array(encoded.marks, np.int64),
        "used_positions": np.arange(first, last + 1),
        "rows": np.ascontiguousarray(columns.T),
        "columns": np.ascontiguousarray(columns),
    }
    (outputs,) = session.run(None, inputs)
    units = np.array(encoded.units)
    of_units = [outputs[units == unit] for unit in range(encoded.unit_count)]
    pooled = [softmax(tokens[:, layout.WEIGHT]) @ tokens[:, layout.UNIT_OUTPUTS] for tokens in of_units]
    return np.array(pooled, np.float32).reshape(-1, layout.UNIT_OUTPUTS.stop), outputs[0, layout.REPLY_OUTPUTS]


class Batcher:
    """Reads what many threads ask at once in one batch. Whichever thread has the network reads for all that wait."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._waiting: list[tuple[Encoded, Future[Logits]]] = []
        self._queue_lock, self._network_lock = threading.Lock(), threading.Lock()

    def __call__(self, encoded: Encoded) -> Logits:
        result: Future[Logits] = Future()
        with self._queue_lock:
            self._waiting.append((encoded, result))
        with self._network_lock:
            if not result.done():
                self._read_all_waiting()
        return result.result()

    def _read_all_waiting(self) -> None:
        with self._queue_lock:
            batch, self._waiting = self._waiting, []
        try:
            predicted = self._network.predict([encoded for encoded, _ in batch], _BATCH_TOKENS)
        except Exception as error:
            for _, result in batch:
                result.set_exception(error)
            return
        for (_, result), logits in zip(batch, predicted, strict=True):
            result.set_result(logits)


class ReaderModel:
    """A base model with an adapter. It loads on the first reading that the cache lacks."""

    def __init__(self, base: str, adapter: Path, cache: Cache) -> None:
        self.base = base
        self.adapter = adapter
        self._cache = cache
        self._run: Any = None

    @cached_property
    def version(self) -> list[Any]:
        return [self.base, hub.revision(self.base), export.file_hash(self.adapter), _GRAPH_VERSION]

    def read(self, reading: Reading) -> Outputs:
        key = Cache.key("reading", self.version, hub.arithmetic(), astuple(reading))
        if (stored := self._cache.get(key)) is None:
            encoded = encode(reading, cache(partial(Tokens, tokenizer=hub.tokenizer(self.base))))
            if len(encoded.ids) > _MOST_TOKENS:
                raise CaseError(f"{len(encoded.ids)} tokens are more than the {_MOST_TOKENS} that the judge reads.")
            stored = [logits.tolist() for logits in self.load()(encoded)]
            self._cache.put(key, stored)
        units, reply = (np.array(logits, np.float32) for logits in stored)
        return Outputs.of(reading, units.reshape(-1, layout.UNIT_OUTPUTS.stop), reply)

    def onnx_file(self) -> Path:
        def write(path: Path) -> None:
            from harness.models.reader import graph

            graph.export(hub.folder(self.base) / "model.safetensors", self.adapter, path)

        return export.prepared(self.base, self.version, write)

    def load(self) -> Any:
        """Gives the function from an encoded reading to its logits."""
        with _LOADING:
            if self._run is None and hub.has_gpu():
                from harness.models.reader.network import Network

                network = Network.load(hub.folder(self.base) / "model.safetensors", self.adapter)
                self._run = Batcher(network.to(hub.device()))
            elif self._run is None:
                self._run = partial(on_processor, export.session(self.onnx_file()))
            return self._run
