"""Downloads the models that a run needs before it starts, after listing them."""

from collections.abc import Iterator, Sequence

from harness.judges.local.setup import Setup
from harness.models import hub
from harness.planning.plan import Plan
from harness.records import Golden
from harness.retrieval.library import embedding_of
from harness.retrieval.retrievers import BUILT_IN
from harness.runtime.context import Context
from harness.scoring.scorer import Scorer
from harness.text import detection
from harness.text.language import named

_SAMPLE = 50


def announce(plan: Plan, context: Context, goldens: Sequence[Golden], scorer: Scorer | None) -> None:
    hub.announce(_needed(plan, context, goldens, scorer))


def _needed(plan: Plan, context: Context, goldens: Sequence[Golden], scorer: Scorer | None) -> Iterator[str]:
    config = plan.config
    for name in dict.fromkeys(map(config.suite_name, goldens)):
        suite, own = config.suite(name), [golden for golden in goldens if config.suite_name(golden) == name][:_SAMPLE]
        if not suite.target and suite.generator.is_local and not plan.spec.retrieval_only:
            yield suite.generator.model
        if not suite.target and suite.catalog and suite.retriever in BUILT_IN:
            yield from [embedding.model] if (embedding := embedding_of(suite, context)).is_local else []
            yield from [suite.reranker] if suite.retriever == "rerank" else []
        is_local = scorer and config.judge.name in ("local", "cascade")
        if scorer and is_local and any(metric.is_judged for golden in own for metric in scorer.metrics_for(golden)):
            asked = [golden.user_input for golden in own]
            language = named(suite.language) if suite.language else detection.of_catalog(asked)
            yield from Setup.of(config.judge, plan.workspace.root).model_names(language)
