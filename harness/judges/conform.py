"""Reads a chat model's JSON as its schema means it, where the server did not enforce the schema."""

import re
from typing import Any

from harness.records import Json

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _spelling(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def conformed(value: Any, schema: Json, root: Json | None = None) -> Any:
    """`"Supported."` becomes the option `supported`, and `"4"` the number. Anything unclear stays as it is."""
    root = root or schema
    if "$ref" in schema:
        return conformed(value, root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    kind = schema.get("type")
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        spelt = {_spelling(name): name for name in fields}
        named = {spelt.get(_spelling(name), name): item for name, item in value.items()}
        return {name: conformed(item, fields.get(name, {}), root) for name, item in named.items()}
    if isinstance(value, list):
        return [conformed(item, schema.get("items", {}), root) for item in value]
    text = str(value).strip()
    if kind in ("integer", "number") and not isinstance(value, bool) and re.fullmatch(r"-?\d{1,9}(?:\.\d*)?", text):
        return int(float(text)) if float(text).is_integer() else float(text)
    if kind == "boolean":
        return _TRUTHS.get(_spelling(text), value)
    options = {_spelling(option): option for option in schema.get("enum", ()) if isinstance(option, str)}
    return options.get(_spelling(text), value)
