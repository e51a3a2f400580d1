"""A response as HTML: its Markdown rendered, with marks at their offsets. All of its own HTML stays text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

from harness.report.marks import Mark
from harness.text import markdown

_MARKUP = re.compile(r"(?m)[*_`|~]|\]\(|^\s*(?:[-+#>]|\d+[.)])")
_LINK_END = re.compile(r"[*_`~]{0,6}\]\((?:[^()]|\([^()]{0,200}\)){0,2000}\)")
_LONGEST = 100_000  # characters; a longer response is shown as it was written


@dataclass
class _Source:
    """The parser gives no offsets inside a block, so each piece of text is found in turn."""

    text: str
    marks: Sequence[Mark]
    position: int = 0

    def take(self, shown: str, written: str | None = None) -> str:
        start = self.text.find(written or shown, self.position)
        if start < 0:
            return escape(shown)
        self.position = start + len(written or shown)
        return self._marked(shown, start)

    def _marked(self, shown: str, start: int) -> str:
        end = start + len(shown)
        inside = [mark for mark in self.marks if mark[0] < end and start < mark[1]]
        pieces = []
        for first, last in pairwise(
            sorted({start, end, *(at for mark in inside for at in mark[:2] if start < at < end)})
        ):
            piece = escape(shown[first - start : last - start])
            if over := [mark for mark in inside if mark[0] <= first and last <= mark[1]]:
                claim = next((f' data-claim="{mark[3]}" tabindex="0"' for mark in over if mark[3] is not None), "")
                piece = f'<mark class="{" ".join(dict.fromkeys(mark[2] for mark in over))}"{claim}>{piece}</mark>'
            pieces.append(piece)
        return "".join(pieces)


def _rule(renderer: Any, tokens: Sequence[Token], index: int, options: Any, environment: dict[str, _Source]) -> str:
    token, source = tokens[index], environment["source"]
    if token.type == "fence":
        return f"<pre><code>{''.join(map(source.take, token.content.splitlines(keepends=True)))}</code></pre>"
    if token.type == "code_inline":
        return f"<code>{source.take(token.content)}</code>"
    if token.type in ("link_close", "image"):  # an image is never fetched
        shown = "</a>" if token.type == "link_close" else f"[image: {source.take(token.content)}]"
        if end := _LINK_END.match(source.text, source.position):
            source.position = end.end()
        return shown
    if token.type == "link_open":
        address = str(token.attrs["href"])
        is_web = re.match(r"(?i)https?://|mailto:", address)
        return f'<a href="{escape(address)}" target="_blank" rel="noopener noreferrer">' if is_web else "<a>"
    return source.take(token.content, token.markup if token.type == "text_special" else None)


def _stars_beside_wide_text(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after `**` that follows a mark such as a colon, and Chinese and Japanese have none."""
    start, known = state.pos, len(state.delimiters)
    if state.src[start] != "*" or not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start], state.src[state.pos : state.pos + 1]
    if any(unicodedata.east_asian_width(letter) in "WF" for letter in before + after):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = bool(after.strip()), bool(before.strip())
    return True


_PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_PARSER.use(markdown.keep_literal_marks).disable(["code", "reference", "text_join"])
_PARSER.inline.ruler.before("emphasis", "stars_beside_wide_text", _stars_beside_wide_text)
for _kind in ("text", "text_special", "code_inline", "fence", "link_open", "link_close", "image"):
    _PARSER.add_render_rule(_kind, _rule)


def rendered(text: str, marks: Sequence[Mark] = (), *, as_written: bool = False) -> str:
    source = _Source(text, marks)
    if as_written or len(text) > _LONGEST or not _MARKUP.search(text) or markdown.has_extra_cells(text):
        return f'<p class="written">{source.take(text)}</p>'
    return str(_PARSER.render(text, {"source": source}))


def both_views(text: str | None, marks: Sequence[Mark] = (), *, as_written: bool = False) -> dict[str, str | None]:
    """A response as rendered, and as it was written if that is another thing."""
    if text is None:
        return {"response": None}
    shown, written = rendered(text, marks, as_written=as_written), rendered(text, marks, as_written=True)
    return {"response": shown} if shown == written else {"response": shown, "as_written": written}
