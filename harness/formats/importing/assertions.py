"""promptfoo's assertions as a golden's expectations."""

import csv
import logging
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.formats.loading.rows import Row
from harness.records import Json

log = logging.getLogger(__name__)
_FIELDS = {
    "must_include": "contains icontains contains-all icontains-all starts-with",
    "must_not_include": "not-contains not-icontains not-contains-any not-icontains-any",
    "criteria": "llm-rubric grade g-eval model-graded-closedqa",
    "reference": "equals similar factuality model-graded-factuality",
}
_BY_KIND = {kind: name for name, kinds in _FIELDS.items() for kind in kinds.split()}
_IN_CELL = re.compile(r"(?s)([a-z][a-z-]*)(?:\(([\d.]+)\))?(?::\s*(.*))?")
_UNREAD = re.compile(r"javascript|python|fn|file|regex|cost|latency|[a-z]+-[a-z-]+")


def is_column(name: str) -> bool:
    return name in ("assert", "testCase.assert") or bool(re.fullmatch(r"__expected\d*", name))


def with_defaults(path: Path, config: Json) -> Json:
    """A promptfoo config with its `defaultTest` in each of its tests. Any other content is left as it is."""
    given = config.get("tests")
    for test in given if isinstance(given, list) else [given]:
        place = test.get("path") if isinstance(test, dict) else test
        if isinstance(place, str) and place.startswith("file://"):
            other = shlex.quote(str(path.parent / place.removeprefix("file://")))
            raise HarnessError(f"{path} keeps its tests in another file. Import that: harness goldens import {other}")
    default = config.get("defaultTest")
    if not default or not isinstance(given, list):
        return config
    if not isinstance(default, dict):
        log.warning("%s: `defaultTest` is in another file, and was left out. Write it into this one.", path)
        return config

    def completed(test: Any) -> Any:
        if not isinstance(test, dict):
            return test
        variables = default.get("vars", {}) | test.get("vars", {})
        return test | {"vars": variables, "assert": [*default.get("assert", ()), *test.get("assert", ())]}

    try:
        return config | {"tests": list(map(completed, given))}
    except TypeError as error:
        raise HarnessError(f"{path}: `vars` must be a mapping, and `assert` a list. Write them out.") from error


def _listed(row: Row) -> Iterator[Json]:
    given = case if isinstance(case := row.values.get("testCase"), dict) else row.values  # as in a file of results
    for value in (value for name, value in given.items() if is_column(name)):
        if isinstance(value, list):
            yield from (item for item in value if isinstance(item, dict))
        elif (match := _IN_CELL.fullmatch(str(value))) and (match[1] in _BY_KIND or _UNREAD.fullmatch(match[1])):
            kind, threshold, text = match.groups()
            parts = csv.reader([(text or "").replace("\n", " ")], skipinitialspace=True)
            is_list = kind.endswith(("-all", "-any"))
            yield {
                "type": kind,
                "threshold": threshold,
                "value": list(map(str.strip, next(parts))) if is_list else text,
            }
        else:
            yield {"type": "equals", "value": value}


def expectations(row: Row) -> Json:
    expected: Json = {}
    for assertion in _listed(row):
        kind, value = str(assertion.get("type")), assertion.get("value")
        name = _BY_KIND.get(kind)
        is_weightless = str(assertion.get("weight")) in ("0", "0.0")
        if is_weightless:  # it is reported, and decides nothing
            name = "preferably_includes" if name == "must_include" else None
        if name is None or value is None:
            why = "has a weight of 0" if is_weightless else "has no counterpart here"
            log.warning("%s: the assertion '%s' %s, and was left out.", row.where, kind, why)
            continue
        for setting in ("threshold", "weight", "transform"):
            if assertion.get(setting) is not None and not is_weightless:
                log.warning("%s: the %s of '%s' was left out, so it must simply hold.", row.where, setting, kind)
        expected.setdefault(name, []).extend(map(str, value if isinstance(value, list) else [value]))
    if row.values.get("threshold") is not None:
        log.warning("%s: its threshold was left out, so every assertion must hold.", row.where)
    return expected
