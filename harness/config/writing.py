"""Changes single values in a config file, and keeps its comments, its anchors and what they stand for elsewhere."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.mergevalue import MergeValue
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

Keys = tuple[str, ...]


def with_values(text: str, values: Mapping[Keys, Any]) -> str:
    """The YAML text with the value at each path of keys set."""
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 10_000
    editor.indent(mapping=2, sequence=4, offset=2)
    root = editor.load(text) or CommentedMap()
    for path, value in values.items():
        _set(root, path, _as_written(value))
    written = io.StringIO()
    editor.dump(root, written)
    return written.getvalue()


def _set(mapping: CommentedMap, path: Sequence[str], value: Any) -> None:
    """A mapping that may also stand elsewhere is left as it is, and a new one that merges it takes its place."""
    name, *rest = path
    if rest:
        inner = mapping.get(name)
        is_own = name in dict(mapping.non_merged_items())
        if not isinstance(inner, CommentedMap):
            inner = CommentedMap()
        elif not is_own or inner.yaml_anchor():
            inner = _merging(inner)
        _set(inner, rest, value)
        value = inner
    mapping[name] = value


def _merging(shared: CommentedMap) -> CommentedMap:
    own, merged = CommentedMap(), MergeValue()
    merged.append(shared)
    merged.merge_pos = 0
    own.add_yaml_merge(merged)
    return own


def _as_written(value: Any) -> Any:
    """A text that YAML 1.1 would read as something else, such as `NO`, gets quotes."""
    if isinstance(value, dict):
        return {name: _as_written(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_written, value))
    is_misread = isinstance(value, str) and yaml.safe_dump(value).startswith(("'", '"'))
    return DoubleQuotedScalarString(value) if is_misread else value
