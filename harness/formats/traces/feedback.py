"""Tells a user's complaint from praise, and from an evaluator's score."""

import re
from typing import Any

from harness.formats.importing.fields import says_nothing
from harness.formats.loading.rows import field_name

_NAMES = re.compile(
    r"feedback|thumb|helpful|user_?score|satisf|csat|(?:^|_|user|star|up|down|dis)(?:rating|vote|like)[sd]?(?:_|$)"
)
_NOT_SCORES = re.compile(r"toxic|hallucinat|harmful|_id$|_at$")
_INVERTED_NAMES = re.compile(r"thumbs?.?down|dislike|downvote|unhelpful|not.?helpful|complain|dissatisf", re.I)
# Spreadsheets write true and false in their own language, and PostgreSQL as one letter.
_YES = re.compile(r"true|t|yes|y|x|wahr|vrai|verdadero|vero")
_NO = re.compile(r"false|f|no|n|falsch|faux|falso")
_BAD = re.compile(
    r"\b(?:neg(?:ative)?|bad|poor|wrong|incorrect|inaccurate|outdated|irrelevant|useless|terrible|unhelpful|unhappy"
    r"|(?:^|thumbs? ?)down|downvoted?|disliked?|fail(?:ed)?|(?:dis|un)satisfied)\b|👎"
)
_GOOD = re.compile(
    r"\b(?:pos(?:itive)?|good|great|perfect|excellent|correct|right|true|accurate|useful|help(?:ful|ed)?|work(?:s|ed)?"
    r"|(?:^|thumbs? ?)up|upvoted?|liked?|pass|neutral|satisfied|happy|thanks?|answer(?= my))\b|👍"
)
_DENIED = re.compile(r"(?:\bnot|n['’]t|\bnothing|\bnever|\bno) (?:\w+ ){0,2}$")


def is_users(name: str) -> bool:
    return bool(_NAMES.search(field_name(name))) and not _NOT_SCORES.search(field_name(name))


def is_negative(name: str, value: Any, threshold: float) -> bool | None:
    """None if it is text that says neither."""
    inverted = bool(_INVERTED_NAMES.search(name) or _BAD.search(field_name(name).replace("_", " ")))
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        text = (
            re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", str(value)[:2000])
            .strip()
            .lower()
            .replace("_", " ")
            .replace("-", " ")
            .replace("nothelp", "not help")
        )
    else:
        return number > 0 if inverted else number <= (0 if isinstance(value, bool) else threshold)
    if _YES.fullmatch(text) or _NO.fullmatch(text):
        return bool(_YES.fullmatch(text)) == inverted
    said = [
        (words is _BAD) != bool(_DENIED.search(text[: match.start()]))
        for words in (_BAD, _GOOD)
        for match in words.finditer(text)
    ]
    return any(said) if said or says_nothing(text) else None
