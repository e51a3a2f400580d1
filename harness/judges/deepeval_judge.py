"""The real deepeval library as the judge."""

import os
from typing import Any

from harness.judges.base import Brief
from harness.judges.library import Exchange, Guard, LibraryJudge, need
from harness.records import Claim, Verdict

# No telemetry, no reading of the user's .env, and no .deepeval folder in the workspace.
os.environ.update(DEEPEVAL_TELEMETRY_OPT_OUT="1", DEEPEVAL_DISABLE_DOTENV="1", DEEPEVAL_FILE_SYSTEM="READ_ONLY")

from deepeval import metrics
from deepeval.models import DeepEvalBaseLLM
from deepeval.test_case import LLMTestCase, SingleTurnParams

# deepeval has no correctness metric. GEval with fixed steps stands in.
_CORRECTNESS_STEPS = [
    "Check whether each fact in the actual output agrees with the expected output.",
    "Penalise heavily a fact that contradicts the expected output.",
    "Penalise each fact of the expected output that the actual output leaves out.",
    "Do not penalise differences of wording.",
]


class _Model(DeepEvalBaseLLM):  # type: ignore[misc]
    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        super().__init__(exchange.client.endpoint.model)

    def load_model(self) -> Any:
        return self

    def get_model_name(self) -> str:
        return self.exchange.client.endpoint.model

    def generate(self, prompt: str, schema: Any = None) -> Any:
        raise NotImplementedError("The harness calls deepeval asynchronously.")

    async def a_generate(self, prompt: str, schema: Any = None) -> Any:
        return await self.exchange.ask(str(prompt), schema)


def _listed(replies: list[Any]) -> list[str]:
    """The claims or statements that the verdicts are about."""
    return [text for reply in replies for text in getattr(reply, "claims", getattr(reply, "statements", []))]


class DeepEvalJudge(LibraryJudge):
    calls = {"faithfulness": 3, "answer_relevancy": 2, "context_precision": 1, "context_recall": 1,
             "answer_correctness": 1, "answer_completeness": 1}  # fmt: skip
    instruction_tokens = 350

    def guard(self, brief: Brief, metric: str) -> Guard:
        def check(reply: Any, earlier: list[Any]) -> None:
            """deepeval gives 1 for no claims, and for one verdict on many."""
            for name in ("claims", "statements", "verdicts"):
                need(getattr(reply, name, True), f"`{name}` is empty")
            need(0 <= getattr(reply, "score", 0) <= 10, "the score must be from 0 to 10")
            count = len(brief.contexts if metric == "context_precision" else _listed(earlier))
            if count and hasattr(reply, "verdicts"):
                need(len(reply.verdicts) == count, f"give exactly {count} verdicts")

        return check

    async def measure(self, metric: str, brief: Brief, reference: str, exchange: Exchange) -> tuple[float, list[Claim]]:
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
            input=brief.user_input,
            actual_output=brief.response or None,
            expected_output=reference or None,
            retrieval_context=[brief.response] if metric == "answer_completeness" else list(brief.contexts),
        )
        value = await scorer.a_measure(case, _show_indicator=False)
        if metric != "faithfulness":
            return float(value), []
        verdicts: dict[str, Verdict] = {"yes": "supported", "no": "contradicted"}
        said = [verdicts.get(getattr(item.verdict, "value", item.verdict), "unsupported") for item in scorer.verdicts]
        return float(value), [
            Claim(text=text, verdict=verdict) for text, verdict in zip(scorer.claims, said, strict=True)
        ]
