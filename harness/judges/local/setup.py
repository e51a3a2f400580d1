"""The local judge's settings: which readers it has, and the version that its verdicts carry."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from harness.config import JudgeSettings
from harness.judges.local.probabilities import FITTED, Leniency, Scaling
from harness.judges.local.readers import LARGE_READER, SHIPPED, Reader, reader_for
from harness.models import export
from harness.records import digest
from harness.text.language import Language


@dataclass(frozen=True)
class Setup:
    """The local judge's settings, worked out against a workspace. `own` and `checker` come from `judge.checker`."""

    leniency: Leniency
    has_second_reader: bool
    own: Reader | None
    checker: str | None

    @classmethod
    def of(cls, settings: JudgeSettings, root: Path) -> Self:
        fitted = root / (settings.weights or FITTED)
        leniency = Leniency.read(fitted) if settings.weights or fitted.is_file() else Leniency()
        folder = root / (settings.checker or "")
        if settings.checker and folder.is_dir() and not (folder / "config.json").is_file():
            return cls(leniency, False, Reader.read(folder), None)
        return cls(leniency, settings.second_reader and not settings.checker, None, settings.checker)

    def readers(self, language: Language) -> list[Reader]:
        """Those for a language, in the order in which they read."""
        first = self.own or reader_for(language)
        if self.checker:  # the scalings were fitted to our readers, so another model's probabilities stay as they are
            first = first.model_copy(update={"with_reference": Scaling(), "without_reference": Scaling()})
        return [first, LARGE_READER] if self.has_second_reader and language.is_english else [first]

    def model_names(self, language: Language) -> list[str]:
        names = [name for reader in self.readers(language) for name in (reader.base, reader.embedder)]
        return list(dict.fromkeys(filter(None, [*names, self.checker])))

    @property
    def version(self) -> str:
        """Changes with all of this that decides verdicts. Working it out loads no model."""
        readers = [self.own] if self.own else SHIPPED.values()
        described = [(reader.model_dump(exclude={"folder"}), _adapter_hash(reader)) for reader in readers]
        return digest(self.leniency.model_dump(), self.has_second_reader, described)


def _adapter_hash(reader: Reader) -> str:
    """A shipped adapter does not change while the program runs, so it is not hashed again."""
    return (_shipped_hash if reader in SHIPPED.values() else export.file_hash)(reader.adapter)


_shipped_hash = cache(export.file_hash)
