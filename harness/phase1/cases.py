"""Makes test cases: asks a suite's target each golden's question, and then looks for the golden's evidence."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from harness.phase1.application import Application
from harness.phase1.base import Answer, Done, Target
from harness.phase1.leaks import without_credentials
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


@dataclass
class _Played:
    """A conversation as it has gone: the earlier questions, and the application's own replies."""

    opening: list[Json] = field(default_factory=list)
    turns: list[list[Json]] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)

    def add(self, turn: TestCase) -> None:
        if not self.turns:
            self.opening, self.messages = [message.to_json() for message in turn.history], list(turn.history)
        replies = [] if turn.response is None else [{"role": "assistant", "content": without_thinking(turn.response)}]
        self.turns.append([{"role": "user", "content": turn.user_input}, *replies])
        self.messages += read_history(self.turns[-1])

    def leading_to(self, golden: Golden) -> Golden:
        return golden.model_copy(update={"history": read_history(recent(self.opening, self.turns))})


class CaseMaker:
    def __init__(self, name: str, context: Context, *, retrieval_only: bool) -> None:
        self.name = name
        self.suite = suite = context.config.suites[name]
        self._found_alone: dict[str, str] = {}
        self._conversations: dict[tuple[str, int], _Played] = {}
        self.target: Target = (
            Application(name, suite.target, context, answers=not retrieval_only)
            if suite.target
            else Pipeline(name, context, generates=not retrieval_only)
        )

    def run(self, tasks: Sequence[Task], save: Save, done: Mapping[tuple[str, int], TestCase] | None = None) -> None:
        """A conversation's turns are played in order. `done` has the earlier turns of some, and `save` adds to it."""
        by_number: dict[int, list[Task]] = defaultdict(list)
        for task in tasks:
            by_number[max(task[0].turn_number, 1)].append(task)
        for number in sorted(by_number):
            ready = []
            for golden, repeat in by_number[number]:
                before = (done or {}).get((f"{golden.unit}#{number - 1}", repeat))
                if before and before.error:
                    save(self._case(golden, repeat, Answer({"error": "An earlier turn of the conversation failed."})))
                elif before:
                    ready.append((self._played(golden, repeat, done or {}).leading_to(golden), repeat))
                else:
                    ready.append((golden, repeat))
            if ready:
                self._try_alone([golden for golden, _ in ready if golden.earlier_messages])
                self.target.answer(self.requests(ready), self.saving(ready, save))

    def _played(self, golden: Golden, repeat: int, done: Mapping[tuple[str, int], TestCase]) -> _Played:
        """The conversation up to a turn. Each earlier turn is read once."""
        played = self._conversations.setdefault((golden.unit, repeat), _Played())
        while len(played.turns) < golden.turn_number - 1:
            played.add(done[f"{golden.unit}#{len(played.turns) + 1}", repeat])
        return played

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

    def requests(self, tasks: Sequence[Task]) -> list[TargetInput]:
        """The application gets all of a conversation, though a case keeps only its recent turns."""
        structured = self.suite.kind == "structured"
        return [
            TargetInput(
                golden.user_input,
                golden.data,
                structured=structured,
                repeat=repeat,
                history=tuple(
                    played.messages if (played := self._conversations.get((golden.unit, repeat))) else golden.history
                ),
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
        case = TestCase.model_validate(fields)
        return without_credentials(case) if case.must_not_include else case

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
