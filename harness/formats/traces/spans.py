"""What every tool's records are reduced to, and how a question or an answer is found in a payload."""

import inspect
import json
import math
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from harness.formats import replies
from harness.formats.importing import conversations
from harness.formats.importing.fields import TEXT_WORDS
from harness.formats.loading import cells
from harness.formats.loading.rows import field_name
from harness.formats.messages import as_history, read_messages
from harness.formats.traces import feedback
from harness.records import Json

_QUESTION_KEYS = (
    "question",
    "user_input",
    "query",
    "input",
    "message",
    "messages",
    "prompt",
    "text",
    "content",
    "kwargs",
    "args",
    "inputs",
    "contents",
    "state",
    "request",
)
_ANSWER_KEYS = (
    "answer",
    "response",
    "output",
    "result",
    "messages",
    "choices",
    "generations",
    "message",
    "text",
    "content",
    "completion",
    "candidates",
    "outputs",
    "generation",
    "kwargs",
)
_TEXT_KEYS = ("page_content", "pageContent", "document.content", "content", "text", "document", "kwargs")
_NOT_SAID = ("tool_result", "tool_use", "tool_call", "tool_call_response", "function_call", "reasoning", "thinking")
# The kinds of step that neither call a tool nor retrieve, in any tracing tool.
_PLAIN_KINDS = ("", "none", "unknown", "span", "event", "chain", "agent", "workflow", "task", "guardrail", "evaluator",
                "memory", "invoke_agent", "create_agent", "invoke_workflow")  # fmt: skip
_SESSION_KEYS = (
    "session_id",
    "conversation_id",
    "thread_id",
    "chat_id",
    "gen_ai_conversation_id",
    "traceloop_association_properties_session_id",
    "traceloop_association_properties_chat_id",
    "langfuse_session_id",
)
_COUNTS = {
    **dict.fromkeys(
        (
            "input_tokens",
            "prompt_tokens",
            "gen_ai.usage.input_tokens",
            "gen_ai.usage.prompt_tokens",
            "llm.token_count.prompt",
        ),
        "input_tokens",
    ),
    **dict.fromkeys(
        (
            "output_tokens",
            "completion_tokens",
            "gen_ai.usage.output_tokens",
            "gen_ai.usage.completion_tokens",
            "llm.token_count.completion",
        ),
        "output_tokens",
    ),
    **dict.fromkeys(
        ("cost", "cost_usd", "total_cost", "calculated_total_cost", "gen_ai.usage.cost", "llm.cost.total"), "cost"
    ),
    **dict.fromkeys(
        ("version", "app_version", "release", "service.version", "revision_id", "langfuse.release"), "version"
    ),
}
_ASKING = re.compile(
    r"(?:(?:\w+_)?(?:question|query|utterance)|(?:user|customer|human|chat)_(?:message|prompt|input))(?:_text)?"
)
_INSTRUCTS = re.compile(r"(?i)\s*(?:you are|answer |use the|using the|given the|based on|context\b|<context>)")
_LABELLED = re.compile(
    r"(?ims)^(?:user )?(?:question|query):\s*(.+?)(?=\n[ \t]*\n|\n[ \t]*[a-z ]{1,30}:|\Z)"
    r"|<question>([^<]+)</question>"
)


@dataclass(frozen=True)
class TraceOptions:
    """How to read an application's traces. `fields` maps our names to a plain log's."""

    fields: dict[str, str] = field(default_factory=dict)
    feedback_key: str | None = None
    threshold: float = 0.0
    retriever_span: str | None = None
    group_by: str | None = None  # the field or attribute that gives each trace its `group`
    date_order: str | None = None
    timezone: str | None = None
    decimal_mark: str | None = None
    is_counted: bool = False  # its times and amounts are reported, so an ambiguous one is refused


@dataclass
class Span:
    """A step of a trace, or feedback on one. Records with the same `id` are merged."""

    trace: str | None
    id: str | None = None
    parent: str | None = None
    tool: str = ""
    start: str = ""
    name: str = ""
    is_model: bool = False
    is_tool: bool = False  # or a retriever: its input is what a program or a model made of the question
    question: str | None = None
    history: list[Json] = field(default_factory=list)
    session: str | None = None
    data: Any = None
    answer: str | None = None
    contexts: list[str] | None = None
    reranked: bool = False
    calls: list[Json] = field(default_factory=list)  # those that a model asked for, or the one that a tool made
    usage: Json = field(default_factory=dict)
    end: str = ""
    latency_s: float | None = None
    version: str | None = None
    group: str | None = None
    described_by: list[Json] = field(default_factory=list)  # its fields and attributes, until it is stored
    error: str | None = None
    complaints: list[str] = field(default_factory=list)
    correction: str | None = None
    unclear: str | None = None  # feedback that may or may not be a complaint
    has_feedback: bool = False
    lacks_feedback: bool = False  # its table has no column for it
    asks_for_tools: bool = False  # a model says that it stopped to call some
    has_stopped: bool = False  # a model says why it stopped
    calls_a_service: bool = False
    not_read: dict[str, str] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)  # a log's amounts, until their column is known

    def read(self, given: Any, returned: Any) -> "Span":
        """Takes the question from a step's input, and the answer from its output."""
        given, returned = decoded(given), decoded(returned)
        if self.is_model and isinstance(given, str):  # OpenLIT writes a line for each message
            given = as_history(read_messages(re.sub(r"(?is)^system: .*?\n(?=user: )", "", given)) or ()) or given
        if self.is_model:
            self._read_calls(returned)
        self.question = text_in(given, _QUESTION_KEYS, ("user", "human"))
        self.answer = text_in(returned, _ANSWER_KEYS, ("assistant", "ai", "model"))
        self.history = history_in(given, self.question)
        passed_on = [self.answer] if self.answer or not isinstance(returned, dict) else list(returned.values())
        if self.question and not self.is_model and passed_on == [self.question]:
            self.answer = None
        elif self.answer is None and isinstance(returned, dict) and returned:
            self.answer = json.dumps(returned, ensure_ascii=False)
        if isinstance(given, dict):
            call = (
                decoded(next(iter(given.get("args") or ()), given.get("kwargs")))
                if {"args", "kwargs"} & given.keys()
                else given
            )
            self.data = decoded(call.get("data", None if self.question else call)) if isinstance(call, dict) else None
        return self

    def _read_calls(self, returned: Any) -> None:
        for message in _model_messages(returned):
            self.stopped(replies.stop_reason(message) or replies.stop_reason(message.get("response_metadata") or {}))
            listed = replies.messages_in(message) or [_as_message(message)]
            for reply in read_messages(listed) or ():
                self.calls += [call.to_json() for call in reply.calls]
                self.not_read |= {name: why for name, why in reply.not_read.items() if name == "tool_calls"}
            ids = [call.get("id") for call in _as_message(message).get("tool_calls") or () if isinstance(call, dict)]
            for call, name in zip(self.calls[-len(ids) :], ids, strict=False):
                call["id"] = name

    def stopped(self, reasons: Any) -> None:
        """Notes why a model stopped."""
        given = decoded(reasons)
        said = [str(reason).lower() for reason in (given if isinstance(given, list) else [given]) if reason]
        self.has_stopped |= bool(said)
        self.asks_for_tools |= any(reason in replies.ASKS_FOR_TOOLS for reason in said)

    def is_of_kind(self, kind: str, known: Collection[str]) -> None:
        """A step of a kind that we do not know may be a tool's."""
        if kind.lower() not in (*known, *_PLAIN_KINDS):
            self.not_read["tool_calls"] = f"its trace has a step of the unknown kind '{kind}'"

    def retrieved(self, output: Any) -> None:
        self.contexts, self.answer = documents_in(output), None
        if self.contexts is None and decoded(output):
            self.not_read["retrieved_contexts"] = f"the documents of the step '{self.name}' have no text that we know"

    def called(self, name: Any, call_id: Any, given: Any, returned: Any) -> None:
        """Notes the call that a tool's step made."""
        if not name:
            self.not_read["tool_calls"] = "a tool's step has no name"
            return
        result = decoded(returned)
        message = result.get("output", result) if isinstance(result, dict) else None
        inner = (message.get("data") or message.get("kwargs") or message) if isinstance(message, dict) else None
        if isinstance(inner, dict) and "tool_call_id" in inner:  # LangChain wraps it in a message
            result, call_id = inner.get("content"), call_id or inner["tool_call_id"]
        self.calls = [{"id": call_id, "name": str(name), "arguments": decoded(given), "result": result}]

    def count(self, *records: Any) -> None:
        """Notes tokens, cost and the application's version, under any usual names."""
        for record in (record for record in map(decoded, records) if isinstance(record, dict)):
            self.described_by.append(record)
            for name, value in record.items():
                ours = _COUNTS.get(name) or _COUNTS.get(field_name(name) if name.isalpha() else "")
                if ours == "version" and isinstance(value, str | int | float) and value != "":
                    self.version = self.version or str(value)
                elif ours and value is not None:
                    with suppress(ValueError, TypeError, OverflowError):
                        if math.isfinite(number := float(value)):
                            self.usage.setdefault(ours, number if ours == "cost" else int(number))

    def complain(self, name: str, value: Any, comment: Any, options: TraceOptions, *, by_model: bool = False) -> None:
        """Notes a score if it is the user's, and a complaint. An evaluator's counts only when it is asked for."""
        key = options.feedback_key
        if value in (None, "") or not (name == key if key else feedback.is_users(name) and not by_model):
            return
        self.has_feedback = True
        negative = feedback.is_negative(name, value, options.threshold)
        if negative:
            self.complaints.append(str(comment) if comment else f"{name}: {value}")
        elif negative is None:
            self.unclear = f"{name}: {value}"


def decoded(value: Any) -> Any:
    """A payload without its layers of JSON encoding; some tools add two."""
    with suppress(ValueError, RecursionError):
        while isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
            value = json.loads(value)
    return value


def _parts(content: Any) -> Any:
    """A message's text may be JSON that its author wrote, and is decoded only if it is a list of parts."""
    inner = decoded(content)
    is_parts = isinstance(inner, list) and inner and all(isinstance(part, dict) and _is_part(part) for part in inner)
    return inner if is_parts else content


def _is_part(part: Json) -> bool:
    return part.get("type") in ("text", *_NOT_SAID) or part.keys() <= {
        "text",
        "thought",
        "function_response",
        *_NOT_SAID,
    }


def asked_in(prompt: str) -> str:
    """The question in a filled prompt that opens with instructions and labels it. Any other text is left whole."""
    # A label that is indented further than the instructions belongs to something else, such as a tool's description.
    labelled = _LABELLED.findall(inspect.cleandoc(prompt)) if _INSTRUCTS.match(prompt) else []
    return str(next(filter(None, labelled[-1]), prompt)).strip() if labelled else prompt


def _role(message: Any) -> str:
    if isinstance(message, list) and len(message) == 2 and message[0] in ("user", "human", "assistant", "ai", "system"):
        return str(message[0])
    if not isinstance(message, dict):
        return ""
    if message.get("type") == "constructor":
        return str(message.get("id", [""])[-1]).lower().removesuffix("chunk").removesuffix("message")
    role = message.get("role") or message.get("type")
    return str(role) if role in ("user", "human", "assistant", "ai", "model", "system", "tool", "developer") else ""


def text_in(value: Any, keys: tuple[str, ...], roles: tuple[str, ...]) -> str | None:
    """The text in a string, in a dict under one of `keys`, or in the last message of one of `roles`."""
    if isinstance(value, str):
        return None if value.strip() in ("", "__REDACTED__") else value
    if isinstance(value, dict):
        own_names = [key for key in value if "question" in keys and _ASKING.fullmatch(field_name(key))]
        if value.get("thought") or value.get("type") in _NOT_SAID:
            return None
        # Beside an input, `kwargs` is a framework's own settings.
        wanted = [key for key in (*keys, "parts", *own_names) if key in value]
        wanted += ["data"] if value.keys() == {"type", "data"} else []  # a LangChain message as a dict
        wanted.sort(key=lambda key: key == "kwargs" and "args" not in value)
        found = (text_in((_parts if key == "content" else decoded)(value[key]), keys, roles) for key in wanted)
        lone = next(iter(value.values())) if len(value) == 1 else None
        return next(filter(None, found), lone if isinstance(lone, str) and "question" in keys else None)
    if not isinstance(value, list):
        return None
    if any(map(_role, value)):
        own = (item[1] if isinstance(item, list) else item for item in reversed(value) if _role(item) in roles)
        return next(filter(None, (text_in(item, keys, roles) for item in own)), None)
    parts = [
        item for item in value if isinstance(item, dict) and (item.get("type") == "text" or list(item) == ["text"])
    ]
    texts = [text for item in parts or value if (text := text_in(item, keys, roles))]
    return "\n".join(texts if parts else texts[:1]) or None


def history_in(given: Any, question: str | None, depth: int = 3) -> list[Json]:
    """The messages before the question: in a list that ends with it, or under a name such as `chat_history`."""
    given = decoded(given)
    if isinstance(given, list) and (messages := read_messages(given)):
        last = max((index for index, item in enumerate(messages) if item.role == "user"), default=0)
        return as_history(messages[:last])
    if isinstance(given, list) and depth:
        return next(filter(None, (history_in(item, question, depth - 1) for item in given[:3])), [])
    if not isinstance(given, dict) or not depth:
        return []
    for name, value in given.items():
        if field_name(name) in conversations.HISTORY_NAMES and (messages := read_messages(value)):
            return as_history(messages[:-1] if messages[-1].text == question else messages)
    inner = (given[key] for key in _QUESTION_KEYS if key in given)
    return next(filter(None, (history_in(value, question, depth - 1) for value in inner)), [])


def _model_messages(value: Any, depth: int = 5) -> list[Json]:
    """The replies, messages or blocks in a model's output, without the envelopes of LangChain."""
    value = decoded(value)
    if isinstance(value, list) and depth:
        return [message for item in value for message in _model_messages(item, depth - 1)]
    if not isinstance(value, dict) or not depth:
        return []
    inner = next((value[key] for key in ("generations", "kwargs", "data") if value.get(key)), None)
    inner = inner or (value.get("message") if value.keys() & {"generation_info", "text"} else None)
    return _model_messages(inner, depth - 1) if inner else [value]


def _as_message(given: Json) -> Json:
    """A model's output may be a message with no role, one block of a message, or a structured result."""
    is_block = isinstance(given.get("type"), str) and not _role(given) and "tool_calls" not in given
    if is_block:
        return {"role": "assistant", "content": [given]}
    if not given.keys() & {"role", "content", "parts", "tool_calls", "toolCalls"}:
        return {"role": "assistant"}
    listed = {name: decoded(given[name]) for name in ("tool_calls", "toolCalls") if name in given}
    return given | listed | {"role": "assistant", "content": _parts(given.get("content"))}


def session_in(*records: Any) -> str | None:
    """The id of the chat that a record belongs to."""
    ids = (
        value
        for record in map(decoded, records)
        if isinstance(record, dict)
        for name, value in record.items()
        if field_name(name) in _SESSION_KEYS
    )
    return next((str(value) for value in ids if value not in (None, "")), None)


def answer_in(value: Any) -> str | None:
    return text_in(decoded(value), (*_ANSWER_KEYS, "reference", "correction", "outputs"), ("assistant", "ai"))


def _keys_of_text(document: Any) -> list[str]:
    """Names such as `chunk_text`."""
    names = document if isinstance(document, dict) else ()
    return [name for name in names if field_name(name).rpartition("_")[2] in TEXT_WORDS]


def documents_in(value: Any) -> list[str] | None:
    """The texts in a retrieval step's output, which has no fixed shape."""
    value = decoded(value)
    if isinstance(value, str):
        with suppress(ValueError):
            value = cells.bracketed(value) or cells.structure(value)
    if isinstance(value, dict):
        listed = (
            value[key]
            for key in ("documents", "output", "outputs", "docs", "results", "contexts", "context", "chunks")
            if key in value
        )
        return documents_in(next(listed, [value]))
    if isinstance(value, str):
        return [value]
    if not isinstance(value, list):
        return None
    texts = [text for item in value if (text := text_in(item, (*_TEXT_KEYS, *_keys_of_text(item)), ()))]
    return texts if texts or not value else None
