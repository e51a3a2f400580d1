"""The real ragas library as the judge."""

import asyncio
import copy
import inspect
import json
import os
from concurrent.futures import Future
from typing import Any

from harness.errors import HarnessError
from harness.judges.base import Finding, JudgeInput, Measure, MetricAsks
from harness.judges.library import Guard, LibraryJudge, ModelCalls, in_own_thread, named, need, on_our_scale
from harness.judges.llm_calls import Calls
from harness.records import Claim, Fields, Json
from harness.records.exchange import read_call
from harness.text.language import ENGLISH, Language

os.environ["RAGAS_DO_NOT_TRACK"] = "true"  # it ignores "1"

from ragas.embeddings.base import BaseRagasEmbedding
from ragas.llms.base import InstructorBaseRagasLLM
from ragas.messages import AIMessage, HumanMessage, ToolCall, ToolMessage
from ragas.metrics import collections


class _Model(InstructorBaseRagasLLM):  # type: ignore[misc]
    def __init__(self, exchange: ModelCalls) -> None:
        self.exchange = exchange

    def generate(self, prompt: str, response_model: Any) -> Any:
        return self._submit(prompt, response_model).result()

    async def agenerate(self, prompt: str, response_model: Any) -> Any:
        return await asyncio.wrap_future(self._submit(prompt, response_model))

    def _submit(self, prompt: str, response_model: Any) -> Future[Any]:
        is_sampled = "noncommittal" in response_model.model_fields  # relevancy asks the same thing three times
        return self.exchange.submit(self.exchange.ask(prompt, response_model, sampled=is_sampled))


class _Embeddings(BaseRagasEmbedding):  # type: ignore[misc]
    def __init__(self, exchange: ModelCalls, language: Language) -> None:
        super().__init__()
        self.language = language
        self.exchange = exchange

    def embed_text(self, text: str, **options: Any) -> list[float]:
        return self.exchange.submit(self._vector(text)).result()

    async def aembed_text(self, text: str, **options: Any) -> list[float]:
        return await asyncio.wrap_future(self.exchange.submit(self._vector(text)))

    async def _vector(self, text: str) -> list[float]:
        return list((await self.exchange.client.embed([text], self.language))[0].tolist())


def _judged(reply: Any) -> list[tuple[str, Any]]:
    """The statements in a reply that have a verdict."""
    items = getattr(reply, "classifications", None) or getattr(reply, "statements", [])
    return [
        (item.statement, getattr(item, "verdict", getattr(item, "attributed", None)))
        for item in items
        if hasattr(item, "statement")
    ]


def _guard(reply: Any, earlier: list[Any]) -> None:
    """ragas gives NaN or a perfect F1 for no statements, and takes any integer as a verdict."""
    for name in ("statements", "classifications", "question"):
        need(getattr(reply, name, True), f"`{name}` is empty")
    flags = [verdict for _, verdict in _judged(reply)] + [
        getattr(reply, name, 0) for name in ("verdict", "noncommittal")
    ]
    need(set(flags) <= {0, 1, "0", "1"}, "a verdict must be 0 or 1")
    if earlier and hasattr(reply, "statements") and _judged(reply):
        need(
            len(reply.statements) == len(earlier[-1].statements),
            f"give {len(earlier[-1].statements)} verdicts, one for each statement",
        )
    if hasattr(reply, "TP"):
        need(reply.TP or reply.FP or reply.FN, "no statement is classified")


class RagasJudge(LibraryJudge):
    calls = {"faithfulness": 2, "answer_relevancy": 3, "context_precision": 1, "context_recall": 1,
             "answer_correctness": 3, "answer_completeness": 2}  # fmt: skip
    instruction_tokens = 950

    def calls_for(self, request: MetricAsks, judge_input: JudgeInput) -> int:
        return len(judge_input.contexts) if request.metric == "context_precision" else self.calls[request.metric]

    def guard(self, judge_input: JudgeInput, metric: str) -> Guard:
        return _guard

    async def measure(
        self, metric: str, judge_input: JudgeInput, reference: str, exchange: ModelCalls
    ) -> tuple[float, list[Claim]]:
        llm, embeddings = _Model(exchange), _Embeddings(exchange, judge_input.language)
        asked, response, contexts = judge_input.user_input, judge_input.response, list(judge_input.contexts)
        scorers = {
            "faithfulness": lambda: collections.Faithfulness(llm).ascore(asked, response, contexts),
            "answer_relevancy": lambda: collections.AnswerRelevancy(llm, embeddings).ascore(asked, response),
            "context_precision": lambda: collections.ContextPrecisionWithReference(llm).ascore(
                asked, reference, contexts
            ),
            "context_recall": lambda: collections.ContextRecall(llm).ascore(asked, contexts, reference),
            "answer_correctness": lambda: collections.AnswerCorrectness(llm, embeddings).ascore(
                asked, response, reference
            ),
            # ragas has no completeness; it is the reference's faithfulness to the response.
            "answer_completeness": lambda: collections.Faithfulness(llm).ascore(asked, reference, [response]),
        }
        result = await scorers[metric]()
        judged = [pair for reply in exchange.replies for pair in _judged(reply)]
        return float(result.value), [
            Claim(text=text, verdict="supported" if yes else "unsupported") for text, yes in judged
        ]


_FIELDS = ("response", "reference", "retrieved_contexts")


class Described:
    """Any metric of `ragas.metrics.collections`, by its name or as an object. An option may also be an input."""

    def __init__(self, given: Any, options: Json) -> None:
        self.kind = named(collections, given, "ragas") if isinstance(given, str) else type(given)
        if not issubclass(self.kind, collections.BaseMetric):
            raise HarnessError(f"{self.kind.__name__} is no metric of ragas.metrics.collections. Take one from there.")
        if self.kind.__name__.startswith("MultiModal"):
            raise HarnessError(f"ragas's {self.kind.__name__} cannot be run: a test case has no images.")
        self.given = given
        self.name = given if isinstance(given, str) else given.name
        inputs = inspect.signature(self.kind.ascore).parameters
        self.inputs = {name: value for name, value in options.items() if name in inputs}
        self.options = {name: value for name, value in options.items() if name not in inputs}
        self.needs = [name for name in _FIELDS if name in inputs and inputs[name].default is inspect.Parameter.empty]
        self.higher_is_better = "lower is better" not in (self.kind.__doc__ or "")
        self.threshold = None
        self.needs_model = bool({"llm", "embeddings"} & inspect.signature(self.kind.__init__).parameters.keys())
        self(_Model(None), _Embeddings(None, ENGLISH))  # type: ignore[arg-type]

    def __call__(self, llm: Any, embeddings: Any) -> tuple[Any, Json]:
        taken = inspect.signature(self.kind.__init__).parameters
        ours = {name: value for name, value in (("llm", llm), ("embeddings", embeddings)) if name in taken}
        if isinstance(self.given, str):
            if unknown := sorted(self.options.keys() - taken.keys()):
                raise ValueError(f"it has no parameter '{unknown[0]}'")
            return self.kind(**ours, **self.options), self.inputs
        vars(metric := copy.copy(self.given)).update(ours | self.options)
        return metric, self.inputs

    def lacks(self, case: Json) -> str | None:
        """The first input that it needs and that neither the case nor the options have."""
        inputs = inspect.signature(self.kind.ascore).parameters
        known: Json = self.inputs | case | ({"reference_tool_calls": []} if "expected_tools" in case else {})
        required = [name for name, item in list(inputs.items())[1:] if item.default is inspect.Parameter.empty]
        required += ["tool_calls"] if "reference_tool_calls" in inputs else []
        lacking = next((name for name in required if name not in known), None)
        return "expected_tools" if lacking == "reference_tool_calls" else lacking

    async def measure(self, case: Json, exchange: ModelCalls | None, calls: Calls | None) -> Finding:
        embeddings = _Embeddings(exchange, calls.language) if exchange and calls else None
        metric, given = self(_Model(exchange) if exchange else None, embeddings)
        inputs, fields = inspect.signature(metric.ascore).parameters, given | case
        said = [*case.get("history", ()), {"role": "user", "content": case["user_input"]}]
        if "user_input" in inputs and "Message" in str(inputs["user_input"].annotation):
            fields["user_input"] = _messages(said, case)
        elif len(said) > 1:
            fields["user_input"] = "\n".join(f"{item['role'].capitalize()}: {item['content']}" for item in said)
        if "expected_tools" in case:
            fields["reference_tool_calls"] = list(map(_their_call, _completed(case)))
        result = await in_own_thread(metric.ascore(**{name: fields[name] for name in inputs if name in fields}))
        if exchange:
            exchange.check()
        scale = metric.allowed_values if isinstance(metric.allowed_values, tuple) else (0, 1)
        return Finding(value=on_our_scale(float(result.value), *scale), reason=result.reason or "")


def _completed(case: Json) -> list[Fields]:
    """ragas wants every argument of an expected call, so one that a golden leaves open is taken as it was made."""
    expected, made = ([read_call(call) for call in case.get(name, ())] for name in ("expected_tools", "tool_calls"))
    completed = []
    for wanted in expected:
        fits = (
            call for call in made if call.name == wanted.name and call.arguments | wanted.arguments == call.arguments
        )
        completed.append(match := next(fits, wanted))
        made = [call for call in made if call is not match]
    return list(completed)


def _their_call(call: Fields) -> Any:
    return ToolCall(name=call["name"], args=call.get("arguments", {}))


def _messages(said: list[Json], case: Json) -> list[Any]:
    messages = [(HumanMessage if item["role"] == "user" else AIMessage)(content=item["content"]) for item in said]
    for call in map(read_call, case.get("tool_calls", ())):
        messages += [AIMessage(content="", tool_calls=[_their_call(call)]), ToolMessage(content=call.result_text)]
    return [*messages, AIMessage(content=case.get("response", ""))]


def _nothing_empty(reply: Any, earlier: list[Any]) -> None:
    _guard(reply, [])


async def measured(ask: Measure, calls: Calls) -> Finding:
    exchange = ModelCalls(calls.client, calls.ledger, _nothing_empty)
    exchange.raw = calls.raw
    return await ask.make.measure(json.loads(ask.case), exchange, calls)  # type: ignore[attr-defined, no-any-return]
