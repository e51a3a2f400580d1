"""The two ways in which work goes wrong."""

import difflib
from collections.abc import Iterable


class HarnessError(Exception):
    """Bad input, config or set-up. It stops the command; the message names the cause and the fix."""


class Conflict(HarnessError):
    """What an edit was made to has changed since it was read."""


class CaseError(Exception):
    """One case or one score could not be done. It is recorded, and the rest go on."""


def choices(given: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the likeliest meaning, or else every option."""
    options = sorted(known)
    close = difflib.get_close_matches(given, options, n=1)
    if close:
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(options[:30])}." if options else "There are none yet."


def describe(error: BaseException) -> str:
    """An exception as one line."""
    message = " ".join(str(error).split())
    if isinstance(error, HarnessError | CaseError):
        return message
    return f"{type(error).__name__}: {message}" if message else type(error).__name__
