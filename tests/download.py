"""Fetches the real models that tests use. It runs in a process of its own, since tests stay offline."""

from harness.judges.local.bundles import BUNDLES
from harness.models import hub

GENERATORS = "HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-small"

if __name__ == "__main__":
    for name in (*(name for bundle in BUNDLES.values() for name in bundle.models), *GENERATORS):
        hub.folder(name)
