"""Sentence boundaries."""

import re

import sentencex

# The splitter leaves a long quotation or bracket whole, so overlong pieces are cut again.
_MAX_WORDS = 70
_STOP = re.compile(r"(?<=[a-z0-9)][.!?])\s*(?=[A-Z])|(?<=[;•])\s+")
_OPEN_END = re.compile(r"(?:\b(?:Dr|Mr|Mrs|Ms|St|Prof|Mt|vs)|(?:^|\s)[A-Z](?:\.[A-Z])*)\.\s*$")


def sentences(text: str) -> list[str]:
    """The sentences of one paragraph, none longer than about 70 words. No text is dropped."""
    joined: list[str] = []
    for piece in sentencex.segment("en", text):
        if joined and _OPEN_END.search(joined[-1][-20:]) and not re.match(r"(?:The|It|This|They|A)\b", piece):
            joined[-1] += piece
        else:
            joined.append(piece)
    return [part for sentence in joined for part in _shorten(sentence.strip()) if part]


def _shorten(sentence: str) -> list[str]:
    if len(sentence.split()) <= _MAX_WORDS:
        return [sentence]
    parts = []
    for part in _STOP.split(sentence):
        tokens = re.findall(r"\S+\s*", part)
        size = -(-len(tokens) // -(-len(tokens) // _MAX_WORDS)) if tokens else 1
        parts += ["".join(tokens[start : start + size]).strip() for start in range(0, len(tokens), size)]
    return parts


def all_sentences(text: str) -> list[str]:
    """The sentences of a text, where a line's end also ends one."""
    return [sentence for line in unwrap(text).splitlines() for sentence in sentences(line)]


def unwrap(text: str) -> str:
    """Joins the lines of a hard-wrapped paragraph, as PDF and Markdown files have them."""
    return re.sub(r"(?m)^([^\n|#]{50,}[^\s.!?:|])[ \t]*\n(?=[ \t]*(?:[a-z$(]|\d+(?![.)]\s|\d)))", r"\1 ", text)
