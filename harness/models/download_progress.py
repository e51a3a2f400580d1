"""Passes the progress of the model hub's downloads on to one bar of ours."""

import threading
from collections.abc import Callable
from typing import Any

from tqdm import tqdm


def hidden_bar(advance: Callable[[int], None] | None = None) -> Any:
    """A class for the hub's `tqdm_class`. Its bars show nothing, and call `advance` with the megabytes that arrive."""
    lock, received = threading.Lock(), 0.0

    class HiddenBar(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            self.counts_bytes = options.get("unit") == "B"
            super().__init__(*arguments, **options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            nonlocal received
            if not (advance and self.counts_bytes and n):
                return
            with lock:
                before, received = received, received + n / 1e6
                if megabytes := round(received) - round(before):
                    advance(megabytes)

    return HiddenBar
