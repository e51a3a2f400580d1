"""What the `ragas` and `deepeval` judges share.

The libraries run their own prompts and formulas, but reach the model through our client, which gives them the cache,
the rate limit and the retries, and lets us refuse a reply that they would turn into a false score.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel

from harness.errors import CaseError, HarnessError, choices, describe
from harness.judges.base import Answers, Ask, Declines, Finding, JudgeInput, MetricAsks, Spending, Verify
from harness.judges.client import Client, Ledger
from harness.judges.llm import LlmJudge
from harness.judges.local.judge import LocalJudge
from harness.records import Claim
from harness.records.conversations import transcript
from harness.runtime.runner import together
from harness.text.words import estimate_tokens

T = TypeVar("T")
_REPLY_TOKENS = 150
Guard = Callable[[Any, list[Any]], None]


class _Text(BaseModel):
    text: str


async def in_own_thread(measuring: Coroutine[Any, Any, T]) -> T:
    """Some metrics make blocking calls to their model, which would stop the loop that has to answer them."""
    thread = ThreadPoolExecutor(1)
    try:
        return await asyncio.wrap_future(thread.submit(asyncio.run, measuring))
    finally:
        thread.shutdown(wait=False)


class ModelCalls:
    """The calls of one metric on one case. `guard` sees each reply with the earlier ones, and may raise ValueError."""

    def __init__(self, client: Client, ledger: Ledger, guard: Guard) -> None:
        self.client = client
        self.ledger = ledger
        self.guard = guard
        self.raw: list[str] = []
        self.replies: list[Any] = []
        self.failure: Exception | None = None
        self._asked: Counter[str] = Counter()
        self._loop = asyncio.get_running_loop()

    def submit(self, call: Coroutine[Any, Any, T]) -> Future[T]:
        """Starts a call on the client's event loop, from whichever thread the library runs in."""
        return asyncio.run_coroutine_threadsafe(call, self._loop)

    async def ask(self, prompt: str, model: Any, *, sampled: bool = False) -> Any:
        """The reply as an instance of the pydantic `model`, or as text if there is none."""
        if model is None:
            return (await self.ask(f'{prompt}\n\nReply in JSON, as {{"text": "..."}}.', _Text)).text

        def read(content: Any) -> Any:
            reply = model.model_validate(content)
            self.guard(reply, self.replies)
            return reply

        sample = self._asked[prompt] if sampled else 0
        self._asked[prompt] += 1
        try:
            reply = await self.client.ask(
                [("user", prompt)], model.model_json_schema(), read, self.ledger, self.raw, sample
            )
        except Exception as error:
            self.failure = error
            raise
        self.replies.append(reply)
        return reply

    def check(self) -> None:
        """Raises a call's failure, which some metrics swallow and turn into NaN, or into a score all the same."""
        if self.failure:
            raise self.failure


class LibraryJudge:
    """A library gives whole metrics: those in `calls`, with how many calls each takes.

    Neither knows an abstention, so the local judge finds those. Any other metric's asks go to the `llm` judge.
    """

    calls: ClassVar[dict[str, int]]
    instruction_tokens: ClassVar[int]

    def __init__(self, client: Client, local: LocalJudge) -> None:
        self.client = client
        self.concurrency = client.concurrency
        self._local = local
        self._llm = LlmJudge(client)

    def guard(self, judge_input: JudgeInput, metric: str) -> Guard:
        raise NotImplementedError

    async def measure(
        self, metric: str, judge_input: JudgeInput, reference: str, exchange: ModelCalls
    ) -> tuple[float, list[Claim]]:
        raise NotImplementedError

    def calls_for(self, request: MetricAsks, judge_input: JudgeInput) -> int:
        return self.calls[request.metric]

    def _share_out(self, judge_input: JudgeInput) -> tuple[list[MetricAsks], JudgeInput, JudgeInput]:
        """The library's requests, and what goes to the local judge and to the `llm` judge."""
        local = [request for request in judge_input.requests if all(map(_needs_no_call, request.asks))]
        own = [request for request in judge_input.requests if request.metric in self.calls and request not in local]
        rest = [request for request in judge_input.requests if request not in (*local, *own)]
        declining = (
            [MetricAsks("", None, True, (Declines(judge_input.response),))] if judge_input.about_response else []
        )
        return own, replace(judge_input, requests=(*local, *declining)), replace(judge_input, requests=tuple(rest))

    def spending(self, judge_input: JudgeInput) -> Spending:
        own, _, rest = self._share_out(judge_input)
        calls = sum(self.calls_for(request, judge_input) for request in own)
        texts = estimate_tokens(" ".join([judge_input.user_input, judge_input.response, *judge_input.references]))
        reading = sum(
            any(getattr(ask, "passages", None) == judge_input.contexts for ask in request.asks) for request in own
        )
        contexts = reading * sum(map(estimate_tokens, judge_input.contexts))
        ours = Spending(calls, calls * (self.instruction_tokens + texts) + contexts, calls * _REPLY_TOKENS)
        return ours + self._llm.spending(rest)

    async def answer(self, judge_input: JudgeInput) -> Answers:
        (own, local, rest), ledger = self._share_out(judge_input), Ledger()
        here = await self._local.answer(local)
        by_request = {
            request: [finding.model_copy(update={"judge": "local"}) for finding in findings]
            for request, findings in zip(local.requests, here.findings, strict=True)
        }
        own = [request for request in own if not (here.declined and request.about_response)]
        measured = await together(self._finding(request, judge_input, ledger) for request in own)
        by_request |= {request: [finding] for request, finding in zip(own, measured, strict=True)}
        others = await self._llm.answer_with(rest, ledger)
        by_request |= dict(zip(rest.requests, others.findings, strict=True))
        findings = [by_request.get(request, []) for request in judge_input.requests]
        return others.model_copy(update={"findings": findings, "declined": here.declined})

    async def _finding(self, request: MetricAsks, judge_input: JudgeInput, ledger: Ledger) -> Finding:
        exchange = ModelCalls(self.client, ledger, self.guard(judge_input, request.metric))
        try:
            if judge_input.history:  # the libraries' single-turn metrics read one text
                judge_input = replace(
                    judge_input, user_input=f"{transcript(judge_input.history)}\nUser: {judge_input.user_input}"
                )
            if any(getattr(ask, "passages", None) == judge_input.evidence for ask in request.asks):
                judge_input = replace(judge_input, contexts=judge_input.evidence)
            value, claims = await self.measure(request.metric, judge_input, request.reference or "", exchange)
            exchange.check()
            if math.isnan(value) or value > 1 + 1e-6:
                raise CaseError(f"The library gave {value}, which is no score.")
        except HarnessError:
            raise
        except Exception as error:
            return Finding(error=describe(error)[:300], raw=exchange.raw)
        # A cosine can be just under 0, and ragas adds 1e-10 to a denominator.
        return Finding(whole=round(min(1.0, max(0.0, value)), 8), claims=claims, raw=exchange.raw)


def _needs_no_call(ask: Ask) -> bool:
    """With no passages nothing is supported, and no call can change that."""
    return isinstance(ask, Declines) or (isinstance(ask, Verify) and not any(map(str.strip, ask.passages)))


def on_our_scale(value: float, low: float = 0, high: float = 1) -> float:
    if math.isnan(value) or not low - 1e-6 <= value <= high + 1e-6:
        raise CaseError(f"The library gave {value}, which is no score.")
    return round(min(1.0, max(0.0, (value - low) / (high - low))), 8)


def named(module: Any, name: str, library: str) -> Any:
    """A library's class, by its name in any spelling and with or without `Metric`."""

    def spelt(text: str) -> str:
        return text.lower().replace("_", "").removesuffix("metric")

    kinds = {key: kind for key, kind in vars(module).items() if isinstance(kind, type) and not key.startswith("Base")}
    if match := next((kind for key, kind in kinds.items() if spelt(key) == spelt(name)), None):
        return match
    raise HarnessError(f"{library} has no metric '{name}'. {choices(name, kinds)}")


def need(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
