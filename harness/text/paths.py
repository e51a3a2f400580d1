"""Finds a path in code that is one of a document's paths with a part changed."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

# A whole span of inline code that starts as a path does, and so may hold spaces; or else a word with a separator.
_PATH = re.compile(r"`((?:[A-Za-z]:|~|%\w{1,40}%|\$\w{1,40})?[/\\][^`\n]{1,200})`|([^\s`\"'()\[\]=,;|]{3,300})")
_PLACEHOLDER = re.compile(r"^(?:<.*>|\{.*\}|:\w+|\*|\d+|(?:my|your).*|path|to|user(?:name)?)$")
_ROOT = re.compile(r"[/~%$]|[a-z]:")
_HOME = ("~", "$home", "${home}")

Parts = tuple[str, ...]


def paths_in(text: str) -> Iterator[tuple[str, Parts]]:
    """Each path as it is written, and its parts in lower case."""
    for match in _PATH.finditer(text):
        written = (match[1] or match[2]).rstrip(".:*")
        parts = [part for part in re.split(r"[/\\]", written.lower()) if part not in ("", ".")]
        if len(parts) > 1 and "://" not in written:
            parts[0] = f"/{parts[0]}" if written.startswith("/") else parts[0]
            yield written, tuple("~" if part in _HOME else part for part in parts)


@lru_cache(maxsize=8)
def _known_paths(text: str) -> frozenset[Parts]:
    return frozenset(parts for _, parts in paths_in(text))


def altered_paths(code: str, known: str) -> list[str]:
    """The paths in some code that a text has otherwise. Any other path may be the reader's own."""
    documented, altered = _known_paths(known), []
    for written, parts in paths_in(code):
        nearest_miss = max((len(other) for other in documented if _is_altered(parts, other)), default=0)
        agreeing = (len(other) for other in documented if _leads_into(parts, other) or _leads_into(other, parts))
        if nearest_miss > max(agreeing, default=0):
            altered.append(written)
    return altered


def _leads_into(path: Parts, longer: Parts) -> bool:
    return path in (longer[: len(path)], longer[-len(path) :])


def _is_moved(ours: Parts, theirs: Parts) -> bool:
    """Whether both lead from a root to a file of the same name."""
    is_rooted = all(_ROOT.match(path[0]) for path in (ours, theirs))
    return is_rooted and ours[-1] == theirs[-1] and "." in ours[-1] and not any(map(_PLACEHOLDER.match, ours + theirs))


def _is_altered(ours: Parts, theirs: Parts) -> bool:
    """Whether ours leads to the same name through one other folder, or to the same file in another format."""
    differing = [(at, own, other) for at, (own, other) in enumerate(zip(ours, theirs, strict=False)) if own != other]
    if ours != theirs and _is_moved(ours, theirs):
        return True
    if len(ours) < len(theirs) or len(differing) != 1:
        return False
    ((at, own, other),) = differing
    if _PLACEHOLDER.match(own) or _PLACEHOLDER.match(other):
        return False
    return at < len(theirs) - 1 or ("." in own[1:] and PurePosixPath(own).stem == PurePosixPath(other).stem)
