"""Makes a golden of a person's fields, and adds it to the set."""

from pathlib import Path

from harness.errors import HarnessError
from harness.formats.importing.goldens import build
from harness.formats.loading.rows import Row
from harness.goldens import check, store
from harness.goldens.oracle import Oracle
from harness.goldens.pin import claims_in, evidence_fields
from harness.metrics.replies import read_label
from harness.records import Golden, Json
from harness.retrieval.library import catalog_of, has_catalog
from harness.runtime.context import Context


def compose(fields: Json, context: Context) -> Golden:
    """A golden that can both pass and fail. Its oracle gives its `expected`, and its entries their quotations."""
    golden = build(Golden, Row("The new golden", fields), fields)
    suite = context.config.suite_of(golden)
    derived: Json = {}
    if suite.structure:
        if golden.data is None:
            raise HarnessError(f"A golden of the suite '{golden.suite}' needs `data` for its oracle.")
        derived["expected"] = Oracle(suite.structure, context.workspace).expected(golden.data)
    elif suite.labels and golden.reference:
        derived["reference"] = read_label(golden.reference, suite.labels) or golden.reference
    elif golden.reference_context_ids and has_catalog(suite, context):
        catalog = catalog_of(suite, context)
        if unknown := sorted(set(golden.reference_context_ids) - catalog.by_id.keys()):
            raise HarnessError(f"The catalog has no entry '{unknown[0]}' to be the evidence.")
        entries = [catalog.by_id[name] for name in golden.reference_context_ids]
        if golden.reference and not golden.reference_contexts:
            claims, terms = claims_in(golden.reference, catalog.language), catalog.language.terms
            quotations = [
                (claim, max(entries, key=lambda entry: len(set(terms(claim)) & set(terms(entry.content)))))
                for claim in claims
            ]
            derived = evidence_fields(quotations, golden.user_input, catalog.language) | {
                "reference_context_ids": golden.reference_context_ids
            }
    golden = Golden.model_validate(golden.to_json() | derived)
    if problem := next(check.unsound(golden, suite), None):
        raise HarnessError(f"The golden {problem.kind.replace('_', ' ')}. {problem.message}")
    return golden


def add(golden: Golden, path: Path, context: Context) -> Golden:
    with store.editing(context.workspace, path) as draft:
        check.refuse_duplicate(golden, draft.goldens, context.config)
        stamped = draft.stamped(golden)
        draft.add(stamped)
    return stamped
