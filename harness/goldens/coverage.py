"""What the golden set leaves untested, and how it is balanced."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from harness.config import Structure, Suite
from harness.errors import HarnessError
from harness.formats.catalogs.catalog import Entry
from harness.formats.turns import by_turn
from harness.goldens.oracle import Oracle
from harness.metrics.replies import read_label, rule_order
from harness.records import Golden, Json
from harness.retrieval.evidence import Catalog
from harness.retrieval.library import catalog_of, has_catalog
from harness.runtime.context import Context


def untested_entries(goldens: Sequence[Golden], catalog: Catalog) -> list[Entry]:
    goldens = by_turn(goldens)
    named = {name for golden in goldens for name in golden.reference_context_ids}
    quotes = (quote for golden in goldens if not golden.reference_context_ids for quote in golden.reference_contexts)
    named |= {entry.id for quote in quotes if (entry := next(catalog.holding(quote), None))}
    return [entry for entry in catalog.entries if entry.id not in named]


def _untested_rules(goldens: Sequence[Golden], suite: Suite, structure: Structure, context: Context) -> list[str]:
    """The rules that the catalog or the oracle names, and that no golden fails."""
    texts = (
        [entry.id + " " + entry.content for entry in catalog_of(suite, context).entries]
        if has_catalog(suite, context)
        else []
    )
    with suppress(HarnessError):  # `check` reports an oracle that fails
        texts += [
            json.dumps(Oracle(structure, context.workspace).result(golden.data), default=str) for golden in goldens[:1]
        ]
    known = {match[0] for text in texts for match in re.finditer(rf"\b(?:{structure.rule_pattern})\b", text)}
    failed = {str(rule) for golden in goldens for rule in (golden.expected or {}).get(structure.rules_field) or ()}
    return sorted(known - failed, key=rule_order)


def coverage(goldens: Sequence[Golden], context: Context) -> Json:
    config, by_suite = context.config, {}
    for name, suite in config.suites.items():
        if not (own := [golden for golden in goldens if config.suite_name(golden) == name]):
            continue
        figures: Json = {
            "goldens": len(own),
            "splits": dict(Counter(golden.split for golden in own)),
            "tags": dict(Counter(tag for golden in own for tag in golden.tags).most_common()),
        }
        if suite.structure:
            figures["labels"] = dict(
                Counter(json.dumps((golden.expected or {}).get(suite.structure.verdict_field)) for golden in own)
            )
            figures["untested_rules"] = _untested_rules(own, suite, suite.structure, context)
        elif suite.labels:
            counts = Counter(read_label(golden.reference or "", suite.labels) for golden in own)
            figures["labels"] = {label: counts[label] for label in suite.labels}
        elif has_catalog(suite, context):
            figures["without_evidence"] = sum(
                golden.expect == "answer" and not golden.has_evidence for golden in by_turn(own)
            )
            figures["untested_entries"] = [entry.id for entry in untested_entries(own, catalog_of(suite, context))]
        else:
            figures["not_checked"] = "There is no catalog, so stale evidence and untested entries were not looked for."
        by_suite[name] = figures
    return by_suite
