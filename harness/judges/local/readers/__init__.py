"""The trained readers. Each is a folder with an adapter, and a description that has its fitted numbers."""

import json
from pathlib import Path
from typing import Self

from pydantic import ConfigDict

from harness.errors import HarnessError, describe
from harness.judges.local.probabilities import Scaling
from harness.records import Record
from harness.text.language import Language

DESCRIPTION, ADAPTER = "reader.json", "adapter.safetensors"


class Reader(Record):
    """`base` is the DeBERTa-v3 model that the adapter was trained on, and `embedder` measures similarity."""

    model_config = ConfigDict(extra="forbid")

    folder: Path
    base: str
    embedder: str
    with_reference: Scaling = Scaling()
    without_reference: Scaling = Scaling()

    @classmethod
    def read(cls, folder: Path) -> Self:
        if missing := [name for name in (DESCRIPTION, ADAPTER) if not (folder / name).is_file()]:
            raise HarnessError(f"The reader in {folder} has no {missing[0]}. Copy all of its files, or train it again.")
        try:
            return cls(folder=folder, **json.loads((folder / DESCRIPTION).read_bytes()))
        except (ValueError, TypeError) as error:
            raise HarnessError(
                f"{folder / DESCRIPTION} must name a `base` and an `embedder` ({describe(error)[:200]})."
            ) from error

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def adapter(self) -> Path:
        return self.folder / ADAPTER


SHIPPED = {name: Reader.read(Path(__file__).with_name(name)) for name in ("english", "english-large", "multilingual")}
ENGLISH_READER, LARGE_READER, MULTILINGUAL_READER = SHIPPED.values()


def reader_for(language: Language) -> Reader:
    return ENGLISH_READER if language.is_english else MULTILINGUAL_READER
