"""What the `ragas` and `deepeval` judges share.

The libraries run their own prompts and formulas, but reach the model through our client, which gives them the cache,
the rate limit and the retries, and lets us refuse a reply that they would turn into a false score.
"""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

from harness.errors import CaseError, HarnessError, describe
from harness.phase2.judges.base import RESPONSE_METRICS, Assessment, Finding, Question
from harness.phase2.judges.client import Client, Ledger
from harness.phase2.judges.local.features import Reader
from harness.phase2.judges.local.judge import Hearing
from harness.phase2.judges.local.weights import Weights
from harness.records import Claim
from harness.runtime.loop import in_thread
from harness.runtime.runner import together
from harness.text.language import is_foreign

Guard = Callable[[Any, list[Any]], None]


class Exchange:
    """The calls of one metric on one case. `guard` sees each reply with the earlier ones, and may raise ValueError."""

    def __init__(self, client: Client, ledger: Ledger, guard: Guard) -> None:
        self.client = client
        self.ledger = ledger
        self.guard = guard
        self.raw: list[str] = []
        self.replies: list[Any] = []
        self._asked: Counter[str] = Counter()

    async def ask(self, prompt: str, model: Any, *, sampled: bool = False) -> Any:
        def read(content: Any) -> Any:
            reply = model.model_validate(content)
            self.guard(reply, self.replies)
            return reply

        sample = self._asked[prompt] if sampled else 0
        self._asked[prompt] += 1
        reply = await self.client.ask(
            [("user", prompt)], model.model_json_schema(), read, self.ledger, self.raw, sample
        )
        self.replies.append(reply)
        return reply


class LibraryJudge:
    """Neither library knows an abstention, so the local judge's probe finds those."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.concurrency = client.concurrency
        self._reader = Reader(client.cache)
        self._reader.sentences = client.encoder
        self._weights = Weights.load()

    def guard(self, question: Question, metric: str) -> Guard:
        raise NotImplementedError

    async def measure(
        self, metric: str, question: Question, reference: str, exchange: Exchange
    ) -> tuple[float, list[Claim]]:
        raise NotImplementedError

    async def assess(self, question: Question) -> Assessment:
        hearing = Hearing(question, self._reader, self._weights)
        readable = question.about_response and not is_foreign(question.response)
        declined = await in_thread(lambda: hearing.response.declined) if readable else None
        ledger = Ledger()
        metrics = [name for name in question.metrics if not (declined and name in RESPONSE_METRICS)]
        found = await together(self._findings(name, hearing, ledger) for name in metrics)
        return Assessment(
            declined=declined,
            findings=dict(zip(metrics, found, strict=True)),
            usage=ledger.total(self.client.price),
            dropped_options=sorted(ledger.dropped),
        )

    async def _findings(self, metric: str, hearing: Hearing, ledger: Ledger) -> list[Finding]:
        question = hearing.question
        if metric == "abstention":
            unreadable = "The judge cannot tell an abstention in this language. Use --judge llm."
            return [Finding(unreadable=unreadable if is_foreign(question.response) else None, judge="local")]
        if metric == "faithfulness" and not any(text.strip() for text in question.contexts):
            return await in_thread(hearing.faithfulness)  # nothing is supported, and no call can change that
        references = [""] if metric in ("faithfulness", "answer_relevancy") else question.references
        return [await self._finding(metric, question, reference, ledger) for reference in references]

    async def _finding(self, metric: str, question: Question, reference: str, ledger: Ledger) -> Finding:
        exchange = Exchange(self.client, ledger, self.guard(question, metric))
        try:
            value, claims = await self.measure(metric, question, reference, exchange)
            if math.isnan(value) or value > 1 + 1e-6:
                raise CaseError(f"The library gave {value}, which is no score.")
        except HarnessError:
            raise
        except Exception as error:
            return Finding(error=describe(error)[:300], raw=exchange.raw)
        # A cosine can be just under 0, and ragas adds 1e-10 to a denominator.
        return Finding(value=round(min(1.0, max(0.0, value)), 8), claims=claims, raw=exchange.raw)


def need(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
