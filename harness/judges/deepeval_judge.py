"""The real deepeval library as the judge."""

import asyncio
import copy
import inspect
import io
import json
import os
from contextlib import redirect_stdout
from typing import Any

from harness.errors import CaseError, HarnessError
from harness.judges.base import Finding, JudgeInput, Measure
from harness.judges.library import Guard, LibraryJudge, ModelCalls, in_own_thread, named, need, on_our_scale
from harness.judges.llm_calls import Calls
from harness.records import Claim, Json, Verdict

# No telemetry, no reading of the user's .env, and no .deepeval folder in the workspace.
os.environ.update(DEEPEVAL_TELEMETRY_OPT_OUT="1", DEEPEVAL_DISABLE_DOTENV="1", DEEPEVAL_FILE_SYSTEM="READ_ONLY")

with redirect_stdout(io.StringIO()):  # it announces that it will write no files
    from deepeval import metrics
    from deepeval.models import DeepEvalBaseLLM
    from deepeval.test_case import (
        ConversationalTestCase,
        LLMTestCase,
        MultiTurnParams,
        SingleTurnParams,
        ToolCall,
        Turn,
    )

# deepeval has no correctness metric. GEval with fixed steps stands in.
_CORRECTNESS_STEPS = [
    "Check whether each fact in the actual output agrees with the expected output.",
    "Penalise heavily a fact that contradicts the expected output.",
    "Penalise each fact of the expected output that the actual output leaves out.",
    "Do not penalise differences of wording.",
]


class _Model(DeepEvalBaseLLM):  # type: ignore[misc]
    def __init__(self, exchange: Any) -> None:
        self.exchange = exchange
        super().__init__(self.get_model_name())

    def load_model(self) -> Any:
        return self

    def get_model_name(self) -> str:
        return str(self.exchange.client.endpoint.model) if self.exchange else "judge"

    def generate(self, prompt: str, schema: Any = None) -> Any:
        return self.exchange.submit(self.exchange.ask(str(prompt), schema)).result()

    async def a_generate(self, prompt: str, schema: Any = None) -> Any:
        return await asyncio.wrap_future(self.exchange.submit(self.exchange.ask(str(prompt), schema)))


def _listed(replies: list[Any]) -> list[str]:
    """The claims, statements or opinions that the verdicts are about."""
    return [
        text for reply in replies for name in ("claims", "statements", "opinions") for text in getattr(reply, name, ())
    ]


class DeepEvalJudge(LibraryJudge):
    calls = {"faithfulness": 3, "answer_relevancy": 2, "context_precision": 1, "context_recall": 1,
             "answer_correctness": 1, "answer_completeness": 1}  # fmt: skip
    instruction_tokens = 350

    def guard(self, judge_input: JudgeInput, metric: str) -> Guard:
        def check(reply: Any, earlier: list[Any]) -> None:
            """deepeval gives 1 for no claims, and for one verdict on many."""
            for name in ("claims", "statements", "verdicts"):
                need(getattr(reply, name, True), f"`{name}` is empty")
            need(0 <= getattr(reply, "score", 0) <= 10, "the score must be from 0 to 10")
            count = len(judge_input.contexts if metric == "context_precision" else _listed(earlier))
            if count and hasattr(reply, "verdicts"):
                need(len(reply.verdicts) == count, f"give exactly {count} verdicts")

        return check

    async def measure(
        self, metric: str, judge_input: JudgeInput, reference: str, exchange: ModelCalls
    ) -> tuple[float, list[Claim]]:
        model = _Model(exchange)
        if metric == "answer_correctness":
            read = [SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT, SingleTurnParams.EXPECTED_OUTPUT]
            scorer = metrics.GEval(
                name="Correctness", evaluation_params=read, evaluation_steps=_CORRECTNESS_STEPS, model=model
            )
        else:
            scorer = {
                "faithfulness": metrics.FaithfulnessMetric,
                "answer_relevancy": metrics.AnswerRelevancyMetric,
                "context_precision": metrics.ContextualPrecisionMetric,
                "context_recall": metrics.ContextualRecallMetric,
                # The reference's sentences that can be attributed to the response.
                "answer_completeness": metrics.ContextualRecallMetric,
            }[metric](
                model=model,
                include_reason=False,
                # By default only a contradiction fails, and an invented claim passes.
                **({"penalize_ambiguous_claims": True} if metric == "faithfulness" else {}),
            )
        case = LLMTestCase(
            input=judge_input.user_input,
            actual_output=judge_input.response or None,
            expected_output=reference or None,
            retrieval_context=[judge_input.response] if metric == "answer_completeness" else list(judge_input.contexts),
        )
        value = await scorer.a_measure(case, _show_indicator=False)
        if metric != "faithfulness":
            return float(value), []
        verdicts: dict[str, Verdict] = {"yes": "supported", "no": "contradicted"}
        said = [verdicts.get(getattr(item.verdict, "value", item.verdict), "unsupported") for item in scorer.verdicts]
        return float(value), [
            Claim(text=text, verdict=verdict) for text, verdict in zip(scorer.claims, said, strict=True)
        ]


_FIELDS = {"actual_output": "response", "expected_output": "reference", "retrieval_context": "retrieved_contexts"}
_OTHER_FIELDS = {
    "tools_called": "tool_calls",
    "expected_tools": "expected_tools",
    "context": "reference_contexts",
    "expected_outcome": "reference",
    "chatbot_role": "chatbot_role",
}
# These do not declare the field, and some score a conversation that lacks it perfectly.
_NEEDED_IN_CHAT = {
    "ToolUseMetric": {"tools_called"},
    "TurnFaithfulnessMetric": {"retrieval_context"},
    "RoleAdherenceMetric": {"chatbot_role"},
}
_NEVER_IN_A_CASE = ("voice", "audio", "transcription", "multimodal", "mcp")


class Described:
    """Any metric of `deepeval.metrics`, by its name or as an object, such as a GEval."""

    higher_is_better = True  # for every metric, since deepeval 4

    def __init__(self, given: Any, options: Json) -> None:
        self.given, self.options = given, options
        self.kind = named(metrics, given, "deepeval") if isinstance(given, str) else type(given)
        if not issubclass(self.kind, metrics.BaseMetric | metrics.BaseConversationalMetric):
            raise HarnessError(f"deepeval's {self.kind.__name__} is no metric of one test case or conversation.")
        if any(subject in self.kind.__module__ for subject in _NEVER_IN_A_CASE):
            raise HarnessError(
                f"deepeval's {self.kind.__name__} cannot be run: a test case has no audio, images or MCP servers."
            )
        sample = self(_Model(None))
        self.name = given if isinstance(given, str) else getattr(given, "name", self.kind.__name__)
        self.threshold = sample.threshold if not isinstance(given, str) or "threshold" in options else None
        named_lists = ("evaluation_params", "_required_params", "_required_test_case_params")
        lists = [listed for name in named_lists if isinstance(listed := getattr(sample, name, None), list)]
        self.wanted = {"actual_output", *(getattr(item, "value", item) for listed in lists for item in listed)}
        self.is_of_chat = isinstance(sample, metrics.BaseConversationalMetric)
        self.wanted |= _NEEDED_IN_CHAT.get(self.kind.__name__, set())
        self.needs = [ours for theirs, ours in _FIELDS.items() if theirs in self.wanted]
        takes_model = "model" in inspect.signature(self.kind.__init__).parameters
        # ToolCorrectness asks its model only to rate the choice among `available_tools`.
        only_compares = self.kind is metrics.ToolCorrectnessMetric and not getattr(sample, "available_tools", None)
        self.needs_model = takes_model and not only_compares

    def lacks(self, case: Json) -> str | None:
        """The first field that it needs and that the case doesn't have."""
        known: Json = case | ({"reference_contexts": []} if "retrieved_contexts" in case else {})
        return next(
            (ours for theirs, ours in _OTHER_FIELDS.items() if theirs in self.wanted and ours not in known), None
        )

    async def measure(self, case: Json, exchange: ModelCalls | None, calls: Calls | None) -> Finding:
        metric = self(_Model(exchange))
        theirs = _conversation(case) if self.is_of_chat else _test_case(case)
        value = await in_own_thread(metric.a_measure(theirs, _show_indicator=False))
        if exchange:
            exchange.check()
        if value is None:
            raise CaseError(f"The library gave no score. {getattr(metric, 'error', None) or ''}".strip())
        return Finding(value=on_our_scale(float(value)), reason=str(metric.reason or ""))

    def __call__(self, model: Any) -> Any:
        if not isinstance(self.given, str):
            ours = {"model": model, "using_native_model": False, "evaluation_model": model.get_model_name()}
            vars(metric := copy.copy(self.given)).update(ours | self.options)
            return metric
        taken, options = inspect.signature(self.kind.__init__).parameters, dict(self.options)
        if issubclass(self.kind, metrics.GEval | metrics.ConversationalGEval):
            if not options.keys() & {"criteria", "evaluation_steps"}:
                raise ValueError("it needs `criteria` or `evaluation_steps`")
            is_chat = issubclass(self.kind, metrics.BaseConversationalMetric)
            given = options.get("evaluation_params") or (["content"] if is_chat else ["input", "actual_output"])
            options["evaluation_params"] = [(MultiTurnParams if is_chat else SingleTurnParams)(name) for name in given]
            options.setdefault("name", self.given)
        return self.kind(**options, **({"model": model} if "model" in taken else {}))


def _guard(metric_name: str, contexts: int) -> Guard:
    """deepeval scores perfectly where it gets no claims or no verdicts, and takes one verdict for many."""

    def check(reply: Any, earlier: list[Any]) -> None:
        score = getattr(reply, "score", 0)
        need(not isinstance(score, int | float) or 0 <= score <= 10, "the score must be from 0 to 10")
        for name in ("claims", "statements", "verdicts"):
            need(getattr(reply, name, True), f"`{name}` is empty")
        if hasattr(reply, "verdicts"):
            # A conversation's turns are judged at once, so there a list cannot be told from another turn's.
            lists = [listed for listed in (_listed([one]) for one in earlier) if listed]
            counts = {contexts} if "Hallucination" in metric_name else set(map(len, lists))
            need(not counts or len(reply.verdicts) in counts, f"give exactly {max(counts, default=0)} verdicts")

    return check


async def measured(ask: Measure, calls: Calls) -> Finding:
    case = json.loads(ask.case)
    given = case.get("reference_contexts") or case.get("retrieved_contexts") or ()
    exchange = ModelCalls(calls.client, calls.ledger, _guard(ask.make.kind.__name__, len(given)))  # type: ignore[attr-defined]
    exchange.raw = calls.raw
    return await ask.make.measure(case, exchange, calls)  # type: ignore[attr-defined, no-any-return]


def _their_calls(case: Json, name: str) -> list[Any] | None:
    if name not in case:
        return None
    return [
        ToolCall(name=call["name"], input_parameters=call.get("arguments"), output=call.get("result"))
        for call in case[name]
    ]


def _said(case: Json) -> list[Json]:
    return [*case.get("history", ()), {"role": "user", "content": case["user_input"]}]


def _conversation(case: Json) -> Any:
    reply = Turn(
        role="assistant",
        content=case["response"],
        retrieval_context=case.get("retrieved_contexts"),
        tools_called=_their_calls(case, "tool_calls"),
    )
    about = {name: case.get(name) for name in ("scenario", "chatbot_role")}
    return ConversationalTestCase(
        turns=[*(Turn(**item) for item in _said(case)), reply], expected_outcome=case.get("reference"), **about
    )


def _test_case(case: Json) -> Any:
    lines = [f"{item['role'].capitalize()}: {item['content']}" for item in _said(case)]
    return LLMTestCase(
        input="\n".join(lines) if len(lines) > 1 else case["user_input"],
        context=case.get("reference_contexts") or case.get("retrieved_contexts"),
        tools_called=_their_calls(case, "tool_calls"),
        expected_tools=_their_calls(case, "expected_tools"),
        **{name: case.get(ours) for name, ours in _FIELDS.items()},
    )
