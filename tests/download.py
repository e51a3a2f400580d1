"""Fetches the real models that tests use. It runs in a process of its own, since tests stay offline."""

from harness.judges.local.bundles import BUNDLES
from harness.models import hub
from harness.monitoring.topics import ENGLISH_EMBEDDER

GENERATORS = "HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-small"

if __name__ == "__main__":
    for name in (*(name for bundle in BUNDLES.values() for name in bundle.models), *GENERATORS, ENGLISH_EMBEDDER):
        hub.folder(name)
