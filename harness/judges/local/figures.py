"""Holds a claim's figures to those of its evidence. The checker cannot convert or add, so that is done for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

from harness.text.language import ENGLISH, Language
from harness.text.quantities import Quantity

_TOTALS = re.compile(
    r"(?i)\b(?:total\w*|combined|(?:al)?together|in all|overall|includ\w+|plus|both|sum|"
    r"another|additional|extra|further)\b"
)
_COMPARES = re.compile(r"(?i)\b(?:more|less|fewer|than|differen\w+|sav(?:e|es|ing)|left|remain\w*|extra|by|\w+er)\b")
_IS_TOTAL = r" (?:in total|total|altogether|overall)\b"
_SCALED = re.compile(r"(?i)\b(?:(thousand)|(million)|(billion))s?\b")
_MOST_TERMS = 12


@dataclass(frozen=True)
class Figures:
    """`claim` has each figure in the evidence's own form, or as the sum that it is.

    `unfounded` are those that no context gives. One of them is `disputed` if the evidence has it with another sign,
    currency, unit or scale.
    """

    claim: str
    unfounded: list[Quantity]
    disputed: bool


def _derived(wanted: Quantity, near: Sequence[Quantity], claim: str, evidence: str, language: Language) -> str | None:
    """In English the claim must speak of a total or a difference. Elsewhere it is enough that both have a unit."""
    like = [item for item in near if item.kind in (wanted.kind, "") and not item.is_moment][:_MOST_TERMS]
    like = [item for item in like if not re.search(re.escape(item.text) + _IS_TOTAL, evidence)]
    for first, second in permutations(like, 2):
        if first.kind != wanted.kind:
            continue
        other = second.value if second.kind == first.kind else second.written * first.value / (first.written or 1)
        for word, value, cued in (
            (
                "plus",
                first.value + other,
                _TOTALS.search(claim) or (_TOTALS.search(evidence) and re.search(r"\bwith\b", claim)),
            ),
            ("minus", first.value - other, _COMPARES.search(claim) and second.kind == first.kind),
        ):
            if not language.is_english:
                word, cued = "+" if word == "plus" else "-", bool(wanted.kind) and second.kind == first.kind
            if cued and abs(value - wanted.value) < 1e-6 * abs(value):
                return f"{first.text} {word} {second.text}"
    return None


def _disputes(ours: Quantity, theirs: Quantity) -> bool:
    if ours.is_moment or theirs.is_moment:
        return (
            ours.kind == theirs.kind == "clock" and abs(ours.value - theirs.value) == 720 and "m" in theirs.text.lower()
        )
    is_money = all(item.kind.isalpha() and item.kind not in ("percent", "bytes") for item in (ours, theirs))
    comparable = ours.kind == theirs.kind or is_money
    return abs(ours.written) == abs(theirs.written) and (comparable or ours.written == -theirs.written)


def against(
    claim: str,
    evidence: str,
    question: str,
    elsewhere: Sequence[Quantity],
    *,
    is_answer: bool = False,
    languages: tuple[Language, Language] = (ENGLISH, ENGLISH),
) -> Figures:
    """`evidence` is what the checker will read, and `elsewhere` the figures of all the contexts.

    `languages` are those of the claim and of the evidence.
    Another answer may give the parts of a total. If it has a third such figure, that is its own total.
    """
    near, asked = languages[1].quantities(evidence), languages[0].quantities(question)
    parts, position, unfounded = [], 0, []
    for ours in languages[0].quantities(claim):
        # Where the evidence has such a measure, a bare number that happens to be the same says nothing.
        has_rival = bool(ours.kind) and any(theirs.kind == ours.kind for theirs in near)
        same = [theirs for theirs in near if ours.equals(theirs) and (theirs.kind or not has_rival)]
        if same:
            is_converted = all(
                theirs.written != ours.written and (theirs.kind, bool(theirs.unit)) == (ours.kind, bool(ours.unit))
                for theirs in same
            )
            form = same[0].text if is_converted or (ours.is_moment and same[0].is_moment) else ours.text
        elif (derived := _derived(ours, (*near, *asked), claim, evidence, languages[0])) and not (
            is_answer and sum(item.kind == ours.kind for item in near) > 2
        ):
            form = derived
        else:
            form = ours.text
            known = (theirs for theirs in (*asked, *elsewhere) if theirs.kind or not has_rival)
            is_known = any(map(ours.equals, known)) or any(map(ours.allows, near))
            is_known = is_known or (is_answer and any(item.kind == "day" and item.equals(ours) for item in near))
            unfounded += [] if is_known else [ours]
        parts += [claim[position : ours.start], form]
        position = ours.end
    disputed = any(_disputes(ours, theirs) for ours in unfounded for theirs in near)
    return Figures("".join([*parts, claim[position:]]), unfounded, disputed)


def lone_figure(text: str, language: Language = ENGLISH) -> Quantity | None:
    """The figure of an answer that is nothing else."""
    found = language.quantities(text)
    rest = text[: found[0].start] + text[found[0].end :] if len(found) == 1 else "?"
    return found[0] if len(found) == 1 and not re.search(r"\w", rest) and not found[0].is_moment else None


def gives(given: Quantity, wanted: Quantity, question: str) -> bool:
    """Whether a figure is the wanted one: exactly, rounded to its decimals, or in the scale that the question names."""
    if wanted.equals(given) or given.equals(wanted):
        return True
    if given.is_moment or (given.kind != wanted.kind and "" not in (given.kind, wanted.kind)):
        return False
    scales = [1000.0 ** (match.lastindex or 0) for match in _SCALED.finditer(question)]
    decimals = len(f"{wanted.written:.8f}".rstrip("0").partition(".")[2])
    if not scales and not decimals:
        return False
    values = [given.value / scale for scale in scales] + (
        [given.written] if given.unit == wanted.unit or not wanted.unit else []
    )
    values += [given.value] if given.kind == "percent" and not wanted.kind else []
    if wanted.kind == "dollar" and not scales:  # cents count
        decimals = max(decimals, 2)
    return any(abs(value - wanted.written) <= 0.5 * 10**-decimals + 1e-9 for value in values)
