"""Which sources an answer cites, and for which of its statements."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from harness.text import citations, markdown, statements

_NUMBERED = re.compile(
    r"(?i)(?:^|[^\w./-]|(?<=[a-z]{3})(?<![a-z]{12})[_-]?)(\d{1,3})(?: ?[–-] ?(\d{1,3}))?(?![\w.]*\.[a-z]|\w)"
)
_ASIDES = re.compile(r"(?i)\]\([^()]*\)|\b(?:pp?\.|pages?|section|§) ?[\d.–-]+|\d+:\d+†")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_LABEL = re.compile(r"(\S{1,200}\.\w\S{1,60}): ")  # a context with no id may begin with its file's name
_FOOTNOTE = re.compile(r"(?m)^[ \t*-]*(?:\[\^?(\d{1,3})\]:?|(\d{1,3})\.) +(.+)")


@dataclass(frozen=True)
class Pointer:
    """One source in one citation. `context` counts from 0, and is None where it points at nothing."""

    start: int
    end: int
    label: str
    context: int | None
    statement: tuple[int, int]


def _named(text: str, ids: Sequence[str], *, whole: bool = False) -> list[list[int]]:
    """For each id that a text names, the contexts that have it: a document may come in several chunks.

    Unless the id must be `whole`, its file's name will do.
    """
    positions: dict[str, list[int]] = {}
    for index, name in enumerate(ids):
        path = PurePosixPath(name)
        spellings = "|".join(
            "[- _]".join(map(re.escape, re.split(r"[- _]", item)))
            for item in ({name} if whole else {name, path.name, path.stem})
            if item and not item.isdigit()
        )
        if spellings and re.search(rf"(?i)(?<![\w-])(?:{spellings})(?![\w-])", text):
            positions.setdefault(name, []).append(index)
    return list(positions.values())


def _numbers(mark: str) -> list[int]:
    ranges = _NUMBERED.findall(_ASIDES.sub(" ", mark.translate(_SUPERSCRIPTS)))
    return [each for first, last in ranges for each in range(int(first), min(int(last or first), int(first) + 20) + 1)]


def _targets(
    mark: str, ids: Sequence[str], numbering: dict[int, list[int]], footnotes: dict[int, str]
) -> Iterator[tuple[str, list[int]]]:
    numbers = _numbers(mark)
    if named := _named(mark, ids, whole=True) or _named(_ASIDES.sub(" ", mark) if numbers else mark, ids):
        yield from ((ids[contexts[0]], contexts) for contexts in named)
    elif numbers:
        for number in numbers:
            listed = _named(footnotes.get(number, ""), ids)
            yield str(number), listed[0] if listed else numbering.get(number, [])
    elif re.match(r"(?i)[\[(<【]|\W*\w+\W*:", mark):  # and not a phrase such as `according to the text`
        yield mark.strip(), []


def _numbering(text: str, ids: Sequence[str], count: int) -> dict[int, list[int]]:
    """The contexts that each number means: by their ids if every cited number is one, and else by their places."""
    by_id: dict[int, list[int]] = {}
    for index, name in enumerate(ids):
        if name.isdecimal():
            by_id.setdefault(int(name), []).append(index)
    if by_id and all(number in by_id for mark in citations.find(text) for number in _numbers(mark.text)):
        return by_id
    return {index + 1: [index] for index in range(count)}


def _is_subscript(text: str, mark: citations.Citation, contexts: Sequence[str]) -> bool:
    """`rows[1]` is part of what is said if a context has it too."""
    name = re.search(r"\w+$", text[max(0, mark.start - 40) : mark.start])
    return name is not None and any(name[0] + mark.text in context for context in contexts)


def pointers(text: str, ids: Sequence[str], count: int, contexts: Sequence[str] = ()) -> list[list[Pointer]]:
    """Each citation as the contexts that it may mean. It belongs to the statement that it stands in or after."""
    said = statements.of_answer(text)
    if not said:
        return []
    footnotes = {int(a or b): rest for a, b, rest in _FOOTNOTE.findall(text[said[-1].end :])}
    starts, found, numbering = [item.start for item in said], [], _numbering(text, ids, count)
    ids = ids or [label[1] if (label := _LABEL.match(context)) else "" for context in contexts]
    for block in (block for block in markdown.blocks(text) if block.kind != "code"):
        for mark in citations.find(block.source, block.start):
            if _is_subscript(text, mark, contexts):
                continue
            before, line = said[max(0, bisect(starts, mark.start) - 1)], text.rfind("\n", 0, mark.start) + 1
            after = said[min(len(said) - 1, bisect(starts, mark.start))]
            leads = (
                mark.start >= before.end
                and after.start >= mark.end
                and not text[mark.end : after.start].strip(" ")
                and (mark.text[0].isalpha() or before.end <= line)
            )
            owner = after if leads or mark.start < before.start else before
            if (
                owner is before
                and before.end <= line
                and citations.is_source_entry(text[line : line + 300].partition("\n")[0].lstrip("-*0123456789. "))
            ):
                continue
            for name, meant in _targets(mark.text, ids, numbering, footnotes):
                places: Sequence[int | None] = meant or [None]
                found.append(
                    [Pointer(mark.start, mark.end, name, context, (owner.start, owner.end)) for context in places]
                )
    return found
