"""Groups records into traces. A trace's records may lie anywhere in any of the files, so they wait on disk."""

import json
import logging
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.errors import HarnessError, choices, describe
from harness.formats.loading.readers import read_rows
from harness.formats.loading.rows import field_name
from harness.formats.traces import jaeger, langfuse, langsmith, mlflow, otel, plain
from harness.formats.traces.mask import masked
from harness.formats.traces.spans import Span, TraceOptions, asked_in, decoded
from harness.formats.traces.steps import merged, steps_of
from harness.formats.traces.times import moment
from harness.records import Exchange, Json, TestCase, Traced, digest

log = logging.getLogger(__name__)
_TABLE_KEYS = (*plain.NAMES["question"], "data", "inputs", "trace_id", "context_span_id", "span_id", "run_id")
_NAMED = 20
Stored = tuple[str | None, str | None, str, str, bool]
_MESSAGES_KEPT = 20


@dataclass(frozen=True)
class Trace:
    """One exchange with a user, with personal data masked. `key` is the same whenever the trace is read."""

    key: str
    source: str
    question: str | None
    data: object
    history: list[Json]
    exchange: Exchange
    complaints: list[str]
    correction: str | None
    unclear: str | None
    group: str | None = None
    takes_feedback: bool = True

    @property
    def answer(self) -> str | None:
        return self.exchange.response

    @property
    def contexts(self) -> list[str] | None:
        return self.exchange.retrieved_contexts

    @property
    def error(self) -> str | None:
        return self.exchange.error

    @property
    def traced(self) -> Traced:
        return self.exchange.traced or Traced()

    def as_case(self, question: str) -> TestCase:
        history = {"history": self.history} if self.history else {}
        return TestCase.model_validate({"id": self.key, "user_input": question} | history | self.exchange.to_json())


@dataclass
class Unreadable:
    """Counts the records that could not be read, and names the first few."""

    count: int = 0
    named: list[str] = field(default_factory=list)

    def add(self, where: str, why: str) -> None:
        self.count += 1
        if len(self.named) < _NAMED:
            self.named.append(f"{where}: {masked(why)}")


def read_traces(paths: Sequence[Path], options: TraceOptions, unreadable: Unreadable) -> Iterator[Trace]:
    if unknown := sorted(options.fields.keys() - plain.NAMES.keys()):
        raise HarnessError(f"--map cannot set '{unknown[0]}'. {choices(unknown[0], plain.NAMES)}")
    with closing(sqlite3.connect("")) as spool:  # an unnamed database is a temporary file
        spool.execute("CREATE TABLE spans (trace, id, place, content, in_session)")
        spool.executemany("INSERT INTO spans VALUES (?, ?, ?, ?, ?)", _all_spans(paths, options, unreadable))
        # Feedback may name only the span that it is about.
        spool.execute("CREATE INDEX by_id ON spans (id)")
        spool.execute(
            "UPDATE spans SET trace = (SELECT trace FROM spans AS own WHERE "
            "own.id = spans.id AND own.trace IS NOT NULL)"
            " WHERE trace IS NULL"
        )
        spool.execute("CREATE TABLE exchanges (session, start, trace, question, answer)")
        in_chats = _traces(spool, "WHERE trace IN (SELECT trace FROM spans WHERE in_session)", Unreadable())
        exchanges = (
            (trace.traced.session, trace.traced.time or "", trace.key, trace.question, trace.answer)
            for trace in in_chats
        )
        spool.executemany("INSERT INTO exchanges VALUES (?, ?, ?, ?, ?)", exchanges)
        spool.execute("CREATE INDEX by_session ON exchanges (session, start)")
        spool.execute("CREATE INDEX by_trace ON exchanges (trace)")
        for trace in _traces(spool, "", unreadable):
            history = trace.history or (_earlier(spool, trace) if trace.traced.session else [])
            yield replace(trace, history=history[-_MESSAGES_KEPT:]) if history else trace


def _traces(spool: sqlite3.Connection, where: str, unreadable: Unreadable) -> Iterator[Trace]:
    ordered = spool.execute(
        f"SELECT trace, place, content FROM spans {where} ORDER BY min(rowid) OVER (PARTITION BY trace), rowid"
    )
    for name, group in groupby(ordered, lambda item: item[0]):
        records = list(group)
        if trace := _assembled(name, [Span(**json.loads(content)) for _, _, content in records]) if name else None:
            yield trace
            continue
        for _, place, _ in records[: 1 if name else None]:
            unreadable.add(place, "its trace has no question. Export whole traces with their inputs and outputs.")


def _earlier(spool: sqlite3.Connection, trace: Trace) -> list[Json]:
    """The exchanges before this one in its chat: by time, and else in the order of the files."""
    rows = spool.execute(
        "SELECT question, answer FROM exchanges WHERE session = ? AND (start, rowid) < "
        "(SELECT start, rowid FROM exchanges WHERE trace = ?) ORDER BY start DESC, rowid DESC LIMIT ?",
        (trace.traced.session, trace.key, _MESSAGES_KEPT // 2),
    )
    return [
        {"role": role, "content": text}
        for exchange in reversed(rows.fetchall())
        for role, text in zip(("user", "assistant"), exchange, strict=True)
        if text
    ]


def _all_spans(paths: Sequence[Path], options: TraceOptions, unreadable: Unreadable) -> Iterator[Stored]:
    keys = (
        *_TABLE_KEYS,
        *(field_name(name) for path in options.fields.values() for name in (path, *re.findall(r"[\w-]+", path))),
    )
    unseen = {name: path for name, path in options.fields.items() if name != "question"}
    present: set[str] = set()
    for path in paths:
        copies: Counter[int] = Counter()
        for row in read_rows(path, keys):
            try:
                if row.problem:
                    raise ValueError(row.problem)
                unseen = {name: place for name, place in unseen.items() if plain.at(row.values, place) is None}
                present.update(row.columns or row.values if unseen and len(present) < 200 else ())
                yield from [_stored(span, row.where, options) for span in _spans(row.values, options, copies)]
            except (ValueError, TypeError, KeyError, AttributeError, IndexError, RecursionError) as error:
                why = str(error) if isinstance(error, ValueError) else f"an unknown shape ({describe(error)})"
                unreadable.add(row.where, why)
    for name, place in unseen.items():
        if place not in present:
            log.warning("--map %s=%s: no record has that field. %s", name, place, choices(place, present))


def _tool_of(record: Json) -> ModuleType | None:
    return next((tool for tool in (jaeger, mlflow, otel, langsmith, langfuse) if tool.recognises(record)), None)


def _enclosed(value: Any, options: TraceOptions, depth: int = 4) -> Iterator[Span]:
    """The spans of the tools' records inside an envelope, such as an API's response."""
    if isinstance(value, dict) and (tool := _tool_of(value)):
        yield from tool.spans(value, options)
    elif isinstance(value, dict | list) and depth:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _enclosed(item, options, depth - 1)


def _spans(record: Json, options: TraceOptions, copies: Counter[int]) -> Iterator[Span]:
    tool = _tool_of(record)
    if not tool and not options.fields and not plain.asks(record):
        steps = list(_enclosed(record, options))
        if any(step.question for step in steps):
            yield from steps
            return
    if tool and not plain.claims(record, options):
        # In a tool's record, --map names the key of a step's input that holds the question.
        key = options.fields.get("question", "").rpartition(".")[2]
        for step in tool.spans(record, options):
            if not step.question and isinstance(step.data, dict) and isinstance(step.data.get(key), str):
                step.question, step.data = step.data[key], None
            yield step
        return
    span = plain.span(record, options)
    # A log's ids may start again in each file, so a row is known by its content, and by which copy of that it is.
    content = digest(record)
    copies[int(content, 16)] += 1
    span.trace = f"{content}/{copies[int(content, 16)]}"
    yield span


def _group_of(span: Span, name: str) -> str | None:
    if name == "version" and span.version:
        return span.version
    for record in span.described_by:
        for fields in (record, decoded(record.get("metadata"))):
            if isinstance(fields, dict) and (value := plain.at(fields, name)) not in (None, ""):
                return str(masked(value, field_name(name)))
    return None


def _stored(span: Span, where: str, options: TraceOptions) -> Stored:
    span.group = _group_of(span, options.group_by) if options.group_by else None
    span.described_by = []
    names = {name: str(value) if (value := getattr(span, name)) else None for name in ("trace", "id", "parent")}
    content = {name: value for name, value in vars(span).items() if value or name == "contexts"}
    personal = {
        name: masked(content[name])
        for name in (
            "question",
            "history",
            "data",
            "answer",
            "contexts",
            "calls",
            "error",
            "complaints",
            "correction",
            "unclear",
        )
        if name in content
    }
    return names["trace"], names["id"], where, json.dumps(content | personal | names), bool(span.session)


def _seconds(span: Span) -> float | None:
    if span.latency_s is not None or not span.end:
        return span.latency_s if span.latency_s is None or 0 <= span.latency_s < 1e6 else None
    start, end = moment(span.start), moment(span.end)
    return (end - start).total_seconds() if start and end else None


def _by_trust(asking: list[Span], spans: list[Span]) -> list[Span]:
    """The application's own input comes first, and then the user's message to a model, before a tool's argument.

    But a message that holds both a search's query and its results is a filled prompt, and then the query is better.
    """
    openings = [text[:80] for span in spans for text in span.contexts or ()]
    prompts = [span.question or "" for span in sorted(asking, key=lambda span: span.start) if span.is_model][:1]
    filled = [prompt for prompt in prompts if any(text in prompt for text in openings)]

    def distrust(span: Span) -> tuple[int, str]:
        if span.is_tool:
            return (1 if filled and span.contexts is not None else 3), span.start
        return (2, span.start) if span.is_model else (0, "")

    return sorted(asking, key=distrust)


def _assembled(name: str, records: list[Span]) -> Trace | None:
    spans = merged(records)
    parents = {span.id: span.parent for span in spans}

    models = {span.id for span in spans if span.is_model and span.question}

    def above(span: Span) -> list[str]:
        gathered: list[str] = []
        parent = span.parent
        while parent and len(gathered) <= len(spans):
            gathered.append(parent)
            parent = parents.get(parent)
        return gathered

    for span in spans:  # a step inside a model's call is not the application's input
        span.is_tool = span.is_tool or (not span.is_model and not models.isdisjoint(above(span)))
    outermost = sorted(spans, key=lambda span: (len(above(span)), span.start))
    asking = _by_trust([span for span in outermost if span.question], spans)
    root = next(iter(asking), None) or next((span for span in outermost if span.data), None)
    if root is None:
        return None
    root = outermost[0] if outermost[0].data else root
    own_answer = root.answer if not root.is_model and not root.is_tool else None
    error = next((span.error for span in outermost if span.error), None)
    by_time = sorted(spans, key=lambda span: span.start)
    answers = [
        own_answer,
        *(span.answer for span in reversed(by_time) if span.is_model and (not error or span is root)),
    ]
    session = next((span.session for span in outermost if span.session), None)
    start = next((span.start for span in by_time if span.start not in ("", "None")), None)
    version = next((span.version for span in outermost if span.version), None)
    known = {
        "response": next(filter(None, answers), None),
        "error": error,
        "latency_s": next((seconds for span in outermost if (seconds := _seconds(span)) is not None), None),
        "traced": Traced(time=start, session=session, version=version),
    }
    return Trace(
        key=digest(name, length=12),
        source=f"{root.tool} {masked(root.id or '') if root.tool == 'log' else name}".strip(),
        question=asked_in(root.question) if root.is_model and root.question else root.question,
        data=root.data,
        exchange=steps_of(spans).model_copy(update={name: value for name, value in known.items() if value is not None}),
        complaints=list(dict.fromkeys(text for span in spans for text in span.complaints)),
        correction=next((span.correction for span in spans if span.correction), None),
        unclear=next((span.unclear for span in spans if span.unclear), None),
        group=next((span.group for span in outermost if span.group), None),
        # A model's earlier messages may be a prompt's examples, so the chat's own traces are the better witness.
        history=next(
            (
                span.history
                for span in asking
                if span.history and (span is root or not session) and (root.question or "") in (span.question or "")
            ),
            [],
        ),
    )
