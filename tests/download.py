"""Fetches the real models that tests use, and exports the judge's.

It runs in a process of its own, since tests stay offline, and an export takes over 3 GB for a moment.
"""

from harness.judges.local.bundles import BUNDLES
from harness.models import export, hub
from harness.monitoring.topics import ENGLISH_EMBEDDER

GENERATORS = "HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-small"

if __name__ == "__main__":
    for name in (*(name for bundle in BUNDLES.values() for name in bundle.models), *GENERATORS, ENGLISH_EMBEDDER):
        hub.folder(name)
    for bundle in BUNDLES.values():
        export.onnx_file(bundle.base, False, bundle.adapter)
        export.onnx_file(bundle.ranker, False)
        export.onnx_file(bundle.embedder, True)
