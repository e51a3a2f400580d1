"""Ctrl-C: it always stops the command, and says how to go on."""

import os
import shlex
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from harness.runtime import events

_GRACE_S = 4


class Stopping:
    """Follows a command's events, to know which command would finish it."""

    def __init__(self, arguments: Sequence[str], tell: Callable[[str], None]) -> None:
        self.arguments = list(arguments)
        self.tell = tell
        self._name: str | None = None
        self._written = False
        self._once = threading.Lock()

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Named):
            self._name = self._name or event.name
        # A sweep's own name is never written: its later runs would still have to be replaced.
        self._written |= event == events.Written(self._name or "")
        if isinstance(event, events.Written):
            from harness.storage import commands, workspace

            commands.remember(workspace.Workspace(Path()), event.name, self._command())
        events.show_bars(event)

    def message(self) -> str:
        return f"Stopped. Finish it with: {self._command()}" if self._name else "Stopped."

    def _command(self) -> str:
        arguments = [item for item in self.arguments if not (self._written and item == "--overwrite")]
        if self._name and not any(item.partition("=")[0] == "--name" for item in arguments):
            arguments += ["--name", self._name]
        return shlex.join(["harness", *arguments])

    def stop(self) -> NoReturn:
        """All that is done is on disk, and a model's thread may still be busy, so nothing is waited for."""
        self._once.acquire()
        self.tell(self.message())
        os._exit(130)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Stops the process itself if the interrupt is swallowed, or held up in a library's compiled code."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        reader, writer = socket.socketpair()
        writer.setblocking(False)
        before = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        threading.Thread(target=self._watch, args=(reader,), daemon=True).start()
        try:
            yield
        finally:
            signal.set_wakeup_fd(before)
            writer.close()

    def _watch(self, reader: socket.socket) -> None:
        with reader:
            while signals := reader.recv(64):
                if signal.SIGINT in signals:
                    time.sleep(_GRACE_S)
                    self.stop()
