"""Reads a label, or a verdict with its failed rules, out of a model's reply."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from harness.config import Structure
from harness.errors import HarnessError
from harness.formats.loading.rows import field_name
from harness.metrics import prose
from harness.records import Json
from harness.text.phrases import bare_label
from harness.text.thinking import without_thinking

_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


@dataclass(frozen=True)
class Result:
    verdict: bool
    rules: tuple[str, ...]

    def to_json(self) -> Json:
        return {"verdict": self.verdict, "rules": list(self.rules)}


def rule_order(rule: str) -> list[Any]:
    """Sorts R2 before R10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", rule)]


def read_label(reply: str, labels: Sequence[str]) -> str | None:
    return next((label for label in labels if bare_label(label) == bare_label(reply)), None)


def expected_result(values: Any, structure: Structure, owner: str) -> Result:
    """A golden's `expected`, or what the oracle returned."""
    verdict, rules = (
        values.get(name) if isinstance(values, dict) else None
        for name in (structure.verdict_field, structure.rules_field)
    )
    if not isinstance(verdict, bool) or not isinstance(rules, list):
        raise HarnessError(
            f"{owner}: the result needs `{structure.verdict_field}` as true or false, and "
            f"`{structure.rules_field}` as a list."
        )
    return _result(verdict, [str(rule).upper() for rule in rules])


def _result(verdict: bool, rules: list[str]) -> Result:
    return Result(verdict, tuple(sorted(set(rules), key=rule_order)))


def read_result(reply: str, structure: Structure) -> Result | None:
    """From the last JSON object that has the verdict, or else from the prose. None if that leaves any doubt."""
    reply = without_thinking(reply)
    for candidate in reversed(list(_objects(reply))):
        values = {field_name(name): value for name, value in candidate.items()}
        if (given := values.get(field_name(structure.verdict_field))) is not None:
            verdict = _TRUTHS.get(bare_label(str(given)), prose.verdict(str(given), structure))
            listed = values.get(field_name(structure.rules_field)) or []
            items = listed if isinstance(listed, list) else [listed]
            rules = [rule for item in items for rule in _listed_rules(item, structure)]
            return None if verdict is None else _result(verdict, rules)
    verdict = prose.verdict(reply, structure)
    failed = None if verdict is None else prose.failed_rules(reply, structure, verdict)
    return None if verdict is None or failed is None else _result(verdict, failed)


def _objects(text: str) -> Iterator[Json]:
    """Every JSON object in a text, nested ones too."""
    for match in islice(re.finditer(r'\{\s*"', text), 200):
        try:
            yield json.JSONDecoder().raw_decode(text, match.start())[0]
        except (ValueError, RecursionError):
            continue


def _listed_rules(item: Any, structure: Structure) -> list[str]:
    """The ids in one item of a list of failed rules. In `R15: the limit of R14 holds`, only the first counts."""
    text = json.dumps(item) if isinstance(item, dict) else str(item)
    ids = prose.rule_ids(structure)
    if not (first := ids.search(text)):  # a rule that doesn't exist is still a reported failure
        return [] if re.match(r"$|(?:no|none|n/a)\b", bare_label(text)) else [text[:40].upper()]
    listed = " ".join(item) if isinstance(item, dict) else re.sub(r"\([^()]*\)|\band\b", "", text)
    only_ids = ids.search(listed) and not re.search(r"\w", ids.sub("", listed))
    return [match[0].upper() for match in ids.finditer(listed)] if only_ids else [first[0].upper()]
