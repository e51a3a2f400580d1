"""Paths into JSON, in JMESPath. Plain names and dots, as in `choices.0.text` or `sources.*.id`, work too."""

import json
import re
from functools import lru_cache
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

from harness.errors import HarnessError

_DOTTED = re.compile(r"(?:[^.\[\]|?()`'\"{}&,]|\.|\[(?:-?\d+|\*)\])+")


@lru_cache(maxsize=256)
def compiled(path: str) -> ParsedResult:
    try:
        return jmespath.compile(_from_dotted(path) if _DOTTED.fullmatch(path) else path)
    except JMESPathError as error:
        raise HarnessError(f"The path '{path}' is not JMESPath. Write it as in sources[*].text.") from error


def _from_dotted(path: str) -> str:
    steps = re.findall(r"[^.\[\]$]+", path)
    written = (f"[{step}]" if re.fullmatch(r"-?\d+|\*", step) else f".{json.dumps(step)}" for step in steps)
    return "@" + "".join(written)


def search(value: Any, path: str) -> Any:
    """What the path leads to, or None."""
    try:
        match = compiled(path).search(value)
    except JMESPathError:  # a function that was given a value of another type
        return None
    return _with_numbers_as_names(value, path) if match is None and re.search(r"(?:^|\.)\d", path) else match


def _with_numbers_as_names(value: Any, path: str) -> Any:
    """In a dotted path, a number may also be an object's key, as in `outputs.0`."""
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step)
        elif step.isdigit():
            value = compiled(step).search(value)
        else:
            return None
    return value
