"""Finds a quotation in a text by its words, whatever their markup, spacing or hyphenation."""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from harness.text import scripts
from harness.text.phrases import has_quote, normalise
from harness.text.sentences import all_sentences

# What a reader does not see, or an indexer may drop: a link's target, an image, a tag, and a list's number.
_UNSEEN = re.compile(
    r"!\[[^\]\n]{0,300}\]\([^)\n]{0,1000}\)|(?<=\])\((?:[^()\n]|\([^()\n]{0,200}\)){0,1000}\)|(?<=\])\[[\w .-]{0,60}\]"
    r"|[(<]https?://[^\s)>]{1,1000}[)>]|</?(?:a|b|i|u|p|em|strong|code|kbd|br|span|div|sup|sub|li|[ou]l|t[dhr]|h\d|img)\b[^<>]{0,500}>"
    r"|(?m:^ {0,8}\d{1,2}[.)] )|(?m:^ {0,8}```\w{0,20})|\{[#:][^{}\n]{1,100}\}"
)
# A number with its sign and separators, a run of letters, or a symbol that changes a meaning.
_PART = re.compile(
    r"(?:(?<![\w)%-])-)?\d+(?:[.,:]\d+)*|[^\W\d_]+|[%$€£¥₹≤≥]|(?<=[\w+])[+#]|[<>](?= ?[=\d])|[^\x00-\x7f]"
)
_SHORTEST_HALF = 16  # letters; a shorter part of a quotation could stand anywhere
_SHORTEST_SENTENCE = 5  # words


def _parts(text: str) -> list[str]:
    parts = _PART.findall(normalise(_UNSEEN.sub(" ", html.unescape(text))))
    return [part for part in parts if len(part) > 1 or part in "%#" or unicodedata.category(part)[0] not in "PZC"]


@lru_cache(maxsize=2048)
def wording(text: str) -> str:
    """A text's letters and numbers in a row. Only two numbers keep a space between them."""
    parts: list[str] = []
    for part in _parts(text):
        parts.append(f" {part}" if parts and parts[-1][-1].isdigit() and part[0].isdigit() else part)
    return "".join(parts)


class Quotation:
    """A piece of evidence, which a chunk may hold whole or in part, however the catalog was cut."""

    def __init__(self, quote: str) -> None:
        self.words = wording(quote)
        self._quote = quote
        parts = all_sentences(quote)
        long_enough = [part for part in parts if scripts.length(part) >= _SHORTEST_SENTENCE]
        self._sentences = [wording(part) for part in long_enough] if len(parts) > 1 else []

    def is_whole_in(self, text: str) -> bool:
        # So few letters could be the end of one word and the start of the next, in a script that has spaces.
        if len(self.words) < _SHORTEST_HALF and not re.search(f"[{scripts.UNSPACED}]", self.words):
            return self._has_few_words(text)
        return has_quote(wording(text), self.words)

    def _has_few_words(self, text: str) -> bool:
        ours, theirs = (" ".join(_parts(part)) for part in (self._quote, text))
        return bool(ours) and f" {ours} " in f" {theirs} "

    def is_in(self, context: str) -> bool:
        """True for a context that holds it, one of its sentences, or at least half of it before or after a cut."""
        if self.is_whole_in(context):
            return True
        text, half = wording(context), len(self.words) // 2
        if any(sentence and has_quote(text, sentence) for sentence in self._sentences):
            return True
        if half < _SHORTEST_HALF:
            return False
        if self._at_end(text) >= half:
            return True
        return any(
            self._at_start(body) >= len(self.words) - half or (len(body) >= 2 * _SHORTEST_HALF and body in self.words)
            for body in _bodies(context)
        )

    def rank_in(self, contexts: Sequence[str]) -> int | None:
        """The first rank by which it has been retrieved: in one context, or cut between two."""
        whole = next((rank for rank, context in enumerate(contexts, 1) if self.is_in(context)), None)
        if whole or len(contexts) < 2:
            return whole
        for first, context in enumerate(contexts, 1):
            if cut := self._at_end(wording(context)):
                rest = self.words[cut:].lstrip()
                for second, other in enumerate(contexts, 1):
                    if second != first and any(_opens_with(body, rest) for body in _bodies(other)):
                        return max(first, second)
        return None

    def _at_end(self, text: str) -> int:
        """How many of its first letters a text ends with."""
        tail = text[-len(self.words) :]
        start = tail.find(self.words[:3])
        while start >= 0 and not self.words.startswith(tail[start:]):
            start = tail.find(self.words[:3], start + 1)
        return len(tail) - start if start >= 0 else 0

    def _at_start(self, text: str) -> int:
        """How many of its last letters a text starts with."""
        start = self.words.find(text[:3]) if text else -1
        while start >= 0 and not _opens_with(text, self.words[start:]):
            start = self.words.find(text[:3], start + 1)
        return len(self.words) - start if start >= 0 else 0


def _opens_with(text: str, part: str) -> bool:
    return bool(part) and text.startswith(part) and has_quote(text[: len(part) + 2], part)


def _bodies(context: str) -> tuple[str, str]:
    """A chunk's first line may be its entry's title."""
    return wording(context), wording(context.partition("\n")[2])


quotation = lru_cache(maxsize=4096)(Quotation)
