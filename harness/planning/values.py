"""What the text of a flag such as `--param version=1.10` stands for."""

import inspect
import json
from contextlib import suppress
from typing import Any

import yaml
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from harness.errors import HarnessError
from harness.runtime import plugins

_WORDS = {"True": True, "False": False}


class FlagText(str):
    """A value as it was typed. It is read once the parameter that takes it is known."""

    __slots__ = ()


def value_of(text: str, *, is_exact: bool = False) -> Any:
    """A number, true, false or null as JSON has them, or a [list], a {mapping} or "text" as YAML has them.

    Anything else is text. With `is_exact`, so is a number that would be written back otherwise, such as 1.10.
    """

    def scalar(written: str) -> Any:
        with suppress(ValueError):
            value = json.loads(written, parse_constant=str)
            if not isinstance(value, str) and (not is_exact or json.dumps(value) == written):
                return value
        return _WORDS.get(written, written)

    def read(node: Any) -> Any:
        if isinstance(node, yaml.MappingNode):
            return {name.value: read(item) for name, item in node.value}
        if isinstance(node, yaml.SequenceNode):
            return list(map(read, node.value))
        return node.value if node.style else scalar(node.value)

    if not text.lstrip().startswith(("[", "{", '"', "'")):
        return scalar(str(text))
    with suppress(yaml.YAMLError, RecursionError, TypeError):
        return read(yaml.compose(text, yaml.BaseLoader))
    return str(text)


def argument_of(text: str, name: str, taker: Any) -> Any:
    """A parameter's value, by the annotation or the default that it has in `taker`."""
    plain, parameter = value_of(text, is_exact=True), _parameter(taker, name)
    if parameter is None:
        return plain
    is_annotated = parameter.annotation is not parameter.empty and not isinstance(parameter.annotation, str)
    kind = parameter.annotation if is_annotated else type(parameter.default)
    if not is_annotated and kind not in (str, int, float, bool):
        return plain
    # What the text plainly is comes first, where the parameter takes that.
    tries = [(plain, True), (value_of(text), True), (str(text), False), (value_of(text), False)]
    for given, strict in tries:
        with suppress(ValidationError):
            try:
                adapter = TypeAdapter(kind)
            except PydanticUserError:  # a class of the user's own
                return plain
            return adapter.dump_python(adapter.validate_python(given, strict=strict), mode="json")
    if is_annotated:
        raise HarnessError(f"The parameter `{name}` takes {inspect.formatannotation(kind)}, and '{text}' is none.")
    return value_of(text)


def _parameter(taker: Any, name: str) -> inspect.Parameter | None:
    if not callable(taker) and not plugins.parameters(taker):
        return None
    function = taker if callable(taker) else type(taker)
    for resolves in (True, False):  # an annotation may name what only a type checker imports
        with suppress(NameError, TypeError, ValueError, AttributeError):
            return inspect.signature(function, eval_str=resolves).parameters.get(name)
    return None
