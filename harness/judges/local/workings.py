"""Spells out the figures that a response worked out, such as a fee on the user's own amount.

The checker cannot calculate. It is shown `£60 minus £3.50` for `£56.50`, and decides whether that is the right sum.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import permutations

from harness.text import quantities
from harness.text.quantities import Quantity

_NEARBY = 3  # claims on either side, whose figures may be a working's
_MOST_TERMS = 10
_DAY = 86_400


@dataclass(frozen=True)
class Term:
    """A figure and how it is spelt out. It is `own` if it comes from the user, and `shown` if the chat has it."""

    figure: Quantity
    form: str
    own: bool = False
    shown: bool = False


def spelt_out(claims: Sequence[str], question: str, evidence: Sequence[str]) -> list[str]:
    """The claims, with their workings in place of their results. `evidence` has the text nearest to each."""
    asked = [Term(found, found.text, own=True, shown=True) for found in quantities.find(question)]
    given = [[Term(found, found.text) for found in quantities.find(text)] for text in evidence]
    founded: dict[tuple[int, int], Term] = {}
    wanted = []
    for index, claim in enumerate(claims):
        for found in quantities.find(claim):
            is_count = not found.kind and found.text.isalpha()
            if is_count or any(found.equals(term.figure) for term in (*asked, *given[index])):
                founded[index, found.start] = Term(found, found.text, shown=True)
            else:
                wanted.append((index, found))
    for index, found in (*wanted, *wanted):  # twice, since a result may come before the step that it rests on
        stated = [term for (at, _), term in founded.items() if abs(at - index) <= _NEARBY]
        if (index, found.start) not in founded and (
            term := _worked(found, _distinct([*asked, *stated, *given[index]]))
        ):
            founded[index, found.start] = term
    spelt = list(claims)
    for (index, start), term in sorted(founded.items(), key=lambda item: item[0], reverse=True):
        spelt[index] = spelt[index][:start] + term.form + spelt[index][term.figure.end :]
    return spelt


def _distinct(terms: Sequence[Term]) -> list[Term]:
    first = {(term.figure.kind, term.figure.value): term for term in reversed(terms)}
    return [term for term in terms if first[term.figure.kind, term.figure.value] is term][: 2 * _MOST_TERMS]


def _worked(wanted: Quantity, terms: Sequence[Term]) -> Term | None:
    """Among a few figures some sum fits by chance, so it must use the user's own, or be one that the response shows."""
    terms = [term for term in terms if not term.figure.equals(wanted)]
    slack = wanted.step / 2 if wanted.written % 1 else 0
    for value, form, used in (*_in_one_step(wanted, terms), *_in_full(wanted, terms)):
        own = any(term.own for term in used)
        is_shown = bool(wanted.kind) and all(term.shown for term in used)
        if (own or is_shown) and abs(value - wanted.value) <= slack + 1e-9 * abs(value):
            return Term(wanted, form, own, shown=True)
    return None


Step = tuple[float, str, Sequence[Term]]


def _in_one_step(wanted: Quantity, terms: Sequence[Term]) -> Iterator[Step]:
    for first, second in permutations(terms, 2):
        ours, theirs, used = first.figure, second.figure, (first, second)
        if ours.kind != wanted.kind:
            continue
        if ours.is_moment:
            for sign, word in ((1, "after"), (-1, "before")) if theirs.kind == "[time]" else ():
                with suppress(ValueError, OverflowError):
                    yield _moved(ours, theirs, sign), f"{second.form} {word} {first.form}", used
        elif theirs.kind == ours.kind:
            yield ours.value + theirs.value, f"{first.form} plus {second.form}", used
            yield ours.value - theirs.value, f"{first.form} minus {second.form}", used
        elif theirs.kind == "percent":
            yield ours.value * theirs.value, f"{second.form} of {first.form}", used
            yield ours.value * (1 + theirs.value), f"{first.form} plus {second.form}", used
            yield ours.value * (1 - theirs.value), f"{first.form} minus {second.form}", used
        if _multiplies(theirs, ours):
            yield ours.value * theirs.written, f"{second.form} times {first.form}", used
            if ours.kind and second.shown:
                yield ours.value / theirs.written, f"{first.form} divided by {second.form}", used


def _multiplies(count: Quantity, rate: Quantity) -> bool:
    is_like = bool(count.kind) and count.kind == rate.kind
    return count.written > 1 and not (is_like or count.is_moment or rate.is_moment or count.kind == "percent")


def _in_full(wanted: Quantity, terms: Sequence[Term]) -> Iterator[Step]:
    """Longer sums, which must use every figure of their kind that the response shows."""
    shown = [term for term in terms if term.shown]
    like = [term for term in shown if term.figure.kind == wanted.kind]
    if not wanted.kind or wanted.is_moment or not 2 <= len(like) <= _MOST_TERMS:
        return
    yield _total(like), " plus ".join(term.form for term in like), shown
    for rate in like:
        rest = [term for term in like if term is not rate]
        for count in (term for term in shown if _multiplies(term.figure, rate.figure)):
            value = _total(rest) + rate.figure.value * count.figure.written
            yield value, " plus ".join([*(term.form for term in rest), f"{count.form} times {rate.form}"]), shown


def _total(terms: Sequence[Term]) -> float:
    return sum(term.figure.value for term in terms)


def _moved(moment: Quantity, span: Quantity, sign: int) -> float:
    from dateutil.relativedelta import relativedelta

    if moment.kind == "clock":
        return (moment.value + sign * round(span.value) / 60) % (_DAY // 60) if span.value < _DAY else -1
    year, rest = divmod(int(moment.value), 10_000)
    start = date(year or 2001, *divmod(rest, 100))
    months = {"month": 1, "year": 12}.get(span.unit)
    length = relativedelta(months=int(span.written * months)) if months else timedelta(seconds=round(span.value))
    end = start + sign * length
    return (end.year * 10_000 if year else 0) + end.month * 100 + end.day
