"""Gathers the warnings of one request, so that they reach the page and not only the server's terminal."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from harness.config.secrets import scrub_known


class _Gathering(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(scrub_known(record.getMessage()))


@contextmanager
def warnings_given() -> Iterator[list[str]]:
    handler, logger = _Gathering(), logging.getLogger("harness")
    logger.addHandler(handler)
    try:
        yield handler.messages
    finally:
        logger.removeHandler(handler)
