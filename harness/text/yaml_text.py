"""YAML, with a limit on what its aliases may expand to."""

from typing import Any

import yaml

_MOST_GROWTH, _ALWAYS_ALLOWED = 20, 1_000_000  # times the text's length; characters


def load(text: str, loader_type: Any) -> Any:
    """Raises YAMLError for a small text whose nested aliases would fill the memory, and for a repeated key."""
    loader = loader_type(text)
    root = loader.get_single_node()
    if root is None:
        return None
    if _size(root, {}) > max(_ALWAYS_ALLOWED, _MOST_GROWTH * len(text)):
        raise yaml.YAMLError(f"its aliases repeat it past the limit of {_MOST_GROWTH} times its size")
    return loader.construct_document(root)


def _size(node: yaml.Node, known: dict[int, float]) -> float:
    if id(node) not in known:
        known[id(node)] = float("inf")  # which stays if the node holds itself
        if isinstance(node, yaml.ScalarNode):
            known[id(node)] = len(node.value) + 1
        else:
            _refuse_repeated_keys(node)
            children = node.value if isinstance(node, yaml.SequenceNode) else [one for two in node.value for one in two]
            known[id(node)] = 1 + sum(_size(child, known) for child in children)
    return known[id(node)]


def _refuse_repeated_keys(node: yaml.Node) -> None:
    """YAML would keep the last of the two values, and lose the other."""
    seen = set()
    for name, _ in node.value if isinstance(node, yaml.MappingNode) else ():
        if isinstance(name.value, str) and name.value in seen:
            raise yaml.MarkedYAMLError(problem=f"'{name.value}' is given twice", problem_mark=name.start_mark)
        seen.add(str(name.value))
