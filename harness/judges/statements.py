"""Cuts a response, a reference or a context into statements that can be read alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from harness.text.sentences import sentences, unwrap
from harness.text.words import AUXILIARIES, FUNCTION_WORDS

_SOURCE = r"(?:passages?|documents?|contexts?|sources?|texts?|articles?|excerpts?|information)"
_NUMBERS = r"\s*#?\d+(?:(?:\s*,\s*(?:and )?|\s*[&–-]\s*| and )(?:passage )?\d+)*"
_CITATION = re.compile(
    rf"\s*(?:\[\^?(?:doc|source:? ?)?{_NUMBERS}\^?\]|【[^】]*】|[(\[](?:[a-z:]+ ){{0,3}}{_SOURCE}{_NUMBERS}[)\]])", re.I
)
_NAMED_SOURCE = rf"(?:the )?(?:(?:given|provided|above|retrieved|available) )?{_SOURCE}(?:{_NUMBERS})?"
_ATTRIBUTION = re.compile(
    rf"(?:,\s*)?\b(?:according to|based on|as (?:\w+ed|per)(?: in)?) {_NAMED_SOURCE}"
    rf"(?: (?:provided|given|above))?(?: in {_NAMED_SOURCE})?(?:,|(?=[.:]))"
    rf"|^{_NAMED_SOURCE} (?:also )?(?:states?|says?|mentions?|notes?|suggests?|explains?|indicates?) that\b",
    re.I,
)
_BULLET = re.compile(r"^\s*(?:[-*+•]\s+|•|\(?\d{1,2}[.)]\s+|step \d+\s*[:.]\s*)", re.I)
_LINK = re.compile(r"\[([^\[\]]+)\]\([^()\s]+\)")
_FENCE = re.compile(r"```[\w+#-]*")
_CODE = re.compile(rf"^[ \t]*{_FENCE.pattern}[ \t\r]*\n((?:(?![ \t]*```).*\n)*)[ \t]*```", re.M)
# A price, a share, a quantity or a year; not the number in a name such as `Windows 10` or `P60`.
_FIGURE = re.compile(r"[$€£%]|(?:^|\b[a-z]+ )\d[\d,.]*\d")
_ANNOUNCES = re.compile(r"(?:\w+[,!] )?here\b", re.I)
_UNFINISHED = re.compile(r"\b(?:is|are|was|were|as follows)$")
_TABLE_RULE = re.compile(r"^[\s|:-]+$")
_CLAUSE = re.compile(
    r";\s+(?=(?:the|it|they|you|we|I|there|however)\b)"
    r"|,\s+(?:and|but|while|whereas)\s+(?=(?:it|they|you|we|I|there)\b)"
    r"|\s+but\s+(?=I\b)"
    r"|,\s+but\s+(?=the\b)"
    rf"|,?\s+(?:and|while|whereas)\s+(?=the (?:[A-Z]\w* )+(?:[a-z0-9]+ )?(?:{'|'.join(sorted(AUXILIARIES))}|costs)\b)"
)
_PRONOUN = re.compile(r"^(?:(It|They|He|She)|(Its|Their|His|Her))\b(?!['’])", re.I)
_EMPTY_IT = re.compile(r"^it (?:\w+ ){1,4}(?:to|that)\b|^it (?:depends|seems|appears)", re.I)


@dataclass(frozen=True)
class Statement:
    """`text` can be read alone; `span` is the sentence as it was written, without markup."""

    text: str
    span: str


def split(text: str, *, keep_headings: bool = False) -> list[Statement]:
    """Statements without markup or citation marks, with pronouns, list headings and table headers filled in."""
    statements = []
    subject = None
    for heading, line, row in _lines(text, keep_headings):
        for sentence in sentences(line):
            for clause in [sentence] if keep_headings else _clauses(sentence):
                plain = " ".join(_ATTRIBUTION.sub(" ", clause).split())
                if not any(character.isalnum() for character in plain):
                    continue
                plain = _resolve(plain, subject)
                subject = subject_of(plain) or subject
                short = heading and len(line.split()) <= 6 and ":" not in line
                statements.append(Statement(f"{heading}: {plain}" if short else plain, row or clause))
    return statements


def _lines(text: str, keep_headings: bool) -> Iterator[tuple[str, str, str]]:
    """Each line of prose, with the heading that it is listed under, or the table's row that it spells out."""
    raw = _raw_lines(text, keep_headings)
    heading = ""
    header: list[str] = []
    for line, following in zip(raw, [*raw[1:], ""], strict=False):
        if _TABLE_RULE.match(line):
            continue
        listed = bool(_BULLET.match(line))
        plain = _CITATION.sub("", _LINK.sub(r"\1", _BULLET.sub("", line)))
        plain = re.sub(r"\*\*|__|`|^#+\s+|^>\s+", "", plain).strip()
        cells = [cell.strip() for cell in plain.strip("|").split("|")]
        if len(cells) > 1 and "|" in following and _TABLE_RULE.match(following):
            header = cells
        elif len(cells) == len(header) > 1:
            facts = [f"{name} of {cell}" for name, cell in zip(header[1:], cells[1:], strict=True) if cell]
            yield "", f"The {cells[0]} {header[0]} has {', '.join(facts)}.", plain
        elif following and (plain.endswith(":") or line.startswith("#")):
            *before, heading = sentences(plain.rstrip(":")) or [""]
            heading = " ".join(_ATTRIBUTION.sub(" ", heading).split())
            asserts = keep_headings or (_asserts(heading) and not line.startswith("#"))
            yield "", plain if asserts else " ".join(before), ""
            heading = "" if _ANNOUNCES.match(heading) or len(heading.split()) > 14 else heading
        else:
            heading = heading if listed else ""
            yield heading, plain, ""


def _asserts(heading: str) -> bool:
    """A heading that holds a figure asserts something, unless it only announces or opens what follows."""
    return bool(_FIGURE.search(heading)) and not (_ANNOUNCES.match(heading) or _UNFINISHED.search(heading))


def _raw_lines(text: str, keep_code_lines: bool) -> list[str]:
    """The lines that hold something. In an answer, a block of code is one line: its brackets are not claims."""
    if not keep_code_lines:
        text = _CODE.sub(lambda block: f"\n{' '.join(block[1].split())}\n", text)
    lines = (item.strip() for line in unwrap(text).splitlines() for item in _list_items(" ".join(line.split())))
    return [line for line in lines if line and not _FENCE.fullmatch(line)]


def _list_items(line: str) -> list[str]:
    """Cuts the lists that were written on one line: `Causes: 1. Age 2. Diet Cures: 1. Rest`, or `Pros: - Cheap.`"""
    starts: list[int] = []
    following = 1
    for match in re.finditer(r"(?:^|(?<=\s))(\d{1,2})[.)] (?=[A-Z*])", line):
        if (number := int(match[1])) == following or (number == 1 and line[: match.start()].endswith(": ")):
            starts.append(match.start())
            following = number + 1
    if len(starts) < 2:
        starts = [match.start() for match in re.finditer(r"(?<=[.:!?] )[-*•] (?=[A-Z*])", line)]
    return [line[start:end] for start, end in pairwise([0, *starts, len(line)])] if len(starts) > 1 else [line]


def _clauses(sentence: str) -> list[str]:
    parts = _CLAUSE.split(sentence)
    return parts if all(len(part.split()) >= 3 for part in parts) else [sentence]


def subject_of(sentence: str) -> str | None:
    """The name that a sentence starts with, such as `The Acme drill`, if a verb follows it."""
    tokens = sentence.split()[:7]
    start = 1 if tokens[0].lower() == "the" else 0
    for index in range(start, len(tokens)):
        token = tokens[index]
        if index > start and token.islower() and (token in AUXILIARIES or re.search(r"[^su]s$|ed$", token)):
            plural_noun = token not in AUXILIARIES and token.endswith("s") and tokens[index + 1 : index + 2]
            return " ".join(tokens[: index + bool(plural_noun and tokens[index + 1] in AUXILIARIES)])
        if token.lower() in FUNCTION_WORDS or token[-1] in ",:":
            return None
        if index == start == 0 and not (tokens[1:2] and (not tokens[1].islower() or tokens[1] in AUXILIARIES)):
            return None
    return None


def _resolve(sentence: str, subject: str | None) -> str:
    match = _PRONOUN.match(sentence)
    if not match or not subject or _EMPTY_IT.match(sentence):
        return sentence
    return subject + ("'s" if match[2] else "") + sentence[match.end() :]
