"""promptfoo's assertions as a golden's expectations."""

import logging
import re
from collections.abc import Iterator
from typing import Any

from harness.formats.rows import Row
from harness.records import Json

log = logging.getLogger(__name__)
_FIELDS = {
    "must_include": "contains icontains contains-all icontains-all starts-with",
    "must_not_include": "not-contains not-icontains not-contains-any not-icontains-any",
    "criteria": "llm-rubric grade g-eval model-graded-closedqa",
    "reference": "equals similar factuality model-graded-factuality",
}
_BY_KIND = {kind: name for name, kinds in _FIELDS.items() for kind in kinds.split()}
_IN_CELL = re.compile(r"(?s)([a-z][a-z-]*)(?:\([\d.]+\))?(?::\s*(.*))?")
_UNREAD = re.compile(r"javascript|python|fn|file|regex|cost|latency|[a-z]+-[a-z-]+")


def is_column(name: str) -> bool:
    return name in ("assert", "testCase.assert") or bool(re.fullmatch(r"__expected\d*", name))


def _listed(row: Row) -> Iterator[tuple[str, Any]]:
    given = case if isinstance(case := row.values.get("testCase"), dict) else row.values  # as in a file of results
    for value in (value for name, value in given.items() if is_column(name)):
        if isinstance(value, list):
            yield from ((str(item.get("type")), item.get("value")) for item in value if isinstance(item, dict))
        elif (match := _IN_CELL.fullmatch(str(value))) and (match[1] in _BY_KIND or _UNREAD.fullmatch(match[1])):
            many = match[1].endswith(("-all", "-any"))
            yield match[1], [part.strip() for part in (match[2] or "").split(",")] if many else match[2]
        else:
            yield "equals", value


def expectations(row: Row) -> Json:
    found: Json = {}
    for kind, value in _listed(row):
        if (name := _BY_KIND.get(kind)) is None or value is None:
            log.warning("%s: the assertion '%s' has no counterpart here, and was left out.", row.where, kind)
        else:
            found.setdefault(name, []).extend(map(str, value if isinstance(value, list) else [value]))
    return found
