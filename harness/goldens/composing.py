"""Makes a golden of a person's fields, and adds it to the set."""

import logging
from pathlib import Path

from harness.config import Suite
from harness.errors import HarnessError, choices
from harness.formats.importing.goldens import build
from harness.formats.loading.rows import Row
from harness.goldens import check, store, variants
from harness.goldens.oracle import Oracle
from harness.goldens.pin import find_evidence
from harness.metrics.replies import read_label
from harness.records import Golden, Json
from harness.retrieval.evidence import Catalog
from harness.retrieval.library import catalog_of, has_catalog
from harness.runtime.context import Context

log = logging.getLogger(__name__)


def compose(fields: Json, context: Context) -> Golden:
    """A golden that can both pass and fail. Its oracle gives its `expected`, and its entries their quotations."""
    golden = build(Golden, Row("The new golden", fields), fields)
    suite = context.config.suite_of(golden)
    derived: Json = {}
    if golden.variant_of:
        return golden
    if suite.structure:
        if golden.data is None:
            raise HarnessError(f"A golden of the suite '{golden.suite}' needs `data` for its oracle.")
        derived["expected"] = Oracle(suite.structure, context.workspace).expected(golden.data)
    elif suite.labels and golden.reference:
        derived["reference"] = read_label(golden.reference, suite.labels) or golden.reference
    elif golden.has_evidence and has_catalog(suite, context):
        catalog = catalog_of(suite, context)
        refuse_unknown_evidence(golden, None, suite, catalog)
        derived = {} if golden.reference_contexts else _quotations(golden, catalog, context)
    golden = Golden.model_validate(golden.to_json() | derived)
    if problem := next(check.unsound(golden, suite), None):
        raise HarnessError(f"The golden {problem.kind.replace('_', ' ')}. {problem.message}")
    return golden


def refuse_unknown_evidence(golden: Golden, before: Golden | None, suite: Suite, catalog: Catalog) -> None:
    """Checks the evidence that was just given. A target's own documents may have other wordings than the catalog's."""
    for name in golden.reference_context_ids:
        if name not in catalog.by_id and not (before and name in before.reference_context_ids):
            raise HarnessError(f"The catalog has no entry '{name}' to be the evidence. {choices(name, catalog.by_id)}")
    for quote in golden.reference_contexts:
        if not (before and quote in before.reference_contexts) and not any(catalog.holding(quote)):
            told = f'The catalog does not hold "{quote[:200]}"'
            if not suite.target:
                raise HarnessError(f"{told}, so it cannot be evidence.")
            log.warning("%s. It is found only if your application retrieves those very words.", told)


def _quotations(golden: Golden, catalog: Catalog, context: Context) -> Json:
    """The sentences of the named entries that surely bear the reference out. Otherwise only the entries are kept."""
    named = golden.reference_context_ids
    if not golden.reference or golden.expect != "answer":
        return {}
    pins = find_evidence([golden], context, {golden.id: [catalog.by_id[name] for name in named]})
    if golden.id in pins.sure:
        return pins.sure[golden.id] | {"reference_context_ids": named}
    lacking = pins.unsupported.get(golden.id)
    finding = f'finds nothing there that bears out "{lacking[0]}"' if lacking else "is sure of no quotation there"
    log.warning("Only the entry %s is recorded as evidence, since the judge %s.", ", ".join(named), finding)
    return {}


def evidence_told(golden: Golden) -> str:
    """What is said of a golden's quotations whenever it is added, so that none is recorded unseen."""
    return " ".join(f'Evidence: "{quote}"' for quote in golden.reference_contexts)


def add(golden: Golden, path: Path, context: Context) -> Golden:
    with store.editing(context.workspace, path) as draft:
        if lost := variants.orphans([*draft.goldens, golden]).get(golden.id):
            raise HarnessError(lost)
        check.refuse_duplicate(golden, draft.goldens, context.config)
        stamped = draft.stamped(golden)
        draft.add(stamped)
    return stamped
