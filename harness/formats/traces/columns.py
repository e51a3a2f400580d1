"""How a plain log writes its times and its amounts. That is decided once for a column, from all of its rows."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from harness.errors import HarnessError
from harness.formats.traces.times import moment

_NUMERIC_DATE = re.compile(r"(?<![\d/.-])(\d{1,2})[./-](\d{1,2})[./-](?:\d{4}|\d{2})(?![\d/.-])")
_SERIAL_DAY = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")  # as a spreadsheet counts the years 1954 to 2091
_SERIAL_ZERO = datetime(1899, 12, 30)
_OFFSET_FROM_UTC = re.compile(r"\s*(?:UTC|GMT)\s?([+-])(\d{1,2})(?::?(\d\d))?(?:\s*\(.*\))?$")
_ZONE_NAME = re.compile(r"\s(?![AP]M$)([A-Z]{2,5})$")
# Hours from UTC. Names that stand for several zones, such as CST, IST and BST, are left out.
_ZONES = {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SGT": 8,
          "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "EST": -5, "EDT": -4,
          "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}  # fmt: skip
_AMOUNT = re.compile(r"([^\d.,-]{0,4}?)\s*(\d[\d.,'\u00a0\u202f ]*?|[.,]\d+)(e[+-]?\d+)?\s*([^\d\s.,]{0,7})", re.I)
_SECONDS_IN = {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 0.001, "min": 60}


@dataclass
class Times:
    """`order` is dmy or mdy, and `zone` that of the times which name none, or name it ambiguously."""

    order: str | None = None
    zone: str | None = None
    _examples: dict[str, str] = field(default_factory=dict)

    def observe(self, text: str) -> None:
        if date := _NUMERIC_DATE.search(text):
            first, second = map(int, date.groups())
            shows = "dmy" if first > 12 else "mdy" if second > 12 else "either" if first != second else ""
            self._examples.setdefault(shows, text)
        if (name := _ZONE_NAME.search(text)) and name[1] not in _ZONES:
            self._examples.setdefault("zone", text)

    def problem(self) -> str | None:
        """What stays ambiguous after all rows, with the setting that decides it."""
        seen = self._examples
        shown = [order for order in ("dmy", "mdy") if order in seen]
        if len(shown) == 2:
            return f"The log has both {seen['dmy']} and {seen['mdy']}. Write all of its dates in one order."
        if self.order and shown not in ([], [self.order]):
            return f"{seen[shown[0]]} is no date in the order {self.order}. Check --date-order."
        if not shown and "either" in seen and not self.order:
            return f"{seen['either']} may have its day or its month first. Give --date-order dmy, or mdy."
        if "zone" in seen and not self.zone:
            return f"The zone of {seen['zone']} is ambiguous. Give --timezone, such as America/Chicago."
        return None

    def read(self, text: str) -> datetime | None:
        zone = _zone_named(self.zone)
        if _SERIAL_DAY.fullmatch(text):
            seconds = round(float(text.replace(",", ".")) * 86_400)
            return (_SERIAL_ZERO + timedelta(seconds=seconds)).replace(tzinfo=zone).astimezone(UTC)
        if offset := _OFFSET_FROM_UTC.search(text):
            shift = timedelta(hours=int(offset[2]) % 24, minutes=int(offset[3] or 0))
            text, zone = text[: offset.start()], timezone(shift if offset[1] == "+" else -shift)
        elif name := _ZONE_NAME.search(text):
            text, zone = text[: name.start()], timezone(timedelta(hours=_ZONES[name[1]])) if name[1] in _ZONES else zone
        is_day_first = bool(_NUMERIC_DATE.search(text)) and (self.order == "dmy" or "dmy" in self._examples)
        return moment(text, zone, is_day_first=is_day_first)


def _zone_named(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (KeyError, ValueError, OSError) as error:
        raise HarnessError(f"--timezone {name} is no zone. Give one such as Europe/Berlin.") from error


@dataclass
class Amounts:
    """A column of latencies or costs. `unit` is what a bare number counts, and `mark` the decimal mark."""

    name: str
    unit: str = ""
    mark: str | None = None
    unread: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)
    _currencies: set[str] = field(default_factory=set)

    def observe(self, text: str) -> None:
        if not (amount := _AMOUNT.fullmatch(text)):
            return
        if not self.unit and (currency := (amount[1] + amount[4]).strip()):
            self._currencies.add(currency.upper().replace("US", "").replace("D", "$").replace("EUR", "€"))
        *groups, last = re.split("[.,]", amount[2])
        marks = re.findall("[.,]", amount[2])
        if len(marks) > len(set(marks)) == 1:  # a mark that stands twice parts the thousands
            self._examples.setdefault("," if marks[0] == "." else ".", text)
        elif len(marks) == 1 and len(last) == 3 and re.fullmatch(r"[1-9]\d{0,2}", groups[0]):
            self._examples.setdefault(f"either {marks[0]}", text)
        elif marks:
            self._examples.setdefault(marks[-1], text)

    def problem(self) -> str | None:
        seen = self._examples
        if len(self._currencies) > 1:
            return f"The log's {self.name} is in {' and '.join(sorted(self._currencies))}. Give it in one currency."
        is_open = "either ," in seen and not seen.keys() & {".", ","} and self.unit != "ms"
        if not self.mark and (is_open or ({".", ","} <= seen.keys() and seen.keys() & {"either .", "either ,"})):
            example = seen.get("either ,") or seen["either ."]
            return f"The {self.name} {example} may have a decimal mark or a thousands mark. Give --decimal-mark , or ."
        return None

    def read(self, text: str) -> float | None:
        """In seconds, for a latency."""
        if (amount := _AMOUNT.fullmatch(text)) and (not self.unit or (amount[4].lower() or self.unit) in _SECONDS_IN):
            shown = [mark for mark in ".," if mark in self._examples]
            own = re.findall("[.,]", amount[2])[-1:] if len(shown) == 2 else []
            mark = self.mark or next(iter(own or shown), ".")
            digits = re.sub(rf"[^\d{mark}]", "", amount[2]).replace(mark, ".")
            with suppress(ValueError):
                return float(digits + (amount[3] or "")) * _SECONDS_IN.get(
                    self.unit and (amount[4].lower() or self.unit), 1
                )
        self.unread[text] += 1
        return None
