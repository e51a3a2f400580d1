"""What is learnt of a plain log as a whole while its rows are read: its columns, and how they are written."""

import logging
import math
from collections import Counter
from dataclasses import replace

from harness.errors import HarnessError
from harness.formats.importing.reading import Reading
from harness.formats.loading.rows import Row, field_name
from harness.formats.traces import plain
from harness.formats.traces.columns import Amounts, Times
from harness.formats.traces.spans import Span, TraceOptions
from harness.records import Json, digest

log = logging.getLogger(__name__)
_MOST_COLUMNS = 200


class PlainLog:
    def __init__(self, options: TraceOptions) -> None:
        self._options = options
        self._reading = Reading(options.fields)
        self._times = Times(options.date_order, options.timezone)
        self._amounts = {
            name: Amounts(name, unit, options.decimal_mark)
            for name, unit in (("latency", "s"), ("latency_ms", "ms"), ("cost", ""))
        }
        self._shapes: set[tuple[str, ...]] = set()
        self._copies: Counter[int] = Counter()
        self._by_id: dict[int, str] = {}

    def next_file(self) -> None:
        self._copies.clear()

    def span_of(self, row: Row) -> Span:
        self._note_columns(row)
        span = plain.span(row.values, self._options)
        self._times.observe(span.start)
        for name, text in span.written.items():
            self._amounts[name].observe(text)
        # A row is known by its content, and by which copy of that it is.
        content = digest(row.values)
        self._copies[int(content, 16)] += 1
        span.trace = f"{content}/{self._copies[int(content, 16)]}"
        if span.id:  # An id may start again in each file, so a line is a repeat only if it asks the same.
            time = "" if "trace_id" in map(field_name, row.values) else span.start
            span.trace = self._by_id.setdefault(hash((span.id, span.question, time)), span.trace)
        if row.from_table and not any(name in map(field_name, row.columns) for name in self._feedback_columns()):
            span.lacks_feedback = True
        return span

    def _feedback_columns(self) -> list[str]:
        used = self._reading.used
        return [field_name(name) for name, ours in used.items() if ours in ("thumbs_down", "feedback", "correction")]

    def _note_columns(self, row: Row) -> None:
        if (shape := row.columns or tuple(row.values)) in self._shapes or len(self._shapes) > _MOST_COLUMNS:
            return
        self._shapes.add(shape)
        self._reading.columns |= dict.fromkeys(shape)
        given: Json = self._options.fields | ({"feedback": key} if (key := self._options.feedback_key) else {})
        for ours, names in plain.NAMES.items():
            spelt = {field_name(name): name for name in shape}
            if path := given.get(ours) or next((spelt[name] for name in names if name in spelt), None):
                self._reading.used[path] = ours

    def has(self, *fields: str) -> bool:
        """Whether any row has a column for one of these."""
        return bool(set(fields) & set(self._reading.used.values()))

    def settle(self, origin: str) -> None:
        """Says what each column was taken for, and refuses one that stays ambiguous where it would be counted."""
        if not self._shapes:
            return
        log.info("%s", self._reading.describe(origin))
        if not self.has("answer") and "messages" not in self._reading.used:
            log.warning("No column was taken for the answer, so none is judged. Name it with --map answer=COLUMN.")
        for problem in (self._times.problem(), *(column.problem() for column in self._amounts.values())):
            if problem and self._options.is_counted:
                raise HarnessError(f"{origin}: {problem}")

    def read(self, span: Span) -> Span:
        """The span with its time and its amounts, once the log is settled. One that is ambiguous is left out."""
        if span.tool != "log":
            return span
        time = self._times.read(span.start) if span.start and not self._times.problem() else None
        amounts = {
            name: value
            for name, text in span.written.items()
            if not self._amounts[name].problem() and (value := self._amounts[name].read(text)) is not None
            if math.isfinite(value)
        }
        return replace(
            span,
            start=time.isoformat() if time else "" if self._times.problem() else span.start,
            latency_s=amounts.get("latency_ms", amounts.get("latency", span.latency_s)),
            usage=span.usage | ({"cost": amounts["cost"]} if "cost" in amounts else {}),
        )

    def warn_of_unread(self) -> None:
        for column in self._amounts.values():
            if column.unread:
                count, example = column.unread.total(), next(iter(column.unread))[:40]
                log.warning("%d value(s) of the %s are no number, such as '%s'.", count, column.name, example)
