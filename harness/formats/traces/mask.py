"""Masks credentials, e-mail addresses and phone, card and social security numbers.

A mask keeps the shape, so that a rule about the form of a value gives the same result as before.
"""

import re
from typing import Any

from harness.formats.loading.rows import field_name
from harness.text import credentials

_EMAIL = re.compile(
    r"(?<![\w.+%'-])[\w.+%'-]+(?:@|%40(?=[\w-]+\.\w))(?!v?\d+(?:\.\d+){1,2}(?!\w|\.\w))[\w-]+(?:\.[\w-]+)*"
)
_DIGITS = re.compile(r"(?<![\d$€£])(?<!\d:)\+?\(?\d(?:(?:[ .\u00a0\u2010-\u2015/-]|\)[ .-]?| ?\(| - )?\d){6,}")
_DATE = re.compile(r"(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d(?!\d)|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d(?!\d)")
_RUN_START = re.compile(r"\(?\d")
_PERSONAL_FORM = re.compile(r"\d{3}-\d\d-\d{4}|(?:\d{4}[ -]){3}\d{4}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|[2-9]\d\d\.\d{7}")
_NOT_PERSONAL = re.compile(
    r"\b(?:order|invoice|tracking|ticket|reference|sku|serial|model|isbn|item|part|product|error|barcode|ean|upc|gtin)"
    r"[ :#]*(?:(?:no\.?|number|id|code|is)[ :#]+){0,2}$",
    re.I,
)
_PERSONAL_WORD = re.compile(
    r"\b(?:call|phone|tel|mobile|cell|text|fax|reach|ring|number|ssn|social)\b[^.\d]{0,20}$", re.I
)
_CLAIMED = re.compile(r" (?:is|was) (?:my|our|his|her|the) (?:\w+ )?(?:phone|mobile|cell|ssn|social)", re.I)
_PERSONAL_FIELD = re.compile(
    r"(?:^|_)(?:ssn|social_security|phone|telephone|mobile|fax|e_?mail|card_number|credit_card|pan)(?:_number|_address)?$"
)
_SECRET_FIELD = re.compile(r"(?:^|_)(?:api_?key|(?:access|auth|refresh|api)_token|secret|password|authorization)$")


def _digits(text: str) -> str:
    """All zeros stay, since a rule may refuse them."""
    return re.sub(r"\d", "9", text) if re.search(r"[1-9]", text) else text


def _letters(text: str) -> str:
    return re.sub(r"(%40)|[^\W_]", lambda match: match[1] or "x", text)


def _number(match: re.Match[str]) -> str:
    """Dates that open a run of digits stay, and the rest of it is read as a number of its own."""
    run, kept = match[0], 0
    while date := _DATE.match(run, kept):
        following = _RUN_START.search(run, date.end())
        kept = following.start() if following else len(run)
    if kept:
        return run[:kept] + _DIGITS.sub(_undated, run[kept:])
    return _undated(match)


def _undated(match: re.Match[str]) -> str:
    text, before = match[0], match.string[max(0, match.start() - 40) : match.start()]
    count = sum(character.isdigit() for character in text)
    is_quantity = re.fullmatch(r"\d+\.\d+|\d{1,3}(?:\.\d{3})+|\d{5}-\d{4}|(?:(?:19|20)\d\d[ /–-]*)+", text)
    if _PERSONAL_FORM.fullmatch(text) or _is_card(text) or _CLAIMED.match(match.string, match.end()):
        return _digits(text)
    if is_quantity or _NOT_PERSONAL.search(before):
        return text
    # Nine bare digits are more often a product's than a person's, unless the words before them say otherwise.
    is_long = count >= 10 or (count == 9 and not text.isdigit())
    return _digits(text) if is_long or text[0] == "+" or _PERSONAL_WORD.search(before) else text


def _is_card(text: str) -> bool:
    """The length, first digit and Luhn checksum of a payment card."""
    digits = [int(character) for character in text if character.isdecimal()]
    total = sum(sum(divmod(digit * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return 13 <= len(digits) <= 19 and 2 <= digits[0] <= 6 and total % 10 == 0


def is_masked(text: str) -> bool:
    return bool(re.search(r"x@x|(?:9[ ().-]{0,2}){7}|\[(?:person|address) \d+\]", text))


def masked(value: Any, name: str = "") -> Any:
    """Text, or any JSON value, with personal data masked. A field named for such data is masked whatever its form."""
    if isinstance(value, dict):
        return {masked(key): masked(item, field_name(str(key))) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, name) for item in value]
    personal = name and _PERSONAL_FIELD.search(name)
    if type(value) is int and (personal or _is_card(str(value))):
        return int(_digits(str(value)))
    if not isinstance(value, str):
        return value
    if personal:
        return _letters(value) if "mail" in name else _digits(value)
    if name and _SECRET_FIELD.search(name):
        return _letters(value)
    text = value.encode(errors="replace").decode()
    text = credentials.replaced(text, credentials.likely(text), _letters)
    return _DIGITS.sub(
        _number, _EMAIL.sub(lambda match: _letters(match[0]), text) if re.search("@|%40", text) else text
    )
