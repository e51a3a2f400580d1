"""Fetches the real models that tests use, and exports the judge's.

It runs in a process of its own, since tests stay offline, and an export takes gigabytes for a moment.
"""

from harness.config import Suite
from harness.judges.local.readers import SHIPPED
from harness.models import export, hub, tagger
from harness.models.reader.running import ReaderModel
from harness.monitoring.topics import ENGLISH_EMBEDDER
from harness.storage.cache import Cache

GENERATORS = "HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-small"

if __name__ == "__main__":
    for name in (*GENERATORS, ENGLISH_EMBEDDER):
        hub.folder(name)
    for name in (Suite().reranker, tagger.MODEL):
        export.onnx_file(name, False)
    for reader in SHIPPED.values():
        ReaderModel(reader.base, reader.adapter, Cache()).onnx_file()
        export.onnx_file(reader.embedder, True)
