"""Fetches the real models that tests use. It runs in a process of its own, since tests stay offline."""

from harness.judges.local.checker import BASE_MODEL
from harness.judges.local.relevance import RELEVANCE_MODEL, SENTENCE_MODEL
from harness.models import hub

GENERATORS = "HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-small"

if __name__ == "__main__":
    for name in (BASE_MODEL, RELEVANCE_MODEL, SENTENCE_MODEL, *GENERATORS):
        hub.folder(name)
