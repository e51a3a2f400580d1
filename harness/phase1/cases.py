"""Makes test cases: asks a suite's target each golden's question, and then looks for the golden's evidence."""

from collections.abc import Callable, Sequence

from harness.phase1.application import Application
from harness.phase1.base import Answer, Done, Target
from harness.phase1.outputs import Output, Request
from harness.phase1.pipeline import Pipeline
from harness.records import Golden, Json, TestCase, golden_fields
from harness.retrieval import evidence
from harness.retrieval.search import Ranking
from harness.runtime.context import Context
from harness.text.phrases import has_phrase
from harness.text.words import estimate_tokens

Task = tuple[Golden, int]  # a golden, and which repeat of it
Save = Callable[[TestCase], None]
_EMPTY = Output().model_dump(exclude={"truncated", "server_refusal", "dropped_options"})


class CaseMaker:
    def __init__(self, name: str, context: Context, *, retrieval_only: bool) -> None:
        self.name = name
        self.suite = suite = context.config.suites[name]
        self.target: Target = (
            Application(name, suite.target, context)
            if suite.target
            else Pipeline(name, context, generates=not retrieval_only)
        )

    def run(self, tasks: Sequence[Task], save: Save) -> None:
        if tasks:
            self.target.answer(self.requests(tasks), self.saving(tasks, save))

    def requests(self, tasks: Sequence[Task]) -> list[Request]:
        structured = self.suite.kind == "structured"
        return [
            Request(golden.user_input, golden.data, structured=structured, repeat=repeat) for golden, repeat in tasks
        ]

    def saving(self, tasks: Sequence[Task], save: Save) -> Done:
        return lambda index, answer: save(self._case(*tasks[index], answer))

    def _case(self, golden: Golden, repeat: int, answer: Answer) -> TestCase:
        fields: Json = golden_fields(golden) | {"suite": self.name, "repeat": repeat} | _EMPTY | answer.fields
        if fields["retrieved_contexts"] is not None:
            fields["context_tokens"] = sum(map(estimate_tokens, fields["retrieved_contexts"]))
        if fields["latency_s"] is not None:
            fields["latency_s"] = round(fields["latency_s"], 6)
        if answer.ranking and self.suite.kind == "rag" and golden.expect == "answer":
            fields |= self._whereabouts(golden, answer.ranking)
        return TestCase.model_validate(fields)

    def _whereabouts(self, golden: Golden, ranking: Ranking) -> Json:
        """Where the golden's evidence and phrases are, if not in the contexts."""
        texts, catalog = [item.text for item in ranking.chunks], self.target.catalog
        found: Json = {}
        if rank := evidence.deepest_rank(golden, texts, [item.entry_id for item in ranking.chunks]):
            found["evidence_rank"] = rank
        elif catalog and (present := catalog.has_evidence(golden)) is not None:
            found["evidence_in_catalog"] = present
        shown = "\n".join(texts[: ranking.shown])
        unseen = [phrase for phrase in golden.expected_facts + golden.must_include if not has_phrase(shown, phrase)]
        if catalog and (lacking := catalog.lacking(unseen)):
            found["phrases_not_in_catalog"] = lacking
        return found
