"""Fetches the real models that tests use. It runs in a process of its own, since tests stay offline."""

from harness.judges.local.kits import KITS
from harness.models import hub

GENERATORS = "HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-small"

if __name__ == "__main__":
    for name in (*(name for kit in KITS.values() for name in kit.models), *GENERATORS):
        hub.folder(name)
