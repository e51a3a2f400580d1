"""Measures `goldens check --pin`: `python -m benchmarks.pins GOLDENS CATALOG [COUNT]`.

The goldens' own evidence is taken away, and found again. A quotation is right if it overlaps one of those that the
golden had or, where it had only entry ids, if it is in one of those entries. The baseline quotes, for each fact, the
sentence with most of its words in the entry that BM25 ranks first.
"""

import sys
import time
from pathlib import Path

from benchmarks.common import print_table, scratch
from harness.formats.importing.goldens import read_goldens
from harness.goldens.pin import claims_in, find_evidence
from harness.goldens.quoting import by_words
from harness.planning.engine import working
from harness.planning.plan import plan_of
from harness.planning.spec import RunSpec
from harness.records import Golden
from harness.retrieval.evidence import Catalog
from harness.retrieval.library import catalog_of
from harness.text.phrases import has_phrase


def is_right(quote: str, golden: Golden, catalog: Catalog) -> bool:
    if golden.reference_contexts:
        return any(has_phrase(quote, own) or has_phrase(own, quote) for own in golden.reference_contexts)
    return any(catalog.holding(quote, golden.reference_context_ids))


def likeliest(golden: Golden, catalog: Catalog) -> list[str]:
    quotes = []
    for claim in claims_in(golden, catalog.language):
        entries = catalog.likeliest(f"{golden.user_input} {claim}", 1)
        quotes += [one.quotes[0] for one in list(by_words(claim, golden.user_input, entries, catalog.language))[:1]]
    return quotes


def main(file: Path, documents: Path, count: int) -> None:
    goldens = {one.id: one for one in read_goldens(file) if one.reference and one.has_evidence}
    goldens = dict(list(goldens.items())[-count:])
    with scratch() as folder:
        plan = plan_of(RunSpec(workspace=folder, catalog=documents.resolve()))
        with working(plan) as context:
            catalog = catalog_of(plan.config.suites[plan.suite], context)
            start = time.process_time()
            pins = find_evidence([golden.without_evidence() for golden in goldens.values()], context)
            seconds = (time.process_time() - start) / len(goldens)
    found = {
        "the judge": {name: fields["reference_contexts"] for name, fields in pins.sure.items()},
        "shared words": {name: likeliest(golden, catalog) for name, golden in goldens.items()},
    }
    lines = []
    for method, quotes in found.items():
        right = [is_right(quote, goldens[name], catalog) for name, own in quotes.items() for quote in set(own)]
        lines.append([method, f"{len(quotes)} of {len(goldens)}", f"{sum(right)} of {len(right)}"])
    print_table(["Chosen by", "Goldens pinned", "Quotations right"], lines)
    print(
        f"{len(pins.doubtful)} doubtful, {len(pins.unsupported)} unsupported; {seconds:.2f} s of processor time each."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else sys.maxsize)
