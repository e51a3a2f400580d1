"""Takes the values that an example makes up out of Python code, since they claim nothing."""

import ast
import re

from harness.text.phrases import has_phrase

_LONGEST = 4000  # characters


def without_example_values(code: str, passages: str, question: str) -> str:
    """The code with `...` for made-up arguments, in each call whose signature the passages give.

    Beside `put(key, value, ttl=60)`, any key, value and number is a fair example. A text that is given to a keyword may
    be an invented option, and a number may be the user's own figure gone wrong, so those stay.
    """
    if len(code) > _LONGEST or "\\" in code:  # the parser would warn of odd escapes
        return code
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return code
    user_gave_figures = any(map(str.isdigit, question))
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = re.escape(ast.unparse(call.func).rpartition(".")[2])
        if not re.search(rf"\b{name}\([A-Za-z_]\w*[,):]", passages):
            continue
        for value in (*call.args, *(keyword.value for keyword in call.keywords)):
            if not isinstance(value, ast.Constant) or has_phrase(f"{passages} {question}", str(value.value)):
                continue
            is_number = type(value.value) in (int, float)
            if not user_gave_figures if is_number else isinstance(value.value, str) and value in call.args:
                value.value = ...
    has_changed = any(isinstance(node, ast.Constant) and node.value is ... for node in ast.walk(tree))
    return ast.unparse(tree) if has_changed else code
