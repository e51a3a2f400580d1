"""A trace's time, however its tool wrote it."""

from contextlib import suppress
from datetime import UTC, datetime, tzinfo


def moment(text: str | None, zone: tzinfo = UTC, *, is_day_first: bool = False) -> datetime | None:
    """Reads a time as UTC. One with no zone is in `zone`. A number counts seconds or less since 1970."""
    if not text:
        return None
    with suppress(ValueError, OverflowError, OSError):
        if text.replace(".", "", 1).isdecimal() and len(text.partition(".")[0]) > 8:
            seconds = float(text)
            while seconds > 1e11:
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
        time = _parsed(text, is_day_first=is_day_first)
        return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
    return None


def _parsed(text: str, *, is_day_first: bool) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        from dateutil import parser

        # A text that lacks a part of the date gets it from the default, and so differs between these two.
        first, second = (
            parser.parse(text, default=datetime(year, year - 2000, 1), dayfirst=is_day_first) for year in (2001, 2002)
        )
        if first != second:
            raise
        return first
