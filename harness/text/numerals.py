"""Figures in other languages than English, by CLDR's separators and its names of scales, units and currencies."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from harness.text import scripts, units
from harness.text.quantities import Quantity

_SPACES = " \u00a0\u202f'’"
_NUMBER = (
    rf"\d{{1,3}}(?:(?:,\d\d){{0,4}}[.,{_SPACES}٬]\d{{3}}(?!\d)){{1,6}}(?:[.,٫]\d{{1,9}})?"
    r"|\d{1,18}(?:[.,٫]\d{1,9}(?![.,]?\d))?"
)
_SPACED = re.compile(rf"(?<![\d.,])\d{{1,3}}(?:[{_SPACES}]\d{{3}}(?!\d)){{1,6}}")
_LETTER = rf"[^\W\d_{scripts.UNSPACED}\uac00-\ud7a3]"
_MEASURES = {
    "duration": "second minute hour day week month year",
    "length": "millimeter centimeter meter kilometer",
    "mass": "milligram gram kilogram tonne",
    "volume": "milliliter liter",
    "digital": "megabyte gigabyte terabyte",
    "concentr": "percent",
}
_COUNTS = (1, 2, 5, 21)  # enough to meet each plural form


@cache
def _locale(code: str) -> Any:
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(code)
    except (ValueError, UnknownLocaleError):
        return Locale("en")


def _value(number: str, code: str) -> tuple[float, int]:
    """With its count of decimals. Only before three digits does it take the language to tell a point from a group."""
    from babel.numbers import get_decimal_symbol

    *whole, last = re.split(r"\D", number)
    marks = re.findall(r"\D", number)
    point = get_decimal_symbol(_locale(code))
    if not whole or marks[-1] in _SPACES or (len(last) == 3 and marks[-1] not in (point, "٫") and whole != ["0"]):
        return float("".join([*whole, last])), 0
    return float(f"{''.join(whole)}.{last}"), len(last)


def apart(text: str) -> str:
    """Makes each number one word: joined where spaces group its digits, and parted from letters after it."""
    joined = _SPACED.sub(lambda match: re.sub(r"\D", "", match[0]), text)
    return re.sub(r"(?<=\d)(?=[^\W\d])", " ", joined)


def canonical(number: str, code: str) -> str:
    return f"{_value(number, code)[0]:.15g}" if re.fullmatch(_NUMBER, number) else number


def in_digits(word: str, code: str) -> str:
    """A number that is one word, but for one, which is an article in many languages."""
    return f"{value:g}" if (value := _spelt(code).get(word, 0)) > 1 else word


def unit_names(code: str) -> set[str]:
    return {name for name in _units(code) if len(name) > 2}


def _wording(formatted: str) -> str:
    return re.sub(r"[\d\u200e\u200f\u061c]", "", formatted).strip(" \u00a0\u202f.,").casefold()


@cache
def _scales(code: str) -> dict[str, float]:
    from babel.numbers import format_compact_decimal

    scales: dict[str, float] = {}
    for value in (count * 10**power for power in range(3, 13) for count in (1, 2, 5)):
        for text in (
            format_compact_decimal(value, format_type=kind, locale=_locale(code)) for kind in ("long", "short")
        ):
            if (digits := re.fullmatch(r"\D*(\d+)\D*", text)) and (name := _wording(text)):
                scales.setdefault(name, value / int(digits[1]))
    return scales


@cache
def _units(code: str) -> dict[str, units.Unit]:
    from babel.core import get_global
    from babel.numbers import get_currency_name, get_territory_currencies
    from babel.units import format_unit

    locale, by_wording = _locale(code), dict[str, units.Unit]()
    for name, kind in ((name, kind) for kind, names in _MEASURES.items() for name in names.split()):
        spellings = (
            format_unit(n, f"{kind}-{name}", size, locale=locale) for n in _COUNTS for size in ("long", "short")
        )
        by_wording = dict.fromkeys(map(_wording, spellings), units.named(name) or units.NONE) | by_wording
    territory = get_global("likely_subtags").get(code, "").rpartition("_")[2]
    for currency in ("USD", "EUR", "GBP", *get_territory_currencies(territory)):
        if unit := units.named(currency):
            names = [get_currency_name(currency, count, locale).casefold() for count in _COUNTS]
            by_wording = dict.fromkeys([*names, *(re.split(r"-", name)[-1] for name in names)], unit) | by_wording
    return {name: unit for name, unit in by_wording.items() if name}


@cache
def _spelt(code: str) -> dict[str, float]:
    from icu4py.messageformat import MessageFormat

    spell = MessageFormat("{n, spellout}", code).format
    spelt = {spell({"n": value}).replace("\u00ad", "").casefold(): float(value) for value in range(1, 101)}
    return spelt | ({"两": 2, "兩": 2} if code == "zh" else {})  # the two that counts things, which CLDR lacks


@cache
def _pattern(code: str) -> re.Pattern[str]:
    def any_of(names: Any) -> str:
        """A long name may take an ending, as `Monaten` does."""
        ordered = sorted(names, key=len, reverse=True)
        return (
            "|".join(
                re.escape(name) + (f"(?={_LETTER}{{0,2}}(?!{_LETTER}))" if len(name) > 3 else f"(?!{_LETTER})")
                for name in ordered
            )
            or "(?!)"
        )

    marks = units.currency_marks()
    spelt = "|".join(map(re.escape, sorted(_spelt(code), key=len, reverse=True)))
    return re.compile(
        rf"(?<!{_LETTER})(?<![\d十百千])(?P<sign>(?<![\w)%°-])[-−])?(?:(?P<before>{marks})\s?)?"
        rf"(?:(?P<number>{_NUMBER})|(?i:(?P<spelt>{spelt})))"
        rf"(?i:\s?(?P<scale>{any_of(_scales(code))})(?:{_LETTER}{{0,2}}|\.))?"
        rf"(?:[\s-]?(?:(?i:(?P<unit>{any_of(_units(code))}))(?:{_LETTER}{{0,2}})|(?P<after>{marks}|°\s?[CF])))?"
    )


@lru_cache(maxsize=4096)
def find(text: str, code: str) -> tuple[Quantity, ...]:
    return tuple(_found(text, code))


def _found(text: str, code: str) -> Iterator[Quantity]:
    """A number in words counts only before a unit, since `one` is an article in many languages."""
    for match in _pattern(code).finditer(scripts.ascii_digits(text)):
        own = _units(code).get((match["unit"] or "").casefold())
        unit = units.named(match["before"] or match["after"] or "") or own or units.NONE
        spelt = _spelt(code).get((match["spelt"] or "").casefold())
        if not match["number"] and not (spelt and unit.kind):
            continue
        written, decimals = (float(spelt), 0) if spelt else _value(match["number"], code)
        written *= -1 if match["sign"] else 1
        size = _scales(code).get((match["scale"] or "").casefold(), 1.0) * unit.size
        start, end = match.span()
        yield Quantity(
            text[start:end],
            start,
            end,
            written * size + unit.zero,
            written,
            unit.kind,
            unit.name,
            10.0**-decimals * size,
        )
