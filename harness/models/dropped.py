"""The options that servers refused during a run."""

import logging
from collections.abc import Iterable, Mapping

log = logging.getLogger(__name__)


class DroppedOptions:
    """Warns of each once, also where the reply came from the cache or from a worker."""

    def __init__(self) -> None:
        self._by_model: dict[str, set[str]] = {}

    def note(self, model: str, options: Iterable[str] | None, *, quietly: bool = False) -> None:
        for option in sorted(set(options or ()) - self._by_model.get(model, set())):
            self._by_model.setdefault(model, set()).add(option)
            if not quietly:
                log.warning("%s does not take `%s`, so its replies are made without that.", model, option)

    def extend(self, stored: Mapping[str, Iterable[str]], *, quietly: bool = False) -> None:
        for model, options in stored.items():
            self.note(model, options, quietly=quietly)

    def to_json(self) -> dict[str, list[str]]:
        return {model: sorted(options) for model, options in self._by_model.items()}
