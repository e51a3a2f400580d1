"""Finds credentials in a text by their shape, for the values that no variable or config told us of."""

import base64
import re
from collections.abc import Callable, Iterator

Span = tuple[int, int]

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:[^-]|-(?!----))++)")
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,200}+:([^\s/]{1,200})@(?=[\w\[])")
_BASIC = re.compile(r"(?i:\bbasic) ([A-Za-z0-9+/]{6,}+={0,2})")
_BEARER = re.compile(r"(?i:\bbearer) ([\w.~+/=-]{8,}+)")
_WEB_TOKEN = re.compile(r"(?<![\w-])(eyJ[\w-]{6,}+\.[\w-]{6,}+\.[\w-]*+)")
# Vendors mark their keys so that scanners can find them: a short prefix and a separator, or four fixed letters.
_MARKED = re.compile(
    r"(?<![\w-])((?:(?:[sprw]k|gh[pousr]|github_pat|glpat|xox[a-z]|xapp|hf|gsk|xai|pplx|npm|pypi|shp[a-z]{2}|lsv2|r8|tvly"
    r"|whsec|dop|key|api|token|secret|pat)[-_]|(?:SG|ya29)\.|AKIA|ASIA|AIza)[\w.-]{12,}+)"
)
_NAMED = re.compile(
    r"(?i)(?<![a-z])(?:(?:api|access|secret|account|private|subscription|license)[ _-]?)?"
    r"(?P<name>key|token|secret|pass(?:word|wd|phrase|code)|pwd|credentials?)"
    r"[\"']?(?: ?[:=] ?| (?:is|was):? | )[\"'`]?(?=(?P<value>[^\s\"'`,;&]{4,200}))"
)
_RUN = re.compile(r"(?<![\w+])([A-Za-z0-9][\w+-]{19,}+)")
_WORDS = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{5,}")
_TEMPLATE = re.compile(r"^[<{$%\[]|^[*xX.]+$")


def looks_random(value: str) -> bool:
    """Whether a text was drawn by a machine, unlike a name made of words and a version."""
    letters = re.sub(r"[\W_]", "", value)
    mixed = not letters.islower() and not letters.isupper()
    digits = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value))
    in_words = sum(map(len, _WORDS.findall(value)))
    return len(letters) >= 12 and (digits >= 4 or ((mixed or digits >= 2) and in_words < 0.6 * len(letters)))


def _is_password(value: str) -> bool:
    """Documentation writes `user:password@host` and `<secret>`."""
    return not value.isalpha() and not _TEMPLATE.search(value) and not re.fullmatch(r"[A-Za-z_-]+", value)


def _is_login(encoded: str) -> bool:
    try:
        login = base64.b64decode(encoded, validate=True).decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


def _has_entropy(value: str) -> bool:
    return looks_random(value) or (sum(map(str.isdigit, value)) >= 4 and bool(re.search(r"[^\W_]{12}", value)))


def _matching(pattern: re.Pattern[str], text: str, test: Callable[[str], object]) -> Iterator[Span]:
    for match in pattern.finditer(text):
        if test(value := match[1].rstrip(".")):
            yield match.start(1), match.start(1) + len(value)


def _may_hold_one(text: str) -> bool:
    """Every stored text is searched, and this passes over most of them several times faster than the patterns do."""
    lowered = text.lower()
    if any(mark in lowered for mark in ("private key", "basic ", "bearer ", "eyj")) or ("://" in text and "@" in text):
        return True
    return any(len(word) > 14 and _MARKED.search(word) for word in text.split())


def certain(text: str) -> Iterator[Span]:
    """What is a credential wherever it stands, also in an answer or a document."""
    if not _may_hold_one(text):
        return
    yield from _matching(_PRIVATE_KEY, text, lambda body: len(body) > 30)
    yield from _matching(_URL_PASSWORD, text, _is_password)
    yield from _matching(_BASIC, text, _is_login)
    yield from _matching(_BEARER, text, _has_entropy)
    yield from _matching(_WEB_TOKEN, text, bool)
    yield from _matching(
        _MARKED, text, lambda value: _has_entropy(value) or re.fullmatch(r"A[KS]IA[A-Z0-9]{16}", value)
    )


def likely(text: str) -> Iterator[Span]:
    """Those, and what may be one: a value that is called a key or a password, or a long random one in both cases."""
    yield from certain(text)
    yield from _matching(_URL_PASSWORD, text, bool)
    yield from _matching(_BEARER, text, _is_password)
    yield from _matching(_RUN, text, lambda run: looks_random(run) and not run.islower() and not run.isupper())
    for match in _NAMED.finditer(text):
        value, name = match["value"].rstrip(".?!)}]"), match["name"].lower()
        is_password = name.startswith("p") and (_is_password(value) or "=" in match[0]) and len(value) >= 6
        if is_password or _has_entropy(value):
            yield match.start("value"), match.start("value") + len(value)


def replaced(text: str, spans: Iterator[Span], cover: Callable[[str], str]) -> str:
    parts, position = [], 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end > position:
            parts += [text[position:start], cover(text[max(start, position) : end])]
            position = end
    return "".join([*parts, text[position:]])
