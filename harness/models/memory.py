"""Gives the memory of unloaded models back to the operating system."""

import ctypes
import gc
import platform
from typing import Any
from weakref import WeakSet

# The language models that are in memory. Releasing takes a moment, and is worth it only after one of these.
LOADED_GENERATORS: WeakSet[Any] = WeakSet()


def release_memory() -> None:
    """A model's gigabytes are held in cycles that Python is slow to look for, and glibc keeps what is then freed."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
