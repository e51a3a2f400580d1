"""A hash of the user's own code, by which a run sees that its application has changed."""

import ast
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.records import digest


def version_of(reference: str, loaded: Any, root: Path, *, is_object: bool) -> str | None:
    """Covers the file that a reference names, and the files beside it or in the workspace that it imports.

    For an object that came from Python it covers only the object's own source, if that can be found.
    """
    if is_object:
        with suppress(OSError, TypeError):
            return digest(inspect.getsource(loaded if inspect.isroutine(loaded) else type(loaded)), length=8)
        return None
    source = reference.rpartition(":")[0]
    module = None if source.endswith(".py") else sys.modules.get(source)
    first = Path(getattr(module, "__file__", None) or root / source)
    found: dict[Path, bytes] = {}
    waiting = [first.resolve()]
    while waiting:
        if (path := waiting.pop()) not in found and path.is_file():
            found[path] = path.read_bytes().replace(b"\r\n", b"\n")
            waiting += _imported_by(path, found[path], [first.resolve().parent, root.resolve()])
    return digest(sorted(content.hex() for content in found.values()), length=8)


def _imported_by(path: Path, content: bytes, folders: list[Path]) -> Iterator[Path]:
    """Each file that an import may stand for. Those that do not exist belong to libraries."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(content)):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for folder in path.parents[level - 1 : level] if level else folders:
                for alias in node.names:
                    place = folder
                    for part in filter(None, f"{package}.{alias.name}".split(".")):
                        place /= part
                        yield from (place.with_name(f"{part}.py"), place / "__init__.py")
