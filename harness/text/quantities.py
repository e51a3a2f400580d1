"""Figures as values: numbers with their sign, scale, currency or unit, and dates and times."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, lru_cache

from harness.text import units

_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "K": 1e3, "million": 1e6, "M": 1e6, "mn": 1e6, "billion": 1e9,
           "B": 1e9, "bn": 1e9, "trillion": 1e12}  # fmt: skip
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety""".split()
_WORD = "|".join(sorted(_SMALL, key=len, reverse=True))
_SPELT = rf"(?i:(?:{_WORD})(?:[ -](?:(?:hundred|thousand)(?: and(?= (?:{_WORD})\b))?|{_WORD})\b){{0,8}})\b"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|tember|t|ober|ember)?\b\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
_DATE = rf"\d{{4}}-\d\d-\d\d|{_MONTH} {_DAY}(?:,? \d{{4}}\b)?|{_DAY} (?:of )?{_MONTH}(?:,? \d{{4}}\b)?"
_TIME = r"(?i:\d{1,2}(?:[:.]\d\d)? ?[ap](?:\.m\.|m\b)|\d{1,2}:\d{1,2}\b|noon\b|midday\b|midnight\b)"


@dataclass(frozen=True)
class Quantity:
    """`value` is in the base unit of its `kind`, such as seconds for time. A bare number has no kind.

    `written` is the number as it stands, and `step` the value of one in its last digit.
    """

    text: str
    start: int
    end: int
    value: float
    written: float
    kind: str = ""
    unit: str = ""
    step: float = 0.0

    @property
    def is_moment(self) -> bool:
        return self.kind in ("date", "day", "clock")

    def equals(self, other: "Quantity") -> bool:
        """Whether this says the same as `other`. In another unit or scale it may be rounded."""
        if self.is_moment or other.is_moment:
            if {self.kind, other.kind} == {"date", "day"}:
                return self.kind == "day" and self.value == other.value % 10_000
            return (self.kind, self.value) == (other.kind, other.value) or self._is_part_of(other)
        if not self.kind or not other.kind:
            return self.written == other.written or _close(self.value, other.value, 0)
        if self.kind != other.kind:  # a pound is a weight too
            return self.written == other.written and {self.kind, other.kind} == {"pound", "[mass]"}
        converted = self.unit != other.unit or self.value / (self.written or 1) >= 1000 * other.value / (
            other.written or 1
        )
        return _close(self.value, other.value, min(self.step / 2, abs(other.value) * 0.03) if converted else 0)

    def _is_part_of(self, moment: "Quantity") -> bool:
        """A year or a day of a date, or the hour of a time."""
        if self.kind:
            return False
        parts = (
            {moment.value // 60, moment.value // 60 % 12}
            if moment.kind == "clock"
            else {moment.value // 10_000, moment.value % 100}
        )
        return self.written in parts


def _close(first: float, second: float, slack: float) -> bool:
    return abs(first - second) <= slack + 1e-9 * abs(second)


@cache
def _pattern() -> re.Pattern[str]:
    number = rf"\d{{1,3}}(?:,\d{{3}}){{1,6}}(?:\.\d+)?|\d{{1,18}}(?:\.\d+)?|\.\d{{1,12}}|{_SPELT}"
    sign = r"(?:(?<![\w)%°-])[-−]|(?i:minus|negative) )"
    return re.compile(
        rf"(?<![\w.,])(?:(?P<date>{_DATE})|(?P<time>{_TIME})|"
        rf"(?P<sign>{sign})?"
        rf"(?:(?P<before>{units.currency_marks()}) ?)?"
        rf"(?P<inner>(?<=[$€£¥₹])[-−])?(?P<number>{number})(?!\.?\d)"
        r"(?: ?(?P<scale>hundred|thousand|million|billion|trillion|mn|bn|(?<=\d)[kKMB])\b)?"
        r"(?:(?P<gap>(?:(?:(?<=\(\d)|(?<=\(\d\d))\))?"  # `thirty (30) days`
        r"[ \u00a0-]?(?:(?:business|working|calendar|more|extra|additional|US) )?)"
        r"(?P<unit>per ?cent\b|degrees (?:Celsius|Fahrenheit|[CF])\b|°\s?[CF]\b|"
        r"[%$€£¥₹]|[A-Za-zµ]{1,14}(?:/[hs])?\b))?)"
    )


@lru_cache(maxsize=4096)
def find(text: str) -> tuple[Quantity, ...]:
    quantities: list[Quantity] = []
    for item in _found(text):
        if quantities and _continues(quantities[-1], item, text):
            first = quantities.pop()
            value, size = first.value + item.value, first.value / first.written
            whole = replace(first, text=text[first.start : item.end], end=item.end, step=item.step)
            quantities.append(replace(whole, value=value, written=round(value / size, 6)))
        else:
            quantities.append(item)
    return tuple(quantities)


def _continues(first: Quantity, second: Quantity, text: str) -> bool:
    """Whether two figures are one measure, as `1 hour and 15 minutes` and `5 feet 4 inches` are."""
    return (
        first.kind == second.kind
        and first.kind in ("[time]", "[length]", "[mass]")
        and text[first.end : second.start] in (" ", " and ")
        and first.written > 0
        and 0 < second.value < first.value / first.written
        and first.unit != second.unit
    )


def _found(text: str) -> Iterator[Quantity]:
    position = 0
    while match := _pattern().search(text, position):
        if position and match["sign"] and text[position : match.end("sign")] == " minus ":  # between two figures
            position = match.end("sign")
            continue
        position = match.end("scale" if match["scale"] else "number") if match["number"] else match.end()
        with suppress(ValueError, OverflowError):
            if quantity := _number(match, text) if match["number"] else _moment(match):
                position = quantity.end
                yield quantity


def _moment(match: re.Match[str]) -> Quantity:
    from dateutil import parser

    if match["date"]:
        day = parser.parse(match[0], default=datetime(4, 1, 1))  # a leap year that no text means
        kind, value = ("day", 0) if day.year == 4 else ("date", day.year * 10_000)
        value += day.month * 100 + day.day
    else:
        spelt = {"noon": "12:00", "midday": "12:00", "midnight": "0:00"}.get(match[0].lower(), match[0])
        clock = parser.parse(re.sub(r"(?<=\d)\.(?=\d)", ":", spelt).replace("24:", "0:"))
        kind, value = "clock", clock.hour * 60 + clock.minute
    return Quantity(match[0], match.start(), match.end(), value, value, kind)


def _number(match: re.Match[str], text: str) -> Quantity | None:
    from text_to_num import text2num

    digits = match["number"].replace(",", "")
    is_spelt = digits[0].isalpha()
    written = float(text2num(digits.lower(), "en") if is_spelt else digits)
    written *= -1 if match["sign"] or match["inner"] else 1
    scale = _SCALES.get(match["scale"], 1.0)
    unit = units.named(match["before"] or match["unit"] or "")
    if match["before"] and match["unit"] == "m" and not match["gap"]:  # $5m
        scale, end = 1e6, match.end()
    else:
        end = match.end() if unit and not match["before"] else match.end("scale" if match["scale"] else "number")
    if not unit and (
        digits.lower() == "one"
        or (match["unit"] and not match["gap"] and match["unit"] not in ("st", "nd", "rd", "th", "x"))
    ):
        return None  # `one of them`, or a name such as `3D`
    unit = unit or units.NONE
    return Quantity(
        text[match.start() : end].replace(")", ""),
        match.start(),
        end,
        written * scale * unit.size + unit.zero,
        written,
        unit.kind,
        unit.name,
        10.0 ** -len(digits.partition(".")[2]) * scale * unit.size,
    )
