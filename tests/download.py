"""Fetches the real models that tests use. It runs in a process of its own, since tests stay offline."""

from harness.judges.local.features import ENTAILMENT_MODEL, RELEVANCE_MODEL, SENTENCE_MODEL
from harness.models import hub

GENERATORS = "HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-small"

if __name__ == "__main__":
    for name in (ENTAILMENT_MODEL, RELEVANCE_MODEL, SENTENCE_MODEL, *GENERATORS):
        hub.folder(name)
