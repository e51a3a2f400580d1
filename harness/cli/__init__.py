"""The `harness` command: parse, call, print. Each command imports what it needs when it runs."""

import errno
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from harness.cli.stopping import Stopping
from harness.comparing import commands as comparing
from harness.errors import HarnessError, describe
from harness.evaluation import commands as evaluation
from harness.frontend.flags import new_app, option
from harness.goldens import catalog_command as catalog
from harness.goldens import commands as goldens
from harness.history import commands as history
from harness.labelling import commands as labelling
from harness.merging import commands as merging
from harness.monitoring import commands as monitoring
from harness.review import commands as review
from harness.runtime import events
from harness.sweeps import commands as sweeps
from harness.ui import commands as ui

app = new_app("Evaluate a RAG application against a golden set. Commands work on the current folder.")
for feature in (evaluation, sweeps, comparing, history, labelling, ui, monitoring, merging, catalog):
    app.add_typer(feature.app)
goldens.app.add_typer(review.app)
app.add_typer(goldens.app, name="goldens")


def _say_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print(f"golden-harness {metadata.version('golden-harness')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, option("Print the version.", "--version", callback=_say_version, is_eager=True)] = False,
) -> None:
    pass


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def _tell(message: str) -> None:
    from harness.config import secrets
    from harness.report.figures import printable

    print(printable(secrets.scrub_known(message)), file=sys.stderr, flush=True)


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0 when done, 1 if a gate or check failed, 2 for bad input, and 3 if some cases ended in an error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that lacks a letter must not stop a result
    gc.set_threshold(100_000)  # a large run is millions of small records, which Python would scan over and over
    logger = logging.getLogger("harness")
    logger.handlers, logger.propagate = [_Messages()], False
    logger.setLevel(logging.INFO)
    stopping = Stopping(sys.argv[1:] if arguments is None else arguments, _tell)
    try:
        with stopping.watching(), events.listening(stopping):
            app(arguments, prog_name="harness")
    except KeyboardInterrupt:
        stopping.stop()
    except (HarnessError, OSError) as error:
        if os.environ.get("HARNESS_TRACEBACK"):
            raise
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = " The disk is full. Free some space and repeat the command." if full else ""
        _tell(f"Error: {describe(error)}{advice}")
        sys.exit(2)
    except SystemExit as stop:
        if stop.code == 130:  # Ctrl-C, as Typer passes it on
            stopping.stop()
        raise
