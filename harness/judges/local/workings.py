"""Finds the sum that leads to a figure, such as a fee on the user's own amount."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import permutations

from harness.text.quantities import Quantity

Working = tuple[float, str]  # a result, and how it is written out
_MOST_FIGURES = 12
_SMALL = 20
_DAY = 86_400


def working_for(wanted: Quantity, own: Sequence[Quantity], given: Sequence[Quantity]) -> str | None:
    """The first sum whose result is `wanted`. `own` are the figures of the chat, and `given` those of the evidence."""
    distinct: dict[tuple[str, float], Quantity] = {}
    for figure in (*own, *given):
        distinct.setdefault((figure.kind, figure.value), figure)
    figures = list(distinct.values())[:_MOST_FIGURES]
    shown = [figure for figure in figures if figure in own]
    # Small bare numbers are sums of others by chance, so one of their parts must be in the chat.
    is_small = not wanted.kind and abs(wanted.value) <= _SMALL
    pairs = [pair for pair in permutations(figures, 2) if not is_small or pair[0] in shown or pair[1] in shown]
    is_rounded = wanted.written % 1 or wanted.bound or wanted.kind == "percent"
    slack = (wanted.step / 2 if is_rounded else 0) + 1e-9 * abs(wanted.value)
    for results in (_of_two(wanted, pairs), _of_more(wanted, shown)):
        for value, written in results:
            if abs(value - wanted.value) <= slack:
                return written
    return None


def _of_two(wanted: Quantity, pairs: Sequence[tuple[Quantity, ...]]) -> Iterator[Working]:
    for first, second in pairs:
        if first.is_moment or second.is_moment:
            yield from _of_moments(wanted, first, second)
        elif wanted.kind == "percent" and first.kind == second.kind != "percent":
            if first.value and second.value:
                yield abs(second.value / first.value - 1), f"{first.text} -> {second.text}"
                yield first.value / second.value, f"{first.text} / {second.text}"
        elif first.kind == wanted.kind:
            yield from _of_amounts(first, second)
        elif not first.kind and not second.kind and wanted.written:
            # A table gives the unit in its header, and not beside each number.
            unit = wanted.value / wanted.written
            yield (first.written + second.written) * unit, f"{first.text} + {second.text}"
            yield (first.written - second.written) * unit, f"{first.text} - {second.text}"


def _of_amounts(first: Quantity, second: Quantity) -> Iterator[Working]:
    amount = first.value
    if second.kind == first.kind:
        yield amount + second.value, f"{first.text} + {second.text}"
        yield amount - second.value, f"{first.text} - {second.text}"
    elif second.kind == "percent":
        yield amount * second.value, f"{second.text} x {first.text}"
        yield amount * (1 + second.value), f"{first.text} + {second.text}"
        yield amount * (1 - second.value), f"{first.text} - {second.text}"
    if _is_count_of(second, first):
        yield amount * second.written, f"{second.text} x {first.text}"
        if first.kind:
            yield amount / second.written, f"{first.text} / {second.text}"


def _is_count_of(count: Quantity, rate: Quantity) -> bool:
    is_like = bool(count.kind) and count.kind == rate.kind
    return count.written > 1 and not (is_like or count.is_moment or count.kind == "percent")


def _of_more(wanted: Quantity, own: Sequence[Quantity]) -> Iterator[Working]:
    """Longer sums fit by chance too often, so they must use every figure of their kind that the chat has."""
    like = [figure for figure in own if figure.kind == wanted.kind]
    if not wanted.kind or wanted.is_moment or len(like) < 2:
        return
    total = sum(figure.value for figure in like)
    yield total, " + ".join(figure.text for figure in like)
    for rate in like:
        rest = " + ".join(figure.text for figure in like if figure is not rate)
        for count in own:
            if _is_count_of(count, rate):
                yield total + rate.value * (count.written - 1), f"{rest} + {count.text} x {rate.text}"


def _of_moments(wanted: Quantity, first: Quantity, second: Quantity) -> Iterator[Working]:
    with suppress(ValueError, OverflowError):
        if first.is_moment and first.kind == wanted.kind and second.kind == "[time]":
            yield _moved(first, second, 1), f"{first.text} + {second.text}"
            yield _moved(first, second, -1), f"{first.text} - {second.text}"
        elif wanted.kind == "[time]" and first.kind == second.kind == "clock":
            yield (second.value - first.value) * 60, f"{first.text} -> {second.text}"
        elif wanted.kind == "[time]" and first.kind == second.kind:
            yield (_date(second) - _date(first)).total_seconds(), f"{first.text} -> {second.text}"


def _date(moment: Quantity) -> date:
    year, month_and_day = divmod(int(moment.value), 10_000)
    return date(year or 2001, *divmod(month_and_day, 100))


def _moved(moment: Quantity, span: Quantity, sign: int) -> float:
    from dateutil.relativedelta import relativedelta

    if moment.kind == "clock":
        return (moment.value + sign * round(span.value) / 60) % (_DAY // 60) if span.value < _DAY else -1
    months = {"month": 1, "year": 12}.get(span.unit)
    length = relativedelta(months=int(span.written * months)) if months else timedelta(seconds=round(span.value))
    end = _date(moment) + sign * length
    return (end.year * 10_000 if moment.kind == "date" else 0) + end.month * 100 + end.day
