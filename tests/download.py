"""Fetches and prepares the real models that tests use. It runs in a process of its own, since tests stay offline."""

from sentence_transformers import SentenceTransformer

from harness.models import hub
from harness.models.language_model import LocalLanguageModel
from harness.phase2.judges.local.features import SENTENCE_MODEL, Reader
from harness.storage.cache import Cache

if __name__ == "__main__":
    reader = Reader(Cache())
    for encoder in (reader.sentences, reader.relevance, reader.entailment):
        encoder("A text.")
    hub.load_weights(SENTENCE_MODEL, SentenceTransformer)
    for name in ("HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-small"):
        LocalLanguageModel.load(name)
