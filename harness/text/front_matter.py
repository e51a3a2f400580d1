"""What a reader of a Markdown page sees: its title and its text, without front matter, scripts or comments."""

import re
from contextlib import suppress

import yaml

from harness.text.markdown import fences

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n(\w[^\n]*[:=].*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_TITLE = re.compile(r"(?m)^title\s*[:=]\s*(.+)$")
_HIDDEN = re.compile(r"(?ims)^[ \t]*(?:<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)|\{/\*.*?(?:\*/\}|\Z))")
_MDX_IMPORT = re.compile(r"(?m)^import [^\n]{1,300} from ['\"][^\n]*$")


def visible(page: str) -> tuple[str, str]:
    """The title in the front matter, if there is one, and the text."""
    title = ""
    if matter := _FRONT_MATTER.match(page):
        page = page[matter.end() :]
        if named := _TITLE.search(matter[2]):
            with suppress(yaml.YAMLError, RecursionError):
                value = yaml.load(named[1], yaml.BaseLoader)
                title = value if isinstance(value, str) else named[1]
    parts, position = [], 0
    for start, end in [*fences(page), (len(page), len(page))]:
        parts += [_MDX_IMPORT.sub("", _HIDDEN.sub("", page[position:start])), page[start:end]]
        position = end
    return title, "".join(parts).strip()
