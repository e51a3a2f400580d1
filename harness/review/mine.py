"""Turns production failures into candidates for review."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from harness.formats.importing.goldens import derived_id
from harness.formats.traces import Trace, TraceOptions, Unreadable, read_traces
from harness.formats.traces.spans import decoded
from harness.goldens.similar import setting
from harness.metrics.context_relevance import ContextRelevance
from harness.metrics.faithfulness import Faithfulness
from harness.records import Candidate, Exchange, Golden, Json
from harness.review import queue
from harness.review.complaints import is_complaint
from harness.review.people import Masker
from harness.runtime.context import Context
from harness.scoring.scorer import Scorer

_NO_QUESTION = "What is the result for this input?"
_REASONS_KEPT = 5
CHECKS = {"unfaithful": Faithfulness.name, "irrelevant": ContextRelevance.name}


def _history(trace: Trace) -> Json:
    return {"history": trace.history} if trace.history else {}


def with_feedback_read(trace: Trace, context: Context) -> Trace:
    """The trace, with feedback in another language read as a complaint or as none."""
    if trace.unclear is None or (complains := is_complaint(trace, context)) is None:
        return trace
    return replace(
        trace, unclear=None, complaints=[*trace.complaints, trace.unclear] if complains else trace.complaints
    )


def _reasons(trace: Trace) -> list[str]:
    error = [f"error: {trace.error[:300]}"] if trace.error else []
    return trace.complaints + error or (["the user sent a correction"] if trace.correction else [])


def _with_reasons(
    traces: Iterable[Trace], judge: Scorer | None, masker: Masker, counts: Counter[str]
) -> Iterator[tuple[Trace, list[str]]]:
    """Each trace with what is known against it. The judge reads those that nobody complained of."""
    stream = iter(traces)
    while block := list(islice(stream, 500)):
        reasons = {trace.key: _reasons(trace) for trace in block}
        cases = [
            (masked := masker.trace(trace)).as_case(masked.question or _NO_QUESTION)
            for trace in block
            if judge and not reasons[trace.key] and (trace.contexts is not None or trace.exchange.tool_calls)
        ]
        for case, scores in judge.judged(cases) if judge else ():
            counts["errors"] += scores.has_error
            checked = ((name, scores.scores[metric]) for name, metric in CHECKS.items() if metric in scores.scores)
            reasons[case.id] = [f"{name}: {s.reason}" for name, s in checked if s.passed is False or s.value == 0]
        yield from ((trace, reasons[trace.key]) for trace in block)


def _input(trace: Trace, structured: bool) -> tuple[str, Any]:
    """A structured suite's data may be written into the question, as JSON."""
    question, data = trace.question or "", trace.data
    if (
        structured
        and data is None
        and (match := re.search(r"\{.*\}", question, re.S))
        and isinstance(embedded := decoded(match[0]), dict)
    ):
        question, data = question.replace(match[0], ""), embedded
    return question.strip() or _NO_QUESTION, data


def mine(
    paths: Sequence[Path],
    goldens: Sequence[Golden],
    suite: str,
    context: Context,
    options: TraceOptions,
    *,
    everything: bool,
    checks: Sequence[str],
) -> Json:
    """`checks` names those of CHECKS that a trace with no complaint is put to."""
    unreadable = Unreadable()
    with closing(read_traces(paths, options, unreadable)) as traces:  # type: ignore[type-var]
        counts = queue_traces(traces, goldens, suite, context, everything=everything, checks=checks)
    return counts | {"unreadable": unreadable.count, "unreadable_records": unreadable.named}


def queue_traces(
    traces: Iterable[Trace],
    goldens: Sequence[Golden],
    suite: str,
    context: Context,
    *,
    everything: bool,
    checks: Sequence[str] = (),
    topic: str | None = None,
) -> Json:
    """Adds traces to the review queue, under `topic` if there is one, and counts what became of them."""
    config = context.config
    structured = config.suite(suite).kind == "structured"
    judge = Scorer(context, [CHECKS[name] for name in checks]) if checks else None
    counts = Counter(
        dict.fromkeys(("traces", "picked", "added", "merged", "seen_before", "already_golden", "rejected", "errors"), 0)
    )
    masker = Masker(suite, context)
    hit, unclear, example = Counter[str](), 0, None
    with queue.editing(context.workspace) as review:
        known, waiting = review.known(goldens, suite, config.first_suite), review.waiting(suite, config.first_suite)
        queued = review.candidates
        seen = {key: position for position, candidate in enumerate(queued) for key in candidate.traces}
        new_traces: dict[int, list[str]] = defaultdict(list)
        taken = {candidate.id for candidate in queued} | {golden.id for golden in goldens}
        read = (with_feedback_read(trace, context) for trace in traces)
        for trace, reasons in _with_reasons(read, judge, masker, counts):
            counts["traces"] += 1
            if not reasons and not everything:
                unclear += bool(trace.unclear)
                example = example or trace.unclear
                continue
            counts["picked"] += 1
            masked = masker.trace(replace(trace, exchange=Exchange()))
            question, data = _input(masked, structured)
            asked = {"user_input": question} | ({} if data is None else {"data": data}) | _history(masked)
            about = setting(asked)
            if trace.key in seen:  # its comment or its correction may have come since
                counts["seen_before"] += 1
                queued[seen[trace.key]] = _noted(queued[seen[trace.key]], trace, reasons, topic, masker)
                continue
            if skipped := known.find(question, about):
                counts[skipped[0]] += 1
                if skipped[0] == "already_golden":
                    hit[skipped[1]] += 1
                continue
            if (position := waiting.find(question, about)) is not None:
                counts["merged"] += 1
            else:
                counts["added"] += 1
                waiting.add(question, about, position := len(queued))
                queued.append(_candidate(asked, suite, taken))
            seen[trace.key] = position
            queued[position] = _noted(queued[position], trace, reasons, topic, masker)
            new_traces[position].append(trace.key)
        for position, keys in new_traces.items():
            candidate = queued[position]
            queued[position] = candidate.replace(count=candidate.count + len(keys), traces=candidate.traces + keys)
        return dict(counts) | {
            "goldens_hit": dict(hit.most_common()),
            "waiting": len(review.candidates),
            "unclear_feedback": {"count": unclear, "example": example},
        }


def _candidate(asked: Json, suite: str, taken: set[str]) -> Candidate:
    name = derived_id(asked)
    name = f"{name}-{suite}" if name in taken else name
    taken.add(name)
    return Candidate.model_validate(
        {"id": name, **asked, "suite": suite, "tags": ["production"], "count": 0, "why_bad": ""}
    )


def _noted(candidate: Candidate, trace: Trace, reasons: list[str], topic: str | None, masker: Masker) -> Candidate:
    changes: Json = {}
    # The answer on show is the first that somebody complained of.
    if "response" not in candidate or (reasons and (not candidate.why_bad or candidate.response is None)):
        masked = masker.trace(trace)
        changes = {"response": masked.answer, "retrieved_contexts": masked.contexts, "source": masked.source}
        if masked.exchange.tool_calls:
            changes["tool_calls"] = masked.exchange.tool_calls
    *_, reasons, correction = masker.value([trace.question, reasons, trace.correction])
    known = candidate.why_bad.split(" | ") if candidate.why_bad else []
    new = [reason for reason in dict.fromkeys(reasons) if f" | {reason} | " not in " | ".join(["", *known, ""])]
    if new := new[: max(0, _REASONS_KEPT - len(known))]:
        changes["why_bad"] = " | ".join(known + new)
    if trace.correction and "reference" not in candidate:
        changes["reference"] = correction
    if topic:
        changes["topic"] = topic
    return candidate.replace(**changes) if changes else candidate
