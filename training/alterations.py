"""Makes a true sentence false by one small change: another name in code, figure or unit than its evidence has."""

import re
from random import Random

CODE = re.compile(
    r"(?<![\w-])--[a-z][\w-]+|\b[A-Za-z]+(?:_[A-Za-z]+)+\b|\b[a-z]+[A-Z]\w+"
    r"|(?<=\.)[a-z]{3,}(?=\()|(?<=[( ])[a-z]{3,}(?==\S)"
)
_NUMBER = re.compile(r"(?<![\w.,:/-])\d{1,4}(?![\w:/-]|[.,]\d)")
_LOOSE = re.compile(r"about|around|over|under|than|least|roughly|nearly|within|such as|example", re.I)
_AFFIXES = "max min default all auto use get set no id name file path mode type size count key config local".split()
_UNIT_SWAPS = [
    ("${}", "€{}"),
    ("£{}", "${}"),
    ("€{}", "£{}"),
    ("{} days", "{} weeks"),
    ("{} hours", "{} minutes"),
    ("{} months", "{} years"),
    ("{} million", "{} billion"),
    ("{} mg", "{} g"),
    ("{} kg", "{} lb"),
    ("{} GB", "{} MB"),
    ("{} km", "{} miles"),
    ("{} mm", "{} cm"),
    ("{}°C", "{}°F"),
    ("{} seconds", "{} minutes"),
]


def altered(text: str, evidence: str, question: str, random: Random) -> str | None:
    """None if no change is sure to make it false."""
    return _with_other_name(text, evidence, random) or _with_other_figure(text, evidence, question, random)


def _with_other_name(text: str, evidence: str, random: Random) -> str | None:
    if not (names := [name for name in CODE.findall(text) if name in evidence]):
        return None
    name, affix = random.choice(names), random.choice(_AFFIXES)
    dashes, joint = ("--", "-") if name.startswith("--") else ("", "_")
    parts = name.removeprefix("--").split(joint)
    options = [[*parts, affix], [affix, *parts[1:]], [*parts[:-1], affix], parts[1:], parts[:-1], parts[::-1]]
    other = dashes + joint.join(random.choice([words for words in options if words]))
    return (
        None if other == name or re.search(rf"(?<![\w-]){other}(?![\w-])", evidence) else text.replace(name, other, 1)
    )


def _with_other_figure(text: str, evidence: str, question: str, random: Random) -> str | None:
    known = _NUMBER.findall(evidence)
    numbers = [match for match in _NUMBER.finditer(text) if match[0] in known and match[0] not in question]
    if not numbers or _LOOSE.search(text):
        return None
    number = random.choice(numbers)
    for forms in random.sample(_UNIT_SWAPS, len(_UNIT_SWAPS)):
        old, new = (form.format(number[0]) for form in forms)
        if old in text and old in evidence and new not in evidence and random.random() < 0.6:
            return text.replace(old, new, 1)
    value = int(number[0])
    other = str(random.choice([value + random.randint(1, 9), value * 2 + 1, value * 10 or 3, max(2, value // 2)]))
    return None if other in known + _NUMBER.findall(question) else text[: number.start()] + other + text[number.end() :]
