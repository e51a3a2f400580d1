"""Groups records into traces. A trace's records may lie anywhere in any of the files, so they wait on disk."""

import json
import logging
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.errors import HarnessError, choices, describe
from harness.formats.loading.readers import read_rows
from harness.formats.loading.rows import Row, field_name
from harness.formats.replies import warn_of_unread
from harness.formats.traces import jaeger, langfuse, langsmith, mlflow, otel, plain
from harness.formats.traces.logs import PlainLog
from harness.formats.traces.mask import masked
from harness.formats.traces.spans import Span, TraceOptions, decoded
from harness.formats.traces.times import moment
from harness.formats.traces.trace import Trace, assembled
from harness.records import Json, digest

log = logging.getLogger(__name__)
_TABLE_KEYS = (*plain.NAMES["question"], "data", "inputs", "trace_id", "context_span_id", "span_id", "run_id")
_NAMED = 20
Stored = tuple[str | None, str | None, str, str, bool, bool]
_MESSAGES_KEPT = 20
_LONGEST_CHAT = 30  # exchanges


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
    plain_log = PlainLog(options)
    with closing(sqlite3.connect("")) as spool:  # an unnamed database is a temporary file
        spool.execute("CREATE TABLE spans (trace, id, place, content, in_session, has_feedback)")
        spool.executemany(
            "INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?)", _all_spans(paths, options, plain_log, unreadable)
        )
        plain_log.settle(", ".join(path.name for path in paths[:3]))
        # Feedback may name only the span that it is about.
        spool.execute("CREATE INDEX by_id ON spans (id)")
        spool.execute(
            "UPDATE spans SET trace = (SELECT trace FROM spans AS own WHERE "
            "own.id = spans.id AND own.trace IS NOT NULL)"
            " WHERE trace IS NULL"
        )
        in_chats = _traces(spool, "WHERE trace IN (SELECT trace FROM spans WHERE in_session)", plain_log, Unreadable())
        shared = _keep_chats(spool, in_chats)
        has_feedback = spool.execute("SELECT max(has_feedback) FROM spans").fetchone()[0]
        has_feedback = bool(has_feedback) or plain_log.has("thumbs_down", "feedback", "correction")
        not_read = []
        for trace in _traces(spool, "", plain_log, unreadable):
            if trace.traced.session in shared:
                trace = replace(trace, exchange=trace.exchange.replace(traced=trace.traced.replace(session=None)))
            history = trace.history or (_earlier(spool, trace) if trace.traced.session else [])
            not_read += [trace.exchange.not_read] if trace.exchange.not_read else []
            yield replace(
                trace,
                history=history[-_MESSAGES_KEPT:],
                takes_feedback=trace.takes_feedback and has_feedback,
                shows_errors=trace.shows_errors or plain_log.has("error"),
            )
    plain_log.warn_of_unread()
    warn_of_unread(not_read)


def _keep_chats(spool: sqlite3.Connection, traces: Iterator[Trace]) -> set[str]:
    """Keeps the exchanges of each chat, and gives the ids that many users share, such as `anonymous`.

    Such an id has too many exchanges for one chat, over more than a day or in most of the log.
    """
    spool.execute("CREATE TABLE exchanges (session, start, trace, question, answer)")
    exchanges = (
        (trace.traced.session, _sortable(trace.traced.time), trace.key, trace.question, trace.answer)
        for trace in traces
    )
    spool.executemany("INSERT INTO exchanges VALUES (?, ?, ?, ?, ?)", exchanges)
    spool.execute("CREATE INDEX by_session ON exchanges (session, start)")
    spool.execute("CREATE INDEX by_trace ON exchanges (trace)")
    shared = spool.execute(
        "SELECT session FROM exchanges GROUP BY session HAVING count(*) > ? AND "
        "(max(start) - min(start) > 86400 OR count(*) > (SELECT count(*) FROM exchanges) / 2)",
        (_LONGEST_CHAT,),
    )
    return {session for (session,) in shared}


def _sortable(time: str | None) -> float | str:
    return when.timestamp() if (when := moment(time)) else time or ""


def _traces(spool: sqlite3.Connection, where: str, plain_log: PlainLog, unreadable: Unreadable) -> Iterator[Trace]:
    ordered = spool.execute(
        f"SELECT trace, place, content FROM spans {where} ORDER BY min(rowid) OVER (PARTITION BY trace), rowid"
    )
    for name, group in groupby(ordered, lambda item: item[0]):
        records = list(group)
        spans = [plain_log.read(Span(**json.loads(content))) for _, _, content in records]
        if trace := assembled(name, spans) if name else None:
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


def _all_spans(
    paths: Sequence[Path], options: TraceOptions, plain_log: PlainLog, unreadable: Unreadable
) -> Iterator[Stored]:
    keys = (
        *_TABLE_KEYS,
        *(field_name(name) for path in options.fields.values() for name in (path, *re.findall(r"[\w-]+", path))),
    )
    unseen = {name: path for name, path in options.fields.items() if name != "question"}
    present: set[str] = set()
    for path in paths:
        plain_log.next_file()
        for row in read_rows(path, keys):
            try:
                if row.problem:
                    raise ValueError(row.problem)
                unseen = {name: place for name, place in unseen.items() if plain.at(row.values, place) is None}
                present.update(row.columns or row.values if unseen and len(present) < 200 else ())
                yield from [_stored(span, row.where, options) for span in _spans(row, options, plain_log)]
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


def _spans(row: Row, options: TraceOptions, plain_log: PlainLog) -> Iterator[Span]:
    record = row.values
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
    yield plain_log.span_of(row)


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
    if span.session and masked(span.session) != span.session:  # its hash still tells one user from another
        span.session = digest(span.session)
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
    return (
        names["trace"],
        names["id"],
        where,
        json.dumps(content | personal | names),
        bool(span.session),
        span.has_feedback or bool(span.complaints or span.correction),
    )
