"""Where everything lives in a workspace."""

import re
import threading
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from harness.errors import HarnessError, choices
from harness.records import digest
from harness.storage.cache import Cache
from harness.storage.files import locked

Phase = Literal["phase1", "phase2", "monitor"]
_NAME = re.compile(r"\w(?:[\w .=+@-]{0,118}[\w=+@-])?")
_NAMING = threading.Lock()
_GIVEN: set[tuple[Path, str]] = set()


def safe_name(text: str) -> str:
    """A run name made from any text."""
    name = re.sub(r"[^\w.=+@-]+", "-", text).strip("-.=+@") or "run"
    return name if len(name) <= 100 else f"{name[:90]}-{digest(text, length=6)}"


@dataclass(frozen=True)
class Workspace:
    root: Path

    def path(self, given: str | Path) -> Path:
        return self.root / Path(given).expanduser()

    def folder(self, phase: Phase, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise HarnessError(f"'{name[:130]}' cannot name a run. Use up to 120 letters, digits, dots and dashes.")
        return self.root / phase / name

    def runs(self, phase: Phase) -> list[Path]:
        return sorted(path.parent for path in (self.root / phase).glob("*/run.json"))

    def find(self, phase: Phase, given: str) -> Path:
        """An existing run, by its name or its folder."""
        if not given.strip():
            raise HarnessError("A run's name is empty. Check the variable that should hold it.")
        path = self.path(given)
        if path.parent.name in ("phase1", "phase2"):
            path = path.parent.parent / phase / path.name
        elif _NAME.fullmatch(given) and self.folder(phase, given).exists():
            path = self.folder(phase, given)
        if (path / "run.json").is_file():
            return path
        if phase == "phase2" and (self.root / "phase1" / path.name / "run.json").is_file():
            raise HarnessError(f"The run '{given}' has not been scored. Run: harness phase2 {given}")
        raise HarnessError(f"There is no run '{given}'. {choices(given, (run.name for run in self.runs(phase)))}")

    def new_name(self, prefix: str = "") -> str:
        """Names a run by the time. Threads that ask in one second get different names."""
        with _NAMING:
            _GIVEN.add((self.root.resolve(), name := self._free_name(prefix)))
        return name

    def _free_name(self, prefix: str) -> str:
        stamp = name = prefix + datetime.now().strftime("%Y%m%d-%H%M%S")
        taken = [path.name for phase in ("phase1", "phase2") for path in (self.root / phase).glob(f"{stamp}*")]
        count = 1
        while any(other.startswith(name) for other in taken) or (self.root.resolve(), name) in _GIVEN:
            count += 1
            name = f"{stamp}.{count}"
        return name

    @property
    def scratch(self) -> Path:
        return self.root / ".harness"

    def cache(self) -> Cache:
        return Cache(self.scratch / "cache.sqlite")

    def lock_run(self, phase: Phase, name: str) -> AbstractContextManager[None]:
        self.folder(phase, name)
        busy = f"Another process is working on the run '{name}'. Wait for it, or choose another --name."
        return locked(
            self.scratch / "locks" / f"{phase}-{name}.lock", busy, wait_s=0.2
        )  # `is_busy` holds it for a moment

    def is_busy(self, name: str) -> bool:
        """Whether some process is working on a run."""
        try:
            for path in (self.scratch / "locks").glob(f"phase[12]-{name}.lock"):
                with locked(path, name):
                    continue
        except HarnessError:
            return True
        return False

    def lock_file(self, path: Path) -> AbstractContextManager[None]:
        busy = f"Another process is writing {path}. Try again when it has finished."
        return locked(self.scratch / "locks" / f"{digest(str(path.resolve()))}.lock", busy, wait_s=60)
