"""Units of measure, from Pint, and currencies, from Babel."""

import re
from dataclasses import dataclass
from functools import cache

# Pint also reads `in`, `a`, `cats` and `pins` as units, so only these are looked for.
_UNITS = """millisecond second minute hour day week month year millimeter centimeter meter kilometer inch foot yard mile
microgram milligram gram kilogram ounce pound tonne milliliter liter gallon kilobyte megabyte gigabyte terabyte kibibyte
mebibyte gibibyte hertz megahertz gigahertz watt kilowatt watt_hour kilowatt_hour volt degree_Celsius degree_Fahrenheit
percent mile_per_hour kilometer_per_hour""".split()
_OTHER_SPELLINGS = {
    "second": "sec secs", "minute": "mins", "hour": "hr hrs", "year": "yr yrs", "inch": "inches", "foot": "feet",
    "pound": "lbs", "microgram": "mcg", "kilogram": "kilo kilos", "percent": "percent", "kilometer_per_hour": "km/h",
    "degree_Celsius": "degreescelsius degreesc", "degree_Fahrenheit": "degreesfahrenheit degreesf",
}  # fmt: skip
_WORDS_TOO = frozenset({"in", "a", "d", "t"})
_NAMED_CURRENCIES = ("USD", "EUR", "GBP", "JPY", "INR", "CHF")


@dataclass(frozen=True)
class Unit:
    """A number of these is `number * size + zero` in the base unit of its kind."""

    name: str
    kind: str
    size: float = 1.0
    zero: float = 0.0


NONE = Unit("", "")


@cache
def _currencies() -> dict[str, Unit]:
    """All dollars are of one kind, since `$` doesn't say whose it is."""
    from babel import Locale, numbers

    by_spelling = {}
    locale = Locale("en", "US")
    for code, symbol in locale.currency_symbols.items():
        kind = numbers.get_currency_name(code, locale=locale).split()[-1].lower()
        by_spelling[code] = by_spelling[symbol] = Unit(kind, kind)
    for code in _NAMED_CURRENCIES:
        kind = numbers.get_currency_name(code, locale=locale).split()[-1].lower()
        by_spelling |= dict.fromkeys((code, kind, f"{kind}s"), Unit(kind, kind))
    return by_spelling | {"US$": by_spelling["$"], "cent": (cent := Unit("cent", "dollar", 0.01)), "cents": cent}


def currency_marks() -> str:
    """A pattern for the symbols and codes that stand before an amount."""
    return "|".join(re.escape(mark) for mark in sorted(_currencies(), key=len, reverse=True) if not mark.islower())


@cache
def _measures() -> dict[str, Unit]:
    import pint

    registry: pint.UnitRegistry[float] = pint.UnitRegistry()
    by_spelling: dict[str, Unit] = {}
    for name in _UNITS:
        zero, one = (registry.Quantity(number, name).to_base_units() for number in (0, 1))
        kind = "bytes" if name.endswith("byte") else name
        if one.dimensionality:
            kind = str(one.dimensionality)
        british = name.replace("meter", "metre").replace("liter", "litre")
        spellings = {name, f"{name}s", british, f"{british}s", registry.get_symbol(name).lower()}
        unit = Unit(name, kind, one.magnitude - zero.magnitude, zero.magnitude)
        by_spelling |= dict.fromkeys({*spellings, *_OTHER_SPELLINGS.get(name, "").split()} - _WORDS_TOO, unit)
    return by_spelling


def named(word: str) -> Unit | None:
    if not word:
        return None
    spelt = word.lower().replace(" ", "")
    return _currencies().get(word) or (_currencies().get(spelt) if len(word) > 3 else None) or _measures().get(spelt)
