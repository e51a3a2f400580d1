"""The models and fitted files of the local judge. English has its own, and all other languages share the second."""

from dataclasses import dataclass
from pathlib import Path

from harness.text.language import Language

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Kit:
    base: str
    adapter: Path
    weights: Path
    ranker: str
    embedder: str

    @property
    def models(self) -> tuple[str, str, str]:
        return self.base, self.ranker, self.embedder


ENGLISH_KIT = Kit(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    _HERE / "adapter.safetensors",
    _HERE / "weights.json",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
)
MULTILINGUAL_KIT = Kit(
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    _HERE / "multilingual.safetensors",
    _HERE / "multilingual.json",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)
KITS = {"english": ENGLISH_KIT, "multilingual": MULTILINGUAL_KIT}


def kit_for(language: Language) -> Kit:
    return ENGLISH_KIT if language.is_english else MULTILINGUAL_KIT
