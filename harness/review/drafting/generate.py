"""Drafts candidates from the sections of the catalog that the goldens cover least."""

from collections import Counter
from collections.abc import Sequence

from harness.analysis.summary import total_usage
from harness.errors import HarnessError
from harness.goldens.coverage import untested_entries
from harness.goldens.similar import setting
from harness.records import Candidate, Golden, Json
from harness.retrieval.library import catalog_of
from harness.review import queue
from harness.review.drafting.chat_writer import ChatWriter
from harness.review.drafting.drafts import REASONS, Draft
from harness.review.drafting.sections import Sections
from harness.review.drafting.small_writer import SmallWriter
from harness.runtime.context import Context
from harness.runtime.events import listening, progress

MODEL_WRITTEN = "model-written"
_REAL_QUESTIONS = 5


def _real_questions(goldens: Sequence[Golden]) -> list[str]:
    """People's own questions, those from production first. The test and holdout splits are not shown to a writer."""
    real = [one for one in goldens if MODEL_WRITTEN not in one.tags and not one.variant_of and one.split == "dev"]
    real.sort(key=lambda golden: golden.source is None)
    return [golden.user_input[:200] for golden in real[:_REAL_QUESTIONS]]


def generate(goldens: Sequence[Golden], name: str, context: Context, count: int) -> Json:
    """Each batch is queued as soon as it is checked, so stopping loses little."""
    config = context.config
    suite = config.suite(name)
    if suite.kind != "rag":
        raise HarnessError(f"Goldens can be drafted only for a RAG suite, and '{name}' is a {suite.kind} suite.")
    catalog = catalog_of(suite, context)
    waiting = [Golden.model_validate(item.to_json()) for item in queue.Queue(context.workspace).candidates]
    known = [golden for golden in (*goldens, *waiting) if (golden.suite or config.first_suite) == name]
    sections = Sections(catalog)
    chosen = sections.least_covered(known, count, config.seed)
    writer = (
        SmallWriter(name, suite, sections, context)
        if suite.generator.is_local
        else ChatWriter(name, suite, sections, _real_questions(known), context)
    )
    drafts: list[Draft] = []
    with progress("Drafting goldens", len(chosen)) as advance:
        for start in range(0, len(chosen), writer.batch_size):
            with listening(lambda event: None):  # one bar stands for all the steps
                batch = writer.write(chosen[start : start + writer.batch_size])
            _queue(batch, goldens, name, context)
            drafts += batch
            advance(len(batch))
    dropped = Counter(draft.dropped for draft in drafts)
    return {
        "untested_entries": len(untested_entries(known, catalog)),
        "drafted": len(drafts),
        "added": dropped[None],
        **{reason: dropped[reason] for reason in REASONS},
        "kinds": dict(Counter(draft.kind for draft in drafts if not draft.dropped)),
        "calls": len(writer.spent),
        "usage": total_usage(writer.spent),
    }


def _queue(drafts: Sequence[Draft], goldens: Sequence[Golden], name: str, context: Context) -> None:
    config = context.config
    with queue.editing(context.workspace) as review:
        known, queued = review.known(goldens, name, config.first_suite), review.waiting(name, config.first_suite)
        for draft in drafts:
            if draft.dropped or not (golden := draft.golden):
                continue
            asked = golden.user_input, setting(golden)
            if known.find(*asked) or queued.find(*asked) is not None:
                draft.dropped = "duplicate"
                continue
            queued.add(*asked, len(review.candidates))
            pages = ", ".join(dict.fromkeys(section.entry.id for section in draft.sources))
            notes = {
                "tags": [MODEL_WRITTEN, draft.kind],
                "reason": f"Drafted from {pages}.",
                "source": f"{MODEL_WRITTEN} by {config.suites[name].generator.model}",
            }
            review.candidates.append(Candidate.model_validate(golden.to_json() | notes | {"count": 1}))
