"""The marks by which an answer points at its sources. They are no part of what it claims."""

import re
from dataclasses import dataclass

_KIND = r"(?:sources?|passages?|documents?|docs?|contexts?|chunks?|excerpts?|snippets?|references?|refs?|citations?)"
_NUMBERS = rf"\d{{1,3}}(?:(?: ?[,;&–-] ?| and |, and )(?:{_KIND} ?)?\d{{1,3}}){{0,9}}"
_FILE = r"(?:https?://[^\s()\[\]]{1,300}|[\w/-]{1,80}\.(?:md|txt|pdf|html?|docx?|pptx?|rst|csv|json)\b)"
_LINK = r"\[[^\[\]\n]{1,200}\]\([^()\s]{1,500}\)"
_END = r"(?=\s{0,3}(?:[.,;:!?。，।\[(]|$))"
_MATERIAL = rf"(?:the )?(?:(?:given|provided|above|retrieved|available) )?(?:{_KIND}|texts?|articles?|information)"
_NAMED = rf"{_MATERIAL}(?: #?{_NUMBERS})?(?: (?:provided|given|above))?"
_STYLES = (
    r"(?P<code>`[^`\n]{1,300}`)",  # found first, so that `rows[0]` is left alone
    r"(?P<subscript>(?<=\w)(?:\[\d{1,3}\])*\[0\](?:\[\d{1,3}\])*|(?<=\w)\[\d{1,3}\](?=\.[a-z_]| ?[=+*]\s))",
    rf"\[\[?\^?(?:(?:{_KIND}|ids?)[ :_#-]{{0,2}})?{_NUMBERS}\^?\]\]?(?:\([^()\s]{{1,500}}\))?",
    r"\[\[[^\[\]\n]{1,100}\]\]|\[\^[^\[\]\n]{1,100}\]|【[^】\n]{0,100}】",
    r"<(?:sup|cite|source|ref)\b[^<>]{0,200}>(?:[^<>]{0,40}</\w+>)?|(?<=[.,a-z][.,a-z][.,a-z][.,a-z])[⁰¹²³⁴-⁹]+",
    rf"(?<!\])\((?:see |per |from )?(?:{_LINK}(?:[,;] ?{_LINK}){{0,9}}|{_FILE}[^()\n]{{0,60}})\)",
    rf"\((?:\w+ (?:in |to )?){{0,2}}{_KIND}"
    rf"(?:(?: ?[:#]| \"| \[)(?:{_LINK}|[^()\n]){{1,200}}| ?{_NUMBERS}[^()\n]{{0,40}})\)",
    rf"[(（]\w{{2,20}} ?[:：] ?{_FILE}[^()（）\n]{{0,60}}[)）]",  # `Source:` in any language
    r"\((?:see|cf\.) [^()\n]{1,100}\)|\((?:pp?\.|page|§|section) ?\d[\d.–-]{0,12}\)",
    rf"\[(?:{_KIND}\b|{_FILE})[^\[\]\n]{{0,200}}\](?:\([^()\s]{{1,500}}\))?",
    rf"(?<=[.!?] ){_LINK}(?=\s{{0,3}}(?:\.?$|\[|(?-i:[A-Z])))",
    rf"(?<=[\s\].])\[[^\[\]\n,'\"]{{2,80}}\](?!\()(?:{_END}|(?= (?-i:[A-Z])))",
    rf"(?<=[.!?] )[*_]{{0,2}}{_KIND}[*_]{{0,2}}:[^\n]{{1,300}}$",
    rf"(?:, ?)?\b(?:according to|based on|as (?:\w+ed|per)(?: in)?) {_NAMED}(?: in {_NAMED})?(?:,|(?=[.:]))",
    rf"(?:^|(?<=[.!?] )){_NAMED} (?:also )?(?:states?|says?|mentions?|notes?|suggests?|explains?|indicates?) that\b",
)
_CITATION = "|".join(f"(?:{style})" for style in _STYLES)  # compiled at its first use, since that is slow
_LIST_TITLE = re.compile(rf"(?:\w+ )?(?:{_KIND}|bibliography|further reading|see also)(?: \w+ed)?\W*(?::|$)", re.I)
_LIST_ENTRY = re.compile(rf"\s*(?:\[\^?\d{{1,3}}\]:? |(?:{_LINK}|{_FILE})\W*$)", re.I)


@dataclass(frozen=True)
class Citation:
    start: int
    end: int
    text: str


def find(text: str, offset: int = 0) -> list[Citation]:
    """The citations in some inline Markdown that starts at `offset`."""
    marks = (
        match for match in re.finditer(_CITATION, text, re.I | re.M) if not match["code"] and not match["subscript"]
    )
    return [Citation(offset + mark.start(), offset + mark.end(), mark[0]) for mark in marks]


def opens_source_list(line: str) -> bool:
    """Whether a line, without its markup, is a title such as `Sources:`."""
    return bool(_LIST_TITLE.match(line))


def is_source_entry(line: str) -> bool:
    """Whether a line of Markdown is a footnote, or nothing but a link or a file's name."""
    return bool(_LIST_ENTRY.match(line))
