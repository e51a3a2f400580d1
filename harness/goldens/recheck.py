"""Has the judge read the evidence that goldens have already."""

from collections.abc import Iterator, Sequence

from harness.goldens.pin import claims_in, support
from harness.goldens.quoting import under_its_heading
from harness.records import Golden
from harness.retrieval.evidence import Catalog
from harness.retrieval.library import catalog_of
from harness.runtime.context import Context


def _as_read(quotes: Sequence[str], golden: Golden, catalog: Catalog) -> str:
    """Quotations under the titles and headings that they have in the catalog."""

    def placed(quote: str) -> str:
        entry = next(catalog.holding(quote, golden.reference_context_ids), None) or next(catalog.holding(quote), None)
        return under_its_heading(entry, quote, catalog.language) if entry else quote

    return "\n".join(map(placed, quotes))


def _readings(golden: Golden, catalog: Catalog) -> Iterator[tuple[str, str]]:
    """Each way in which the golden's evidence can count as retrieved: how to name it, and its text."""
    quotes = golden.reference_contexts
    if not quotes:
        entries = [catalog.by_id[name] for name in golden.reference_context_ids if name in catalog.by_id]
        yield f"The entry {', '.join(golden.reference_context_ids)}", "\n".join(entry.content for entry in entries)
        return
    yield f'The evidence "{" … ".join(quotes)}"', _as_read(quotes, golden, catalog)
    for quote in quotes:
        for other in golden.other_places.get(quote, ()):
            swapped = [other if own == quote else own for own in quotes]
            yield f'The other place "{other}"', _as_read(swapped, golden, catalog)


def wrong_evidence(goldens: Sequence[Golden], context: Context) -> dict[str, str]:
    """By golden id, the first piece of evidence that does not bear out the reference."""
    trials, names = [], []
    for golden in goldens:
        catalog = catalog_of(context.config.suite_of(golden), context)
        for name, text in _readings(golden, catalog) if golden.has_evidence else ():
            for claim in claims_in(golden, catalog.language):
                trials.append((golden, claim, text))
                names.append(name)
    wrong: dict[str, str] = {}
    for (golden, claim, _), name, sureness in zip(trials, names, support(trials, context, carefully=True), strict=True):
        if not sureness:
            wrong.setdefault(golden.id, f'{name} does not bear out "{claim}".')
    return wrong
