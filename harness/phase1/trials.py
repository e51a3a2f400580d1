"""Tries another retrieval setting on some goldens, in memory. Nothing is generated, judged or stored."""

from collections.abc import Sequence
from dataclasses import replace

from harness import config as configs
from harness.phase1.cases import CaseMaker
from harness.records import Golden, Json, TestCase, golden_fields
from harness.runtime.context import Context


def retrieve_with(changes: Json, suite: str, goldens: Sequence[Golden], context: Context) -> dict[str, TestCase]:
    """The cases that a suite of the built-in pipeline would retrieve with some of its keys changed, by id."""
    config = configs.apply(context.config, changes.items(), [suite])
    maker = CaseMaker(suite, replace(context, config=config), retrieval_only=True)
    cases: dict[str, TestCase] = {}
    tasks = [(Golden.model_validate(golden_fields(golden)), 0) for golden in goldens]
    maker.target.answer(maker.requests(tasks), maker.saving(tasks, lambda case: cases.update({case.id: case})))
    return cases


def has_all_evidence(case: TestCase, top_k: int | None = None) -> bool:
    """Whether a case's contexts, or the first `top_k` of its ranking, hold all that its answer needs."""
    depth = top_k or len(case.retrieved_contexts or ())
    return case.evidence_rank is not None and case.evidence_rank <= depth
