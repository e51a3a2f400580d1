"""A golden, and the test case that phase 1 makes of it."""

from typing import Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from harness.records import conversations
from harness.records.base import Json, Record, digest
from harness.records.conversations import TURN, Criterion, Message, TextOrCriterion, Turn
from harness.records.exchange import Exchange, ExpectedCall, ToolCall, read_call

Split = Literal["dev", "test", "holdout"]

GRADES = "reference_context_grades"
UNREAD = "unread_fields"  # holds the values that stood under our names and mean something else
EVIDENCE_FIELDS = ("reference_contexts", "reference_context_ids")
CONVERSATION_FIELDS = ("history", "turns", "criteria")
TOOL_FIELDS = ("expected_tools", "forbidden_tools", "max_tool_calls")
EXPECTATION_FIELDS = (
    "reference",
    "also_correct",
    *EVIDENCE_FIELDS,
    "expected_facts",
    "min_score",
    "must_include",
    "must_not_include",
    "preferably_includes",
    "expect",
    "expected",
)


class Golden(Record):
    """A question with a known right answer. Unknown fields are carried along."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    id: str = Field(description="Unique name. Derived from the question when left out.")
    user_input: str = Field(description="The question or message.")
    reference: str | None = Field(default=None, description="The expected answer or label.")
    also_correct: list[str] = Field(
        default_factory=list, description="Other acceptable answers; the best match counts."
    )
    reference_contexts: list[str] = Field(default_factory=list, description="Evidence, as quotations from the catalog.")
    reference_context_ids: list[str] = Field(default_factory=list, description="Evidence, as catalog entry ids.")
    other_places: dict[str, list[str]] = Field(
        default_factory=dict, description="For a quotation or an entry id of the evidence, others that count as well."
    )
    whole_quotes: bool = Field(
        default=False, description="The quotations are whole sentences, so words added to one make it stale."
    )
    expected_facts: list[str] = Field(default_factory=list, description="Phrases to mention.")
    min_score: float | None = Field(default=None, ge=0, le=1, description="The share of the facts that passes.")
    must_include: list[str] = Field(default_factory=list, description="Phrases that the response must hold.")
    must_not_include: list[str] = Field(default_factory=list, description="Phrases that the response must not hold.")
    preferably_includes: list[str] = Field(
        default_factory=list, description="Phrases that are reported and never fail a case."
    )
    expect: Literal["answer", "abstain", "refuse"] = Field(default="answer", description="The right behaviour.")
    criteria: list[TextOrCriterion] = Field(
        default_factory=list,
        description="What a chat judge must find true of the response: texts, or rubrics with `levels`.",
    )
    history: list[Message] = Field(
        default_factory=list, description="The messages before `user_input`, each with a `role` and `content`."
    )
    turns: list[Turn] = Field(
        default_factory=list,
        description="A conversation to play: each turn has a `user_input` and expectations of its own.",
    )
    expected_tools: list[ExpectedCall] | None = Field(
        default=None, description="The calls to make: names, or a `name` with the `arguments` that must match."
    )
    forbidden_tools: list[str] | str = Field(
        default_factory=list, description="Tools that must not be called, with `*` for any text."
    )
    max_tool_calls: int | None = Field(default=None, ge=0, description="The most tool calls to make.")
    data: Any = Field(default=None, description="A structured input.")
    expected: Json | None = Field(default=None, description="The result that the suite's oracle gives for `data`.")
    variant_of: str | None = Field(default=None, description="The golden whose expectations and split it takes.")
    variant_kind: str | None = Field(default=None, description="How a variant differs, such as `typo`.")
    suite: str | None = Field(default=None, description="A suite of the config; its first by default.")
    tags: list[str] = Field(default_factory=list, description="Labels to select and summarise by.")
    split: Split = Field(default="dev", description="Holdout goldens run only when asked for.")
    metric_focus: str | None = Field(default=None, description="The metric that it was written for; a label only.")
    reason: str | None = Field(default=None, description="Why this golden exists.")
    added_by: str | None = Field(default=None, description="Who added it.")
    added_at: str | None = Field(default=None, description="When it was added.")
    source: Any = Field(default=None, description="Where it came from.")

    @model_validator(mode="before")
    @classmethod
    def _listed_alternatives(cls, values: Any) -> Any:
        """A piece of evidence may be written as a list of its places. Other tools read only a flat list."""
        for name in EVIDENCE_FIELDS if isinstance(values, dict) else ():
            given = values.get(name)
            if isinstance(given, list) and any(isinstance(item, list) for item in given):
                lists = [item if isinstance(item, list) else [item] for item in given if item != []]
                places = {str(first): others for first, *others in lists if others}
                values = values | {
                    name: [own[0] for own in lists],
                    "other_places": places | values.get("other_places", {}),
                }
        return values

    def places_of(self, evidence: str) -> list[str]:
        """A quotation or an entry id, and all that count in its place."""
        return [evidence, *(other for other in self.other_places.get(evidence, ()) if other.strip())]

    @property
    def earlier_messages(self) -> list[Message]:
        """What the user and the assistant said before the question."""
        return conversations.spoken(self.history) if self.history else []

    @property
    def stated_criteria(self) -> list[Criterion]:
        return [Criterion(text=item) if isinstance(item, str) else item for item in self.criteria]

    @property
    def expected_calls(self) -> list[ToolCall] | None:
        return None if self.expected_tools is None else list(map(read_call, self.expected_tools))

    @property
    def forbidden_names(self) -> list[str]:
        given = [self.forbidden_tools] if isinstance(self.forbidden_tools, str) else self.forbidden_tools
        return [name.strip() for name in given if name.strip()]

    @property
    def tool_expectations(self) -> list[Any]:
        """Empty for a golden that says nothing of tools."""
        stated = [self.expected_calls, self.forbidden_names or None, self.max_tool_calls]
        return [] if stated == [None] * len(stated) else stated

    @property
    def grades(self) -> dict[str, int]:
        """How relevant each entry of its evidence is, where a test collection says."""
        given = (self.model_extra or {}).get(GRADES)
        return given if isinstance(given, dict) and all(isinstance(grade, int) for grade in given.values()) else {}

    @property
    def turn_number(self) -> int:
        """From 1 for a turn of a conversation that is played, and 0 for any other."""
        return int(self.model_extra[TURN]["number"]) if self.model_extra and TURN in self.model_extra else 0

    @property
    def unit(self) -> str:
        """What passes or fails as one: the golden, or the conversation that it is a turn of."""
        return str(self.model_extra[TURN]["of"]) if self.model_extra and TURN in self.model_extra else self.id

    @property
    def family(self) -> str:
        """What counts once in intervals and tests: a golden with all of its turns and variants."""
        return self.variant_of or self.unit

    @property
    def references(self) -> list[str]:
        """Every acceptable answer, the reference first."""
        return [text for text in (self.reference, *self.also_correct) if text and text.strip()]

    @property
    def has_evidence(self) -> bool:
        return bool(self.reference_contexts or self.reference_context_ids)

    def _other_turns(self) -> list[Any]:
        return conversations.other_turns(self.history, self.turns, is_played=bool(self.turn_number))

    def input_hash(self) -> str:
        """Identifies what the application is given."""
        return digest(self.user_input, self.data, *self._other_turns())

    def without_evidence(self) -> Self:
        return self.model_copy(update={name: [] for name in EVIDENCE_FIELDS} | {"other_places": {}})

    def content_hash(self) -> str:
        """Identifies what is asked and expected. Tags, splits and notes don't count."""
        added = self._other_turns()
        if self.turns:
            added.append(self.turns)
        if self.criteria:
            added.append(self.criteria)
        if self.grades:
            added.append(self.grades)
        if self.other_places:
            added.append(self.other_places)
        added += self.tool_expectations
        return digest(self.user_input, self.data, [getattr(self, name) for name in EXPECTATION_FIELDS], *added)


class TestCase(Exchange, Golden):
    """A golden with what the application did."""

    model_config = Golden.model_config
    __test__: ClassVar[bool] = False  # keeps pytest from collecting it

    repeat: int = Field(default=0, ge=0)
    prompt: str | None = None
    cached: bool = False
    truncated: bool = False
    context_tokens: int | None = None
    evidence_rank: int | None = None
    evidence_in_catalog: bool | None = None
    phrases_not_in_catalog: list[str] | None = None
    standalone_question: str | None = None
    history_ignored: bool = False
    trace_missing: bool = False
    earlier_evidence: list[str] | None = None
    earlier_tool_calls: list[ToolCall] | None = None
    earlier_calls_unknown: bool = False
    phrases_before_hiding: dict[str, bool] | None = None
    server_refusal: str | None = None
    dropped_options: list[str] | None = None

    @property
    def key(self) -> tuple[str, int]:
        return self.id, self.repeat

    @property
    def calls_so_far(self) -> list[ToolCall] | None:
        """The case's tool calls, after those of earlier turns if its expectations are the whole conversation's.

        None if those of any turn are unknown.
        """
        return None if self.tool_calls is None or self.earlier_calls_unknown else self.known_calls

    @property
    def known_calls(self) -> list[ToolCall]:
        return [*(self.earlier_tool_calls or ()), *(self.tool_calls or ())]

    @property
    def own_evidence(self) -> list[str] | None:
        """The case's contexts and its tools' results. None if the application showed neither."""
        results = [text for call in self.tool_calls or () if (text := call.result_text)]
        return [*(self.retrieved_contexts or ()), *results] if results else self.retrieved_contexts

    @property
    def evidence(self) -> list[str] | None:
        """All that the response may rest on: those, and what earlier turns have shown."""
        if self.earlier_evidence is None:
            return self.own_evidence
        return [*(self.own_evidence or ()), *self.earlier_evidence]

    @property
    def is_due_to_answer(self) -> bool:
        """Whether declining is a failure. Asking back in the middle of a recorded conversation is none."""
        is_open = self.turn_number and not self.model_fields_set.intersection(EXPECTATION_FIELDS)
        asks_back = is_open and (self.model_extra or {})[TURN].get("goes_on") and "?" in (self.response or "")
        return self.expect == "answer" and not asks_back

    def with_golden(self, golden: Golden) -> Self:
        """This result under the expectations of `golden`, which asks the same question."""
        kept = {*RESULT_FIELDS, "history"} if self.turn_number else set(RESULT_FIELDS)
        kept -= {
            "earlier_evidence",
            "earlier_tool_calls",
            "earlier_calls_unknown",
        }  # which each scoring works out again
        if any(
            getattr(self, name) != getattr(golden, name) for name in ("reference", *EVIDENCE_FIELDS, "other_places")
        ):
            kept -= {"evidence_rank", "standalone_question", "evidence_in_catalog"}
        result = {name: value for name, value in self.to_json().items() if name in kept}
        return self.model_validate(golden_fields(golden) | {"suite": self.suite} | result)


RESULT_FIELDS = tuple(name for name in TestCase.model_fields if name not in Golden.model_fields)


def golden_fields(golden: Golden) -> Json:
    """A golden's fields without any result that an imported file carried along."""
    return {name: value for name, value in golden.to_json().items() if name not in RESULT_FIELDS}
