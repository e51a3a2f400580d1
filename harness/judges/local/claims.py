"""Finds what a response or a reference asserts, and whether it declines."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from harness.judges.local import tasks
from harness.judges.local.checker import Checker
from harness.text import code, scripts, statements
from harness.text.language import ENGLISH, Language
from harness.text.statements import Statement
from harness.text.words import NEGATIONS, words

_PERSONAL = frozenset("i me my we us our you your please sorry let".split())
_CONTACT = re.compile(r"@\w|https?://|www\.")
_NEXT_QUESTION = re.compile(r"(?<=\?) +(?=\S)|,? and (?=(?:wh\w+|how|is|are|can|do|does)\b)")
_VERDICT = re.compile(r"(?i)^(?:yes|no),|\b(?:yes|no|not)\W*$")
_LIST_NUMBER = re.compile(r"\d{1,2}\.")
_LONG = 12  # words; an impersonal sentence of more, which denies nothing, is a claim without asking the model


@dataclass(frozen=True)
class Said:
    """A text's claims, each with the topic that it is read with. `declined` is the probability that it declines."""

    text: str
    claims: list[tuple[Statement, str]]
    set_aside: tuple[str, ...] = ()
    declined: float = 0.0
    language: Language = ENGLISH


def _is_yes_or_no(item: Statement) -> bool:
    return words(item.text) in (["yes"], ["no"])


def _opens_with_verdict(item: Statement) -> bool:
    """A yes or a no, which a few words may soften."""
    return len(words(item.text)) <= 4 and bool(_VERDICT.search(item.text))


def _joined(found: list[Statement]) -> list[Statement]:
    """An opening yes or no is read with the sentence that explains it."""
    if len(found) > 1 and _opens_with_verdict(found[0]) and found[1].kind == "sentence":
        first, second, *rest = found
        return [replace(first, text=f"{first.text.rstrip('.!,')}, {second.text}", end=second.end), *rest]
    return found


def _has_specifics(item: Statement, text: str, language: Language) -> bool:
    """A figure, an address or a name from code can be wrong, however politely it is given."""
    has_figure = any(re.search(r"\d", found.text) for found in language.quantities(item.unnumbered))
    return has_figure or bool(_CONTACT.search(item.text) or code.terms_in_prose(text[item.start : item.end]))


def _said(text: str, question: str, found: list[Statement], language: Language) -> Said:
    found = _joined(found)
    return Said(text, list(zip(found, tasks.topics(question, found), strict=True)), language=language)


def of_reference(text: str, question: str, language: Language = ENGLISH) -> Said:
    """All of a reference counts, but for the lines that only introduce others."""
    found = [
        item
        for item in statements.of_answer(text, language.code)
        if item.kind != "heading" or _has_specifics(item, text, language)
    ]
    return _said(text, question, found or [Statement(text.strip(), 0, len(text))], language)


def of_response(text: str, question: str, checker: Checker, language: Language = ENGLISH) -> Said:
    """A response with no claim, such as a question in return, declines. So does one that only adds side remarks."""
    found = statements.of_answer(text, language.code)
    found = [item for item in found if len(found) == 1 or not _LIST_NUMBER.fullmatch(item.text)]
    roles = [(item, _role(item, text, question, checker, language)) for item in found]
    for index, (before, item) in enumerate(pairwise(found), 1):
        # `..., but it doesn't give that` declines if `it` is a document, which only the whole sentence tells.
        if item.text.startswith(("it ", "they ")):
            whole = checker.role(f"{before.text}, but {item.text}")
            roles[index] = (item, whole) if whole["decline"] > 0.5 else roles[index]
    claims = [item for item, role in roles if role["claim"] > 0.5]
    # With no list of a language's words for yes and no, a reply of one word is read with its question.
    if (
        not claims
        and not language.is_english
        and found
        and scripts.length(text) <= 2
        and checker.reply(question, text)["answers"] > 0.5
    ):
        return _said(text, question, found, language)
    if not claims:
        declined = 1 - max((role["claim"] for _, role in roles), default=0.0)
    elif declining := [item for item, role in roles if role.get("decline", 0) > 0.5]:
        declined = _declines_on_balance(question, found, _giving(claims, question, language), declining, checker)
    else:
        declined = max(role.get("decline", 0) for _, role in roles)
    aside = tuple(item.text for item, role in roles if role["claim"] <= 0.5 and item.kind != "heading")
    return replace(_said(text, question, claims, language), set_aside=aside, declined=declined)


def _giving(claims: list[Statement], question: str, language: Language) -> list[Statement]:
    """The claims that have a figure or an address which the question lacks."""
    asked = language.quantities(question)
    return [
        item
        for item in claims
        if _CONTACT.search(item.text)
        or any(
            re.search(r"\d", own.text) and own.text not in question and not any(map(own.equals, asked))
            for own in language.quantities(item.text)
        )
    ]


def _declines_on_balance(
    question: str, found: list[Statement], giving: list[Statement], declining: list[Statement], checker: Checker
) -> float:
    """For a response that both declines and claims. A figure answers if it follows the doubts, or to another part."""
    parts = [part for part in _NEXT_QUESTION.split(tasks.gist(question))[:3] if "?" in part or question.endswith("?")]
    later = [item for item in giving if item.start > declining[-1].start]
    declined = checker.reply(question, " ".join(item.text for item in found))["declines"]
    if len(declining) > 1 and len(parts) < 2 and not later:  # it has said so twice, and ended no better
        return max(declined, 0.75)
    readings = [(question, later), *((part, giving) for part in parts if len(parts) > 1)]
    for asked, items in readings if declined > 0.5 else ():
        if items:
            declined = min(declined, 1 - checker.reply(asked, " ".join(item.alone for item in items[-2:]))["answers"])
    return declined


def _role(item: Statement, text: str, question: str, checker: Checker, language: Language) -> dict[str, float]:
    found, asked = language.words(item.text), language.words(question)
    if item.kind in ("cell", "code") or _is_yes_or_no(item) or not any(map(str.isalpha, item.text)):
        return {"claim": 1.0}
    # `Paris?` is a hesitant answer; a longer question, or the user's own said back, is none.
    if (item.text.endswith(scripts.QUESTION_MARKS) and len(found) > 2) or found == asked:
        return {"claim": 0.0}
    if item.kind == "heading":
        asserts = len(found) > 4 and text[item.end - 1] in ":*" and _has_specifics(item, text, language)
        return checker.role(item.text) if asserts else {"claim": 0.0}
    is_impersonal = language.is_english and not (_PERSONAL | NEGATIONS | {"unable"}).intersection(found)
    if (len(found) > _LONG or item.lead) and is_impersonal:
        return {"claim": 1.0}
    role = checker.role(item.text)
    is_new = set(found) - set(asked)
    if (
        role["courtesy"] > role["decline"]
        and _has_specifics(item, text, language)
        and any(map(str.isdigit, "".join(is_new))) | bool(_CONTACT.search(item.text))
    ):
        return {"claim": 1.0}
    return role
