"""A checker's bundle: its models, its adapter and the weights that were fitted to them, in one folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.errors import HarnessError, describe
from harness.text.language import Language

DESCRIPTION = "checker.json"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    base: str
    ranker: str
    embedder: str

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            bundle = cls(folder, **json.loads((folder / DESCRIPTION).read_bytes()))
        except (ValueError, TypeError) as error:
            raise HarnessError(
                f"{folder / DESCRIPTION} must name a `base`, a `ranker` and an `embedder` ({describe(error)})."
            ) from error
        for path in (bundle.adapter, bundle.weights):
            if not path.is_file():
                raise HarnessError(f"The checker in {folder} has no {path.name}. Train it, or copy all of its files.")
        return bundle

    @property
    def adapter(self) -> Path:
        return self.folder / "adapter.safetensors"

    @property
    def weights(self) -> Path:
        return self.folder / "weights.json"

    @property
    def models(self) -> tuple[str, str, str]:
        return self.base, self.ranker, self.embedder


BUNDLES = {name: Bundle.read(Path(__file__).with_name(name)) for name in ("english", "multilingual")}
ENGLISH_BUNDLE, MULTILINGUAL_BUNDLE = BUNDLES.values()


def bundle_for(language: Language) -> Bundle:
    """English has its own checker, and all other languages share the second."""
    return ENGLISH_BUNDLE if language.is_english else MULTILINGUAL_BUNDLE
