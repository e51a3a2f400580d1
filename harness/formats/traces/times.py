"""A trace's time, however its tool wrote it."""

from contextlib import suppress
from datetime import UTC, datetime


def moment(text: str | None) -> datetime | None:
    """Reads a time as UTC, which one with no zone is taken to be in. A number counts seconds or less since 1970."""
    if not text:
        return None
    with suppress(ValueError, OverflowError, OSError):
        if text.replace(".", "", 1).isdecimal() and len(text) > 8:
            seconds = float(text)
            while seconds > 1e11:
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
        return _in_utc(_parsed(text))
    return None


def _parsed(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        from dateutil import parser

        # A text that lacks a part of the date gets it from the default, and so differs between these two.
        first, second = (parser.parse(text, default=datetime(year, year - 2000, 1)) for year in (2001, 2002))
        if first != second:
            raise
        return first


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
