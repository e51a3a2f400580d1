"""Makes test cases: asks a suite's target each golden's question, and then looks for the golden's evidence."""

from collections.abc import Callable, Mapping, Sequence

from harness.phase1.application import Application
from harness.phase1.base import Answer, Done, Target
from harness.phase1.outputs import TargetInput
from harness.phase1.pipeline import Pipeline
from harness.records import Golden, Json, Message, TestCase, golden_fields
from harness.records.conversations import read_history, recent
from harness.retrieval import evidence
from harness.retrieval.follow_ups import Query, standing_alone
from harness.retrieval.search import CatalogSearch, Ranking
from harness.runtime.context import Context
from harness.text import detection
from harness.text.language import Language
from harness.text.phrases import has_phrase
from harness.text.thinking import without_thinking
from harness.text.words import estimate_tokens

Task = tuple[Golden, int]  # a golden, and which repeat of it
Save = Callable[[TestCase], None]
_EMPTY = dict.fromkeys(("response", "retrieved_contexts", "retrieved_context_ids", "latency_s", "usage", "error"))


class CaseMaker:
    def __init__(self, name: str, context: Context, *, retrieval_only: bool) -> None:
        self.name = name
        self.suite = suite = context.config.suites[name]
        self._found_alone: dict[str, str] = {}
        self.target: Target = (
            Application(name, suite.target, context, answers=not retrieval_only)
            if suite.target
            else Pipeline(name, context, generates=not retrieval_only)
        )

    def run(self, tasks: Sequence[Task], save: Save, done: Mapping[tuple[str, int], TestCase] | None = None) -> None:
        """A conversation's turns are played in order. `done` has the earlier turns of some, and `save` adds to it."""
        for number in sorted({max(golden.turn_number, 1) for golden, _ in tasks}):
            ready = []
            for golden, repeat in (task for task in tasks if max(task[0].turn_number, 1) == number):
                before = (done or {}).get((f"{golden.unit}#{number - 1}", repeat))
                if before and before.error:
                    save(self._case(golden, repeat, Answer({"error": "An earlier turn of the conversation failed."})))
                else:
                    ready.append((_after(golden, _played(golden, repeat, done or {})) if before else golden, repeat))
            if ready:
                self._try_alone([golden for golden, _ in ready if golden.earlier_messages])
                self.target.answer(self.requests(ready, done), self.saving(ready, save))

    def _try_alone(self, follow_ups: list[Golden]) -> None:
        """Notes those whose evidence a stand-alone question finds. The target's own answer never sees that search."""
        search = self.target.search if isinstance(self.target, Pipeline) else None
        asked = [(golden, text) for golden in follow_ups if (text := standing_alone(golden, self._language(golden)))]
        if asked and isinstance(search, CatalogSearch) and self.suite.kind == "rag":
            search.prepare()
            for (golden, text), ranking in zip(asked, search.rank([Query(text) for _, text in asked]), strict=True):
                shown = ranking.chunks[: ranking.shown]
                if evidence.deepest_rank(
                    golden, [item.text for item in shown], [item.entry_id for item in shown], self._language(golden)
                ):
                    self._found_alone[golden.id] = text

    def _language(self, golden: Golden) -> Language:
        catalog = self.target.catalog
        return catalog.language if catalog else detection.of_case([golden.user_input, *golden.references], ())

    def requests(
        self, tasks: Sequence[Task], done: Mapping[tuple[str, int], TestCase] | None = None
    ) -> list[TargetInput]:
        """The application gets all of a conversation, though a case keeps only its recent turns."""
        structured = self.suite.kind == "structured"
        return [
            TargetInput(
                golden.user_input,
                golden.data,
                structured=structured,
                repeat=repeat,
                history=tuple(_whole_history(golden, _played(golden, repeat, done or {}))),
            )
            for golden, repeat in tasks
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
        whereabouts: Json = {}
        if rank := evidence.deepest_rank(
            golden, texts, [item.entry_id for item in ranking.chunks], self._language(golden)
        ):
            whereabouts["evidence_rank"] = rank
        elif catalog and (present := catalog.has_evidence(golden)) is not None:
            whereabouts["evidence_in_catalog"] = present
        if golden.id in self._found_alone and (not rank or rank > len(texts[: ranking.shown])):
            whereabouts["standalone_question"] = self._found_alone[golden.id]
        shown = "\n".join(texts[: ranking.shown])
        unseen = [phrase for phrase in golden.expected_facts + golden.must_include if not has_phrase(shown, phrase)]
        if catalog and (lacking := catalog.lacking(unseen)):
            whereabouts["phrases_not_in_catalog"] = lacking
        return whereabouts


def _played(golden: Golden, repeat: int, done: Mapping[tuple[str, int], TestCase]) -> list[TestCase]:
    """The turns before this one, as they went."""
    keys = [(f"{golden.unit}#{number}", repeat) for number in range(1, golden.turn_number)]
    return [done[key] for key in keys] if all(key in done for key in keys) else []


def _messages_of(turn: TestCase) -> list[Json]:
    replies = [] if turn.response is None else [{"role": "assistant", "content": without_thinking(turn.response)}]
    return [{"role": "user", "content": turn.user_input}, *replies]


def _after(golden: Golden, played: Sequence[TestCase]) -> Golden:
    """A turn with the conversation as it went: the earlier questions and the application's own replies."""
    history = recent([message.to_json() for message in played[0].history], [_messages_of(turn) for turn in played])
    return golden.model_copy(update={"history": read_history(history)})


def _whole_history(golden: Golden, played: Sequence[TestCase]) -> list[Message]:
    if not played:
        return golden.history
    return read_history([*played[0].history, *(one for turn in played for one in _messages_of(turn))])
