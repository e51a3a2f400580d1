"""Keeps what is costly to make, for any number of threads."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._making: dict[Hashable, threading.Lock] = {}
        self._made: dict[Hashable, tuple[Any, Any, Callable[[Any], None] | None]] = {}

    def get(
        self, slot: Hashable, make: Callable[[], T], version: Any = None, close: Callable[[T], None] | None = None
    ) -> T:
        """What the slot holds, made once. Another `version` takes its place."""
        with self._lock:
            making = self._making.setdefault(slot, threading.Lock())
        with making:
            if slot not in self._made or self._made[slot][0] != version:
                self._drop(slot)
                self._made[slot] = version, make(), close
            return self._made[slot][1]  # type: ignore[no-any-return]

    def _drop(self, slot: Hashable) -> None:
        _, made, close = self._made.pop(slot, (None, None, None))
        if close:
            close(made)

    def close(self) -> None:
        for slot in list(self._made):
            self._drop(slot)
