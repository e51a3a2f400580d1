"""Changes single values in a config file, and leaves its comments and its layout as they are."""

import json
from collections.abc import Sequence
from typing import Any

import yaml


def with_value(text: str, path: Sequence[str], value: Any) -> str:
    """The YAML text with the value at a path of keys set."""
    node = yaml.compose(text, yaml.SafeLoader)
    if node is None:
        return f"{text}{_block(path, value, 0)}\n"
    for depth, name in enumerate(path):
        if not isinstance(node, yaml.MappingNode):
            return _replaced(text, node, _nested(path[depth:], value))
        inner = next((item for key, item in node.value if key.value == name), None)
        if inner is None:
            return _added(text, node, path[depth:], value)
        node = inner
    return _replaced(text, node, value)


def _nested(path: Sequence[str], value: Any) -> Any:
    return {path[0]: _nested(path[1:], value)} if path else value


def _written(value: Any) -> str:
    """JSON is YAML too. A plain word goes without its quotes."""
    is_plain = isinstance(value, str) and value.isalnum() and yaml.safe_load(value) == value
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def _replaced(text: str, node: yaml.Node, value: Any) -> str:
    start, end = node.start_mark.index, node.end_mark.index
    old = text[start:end]
    return f"{text[:start]}{'' if old else ' '}{_written(value)}{old[len(old.rstrip()) :]}{text[end:]}"


def _block(path: Sequence[str], value: Any, indent: int) -> str:
    lines = [f"{'  ' * depth}{_written(name) if not name.isidentifier() else name}:" for depth, name in enumerate(path)]
    return f"\n{' ' * indent}".join(lines) + f" {_written(value)}"


def _added(text: str, mapping: yaml.MappingNode, path: Sequence[str], value: Any) -> str:
    if mapping.flow_style:
        start = mapping.start_mark.index + 1
        pair = json.dumps(_nested(path, value), ensure_ascii=False)[1:-1]
        return f"{text[:start]}{pair}{', ' if mapping.value else ''}{text[start:]}"
    first = mapping.value[0][0].start_mark
    return f"{text[: first.index]}{_block(path, value, first.column)}\n{' ' * first.column}{text[first.index :]}"
