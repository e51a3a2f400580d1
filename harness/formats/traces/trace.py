"""Makes one exchange with a user of the spans of its trace."""

from dataclasses import dataclass

from harness.formats.traces.mask import masked
from harness.formats.traces.spans import Span, asked_in
from harness.formats.traces.steps import Steps
from harness.formats.traces.times import moment
from harness.records import Exchange, Json, TestCase, Traced, digest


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
    shows_errors: bool = True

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


def assembled(name: str, records: list[Span]) -> Trace | None:
    steps = Steps(records)
    spans, exchange, error = steps.spans, steps.exchange(), steps.error()
    for span in spans:  # a step inside a model's call is not the application's input
        is_inside = any(outer.is_model and outer.question for outer in steps.above(span))
        span.is_tool = span.is_tool or (not span.is_model and is_inside)
    outermost = sorted(spans, key=lambda span: (len(steps.above(span)), span.start))
    asking = _by_trust([span for span in outermost if span.question], spans)
    root = next(iter(asking), None) or next((span for span in outermost if span.data), None)
    if root is None:
        return None
    root = outermost[0] if outermost[0].data else root
    own_answer = root.answer if not root.is_model and not root.is_tool else None
    answers = [
        own_answer,
        *(span.answer for span in reversed(spans) if span.is_model and (not error or span is root)),
    ]
    session = next((span.session for span in outermost if span.session), None)
    start = next((span.start for span in spans if span.start not in ("", "None")), None)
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
        exchange=exchange.model_copy(update={name: value for name, value in known.items() if value is not None}),
        complaints=list(dict.fromkeys(text for span in spans for text in span.complaints)),
        correction=next((span.correction for span in spans if span.correction), None),
        unclear=next((span.unclear for span in spans if span.unclear), None),
        takes_feedback=not root.lacks_feedback,
        shows_errors=root.tool != "log",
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
