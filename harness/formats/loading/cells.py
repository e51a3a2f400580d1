"""Reads the lists that people and libraries put into one cell."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

_LITERAL = re.compile(
    r"""\s*(?:np\.\w+\()?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d*)?|\.\.\.)\)?\s*,?""", re.S
)
_SOURCED = re.compile(r"^deepeval_source=.*?,deepeval_context=", re.S)
_HOP = re.compile(r"^<\d+-hop>\s*")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def bracketed(cell: str) -> list[Any] | None:
    """The items of a JSON, Python or numpy list, or None for other text.

    numpy prints no commas, and Python would read `['a' 'b']` as one item, so each literal is read alone.
    """
    text = cell.strip()
    if not (text.startswith("[") and text.endswith("]")):
        return None
    try:
        return list(json.loads(text))
    except (ValueError, RecursionError):
        pass
    if re.match(r"\[\s*(?:\{|\w+\()", text) and (objects := _objects(text)) is not None:
        return objects
    if re.fullmatch(r"(?s)\[\s*[‘“].*[’”]\s*\]", text):  # a word processor has curled the quotes
        return list(re.split(r"[’”]\s*,\s*[‘“]", text[1:-1].strip()[1:-1]))
    inner, position, items = text[1:-1].rstrip(), 0, []
    while position < len(inner):
        match = _LITERAL.match(inner, position)
        if not match:
            if inner.lstrip()[:1] in "'\"":
                raise ValueError("the list has an unclosed quotation or a stray item. Write it as a JSON list")
            return None
        if match[1] == "...":
            raise ValueError("numpy shortened this list with '...', so items are missing. Export it as JSON")
        items.append(_literal(match[1]))
        position = match.end()
    return items


def _objects(text: str) -> list[Any] | None:
    """A Python list of dicts, or of calls such as `Document(page_content=...)`, which become dicts. Nothing is run."""

    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.Call):
            return {item.arg: value(item.value) for item in node.keywords}
        if isinstance(node, ast.Dict):
            return {str(key and value(key)): value(item) for key, item in zip(node.keys, node.values, strict=True)}
        if isinstance(node, ast.List | ast.Tuple):
            return list(map(value, node.elts))
        return node.value if isinstance(node, ast.Constant) else None

    # numpy puts a line break between two objects, and no comma.
    with warnings.catch_warnings(), suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        warnings.simplefilter("ignore")
        return list(value(ast.parse(re.sub(r"(?<=[})])\n (?=\{|\w+\()", ",", text), mode="eval").body) or ())
    return None


def _literal(text: str) -> Any:
    if text[0] not in "'\"":
        return text
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.literal_eval(text.replace("\n", "\\n").replace("\r", "\\r"))
        except (SyntaxError, ValueError):
            return text[1:-1]


def structure(cell: str) -> Any:
    """A cell that holds a JSON or Python object, or else its text."""
    if cell.lstrip()[:1] in ("{", "["):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(cell)
            except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
                continue
    return cell


def unwrapped(cell: str) -> str:
    """The text of a cell that holds it as JSON: in quotes, or as the one field of an object."""
    if cell[:1] in ('"', "{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(cell)
            (value,) = value.values() if isinstance(value, dict) else [value]
            return value if isinstance(value, str) else cell
    return cell


def typed_list(cell: str, *, commas: bool) -> list[str]:
    """A list as a person types it: items apart by lines, semicolons or pipes, or failing those by commas."""
    cell = cell[1:-1] if re.fullmatch(r"\[[^\[\]]*\]", cell) else cell
    items = re.split(r"[\n;|]", cell)
    if commas and len(items) == 1:
        items = re.split(r"(?<!\d),|,(?!\d{3}\b)", cell)
    return [item.strip() for item in items if item.strip()]


def piped(cell: str) -> tuple[list[str], bool]:
    """DeepEval's contexts, which it joins with pipes and does not escape; and whether that left them ambiguous."""
    items = re.split(r"(?<![\s|-])\|(?![\s-]|$)", cell)
    return items, any("|" in item for item in items)


def plain_context(context: str) -> str:
    """A context without the marks that RAGAS and DeepEval put in front of it."""
    return _HOP.sub("", _SOURCED.sub("", context))


def whole(cell: str) -> str:
    """An id that pandas or a spreadsheet wrote as `12.0`."""
    return cell[:-2] if re.fullmatch(r"\d+\.0", cell) else cell


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
