"""The judges. Each answers the few asks in `base`; what to ask, and the formulas, are in `metrics`."""

import io
from contextlib import redirect_stdout
from importlib import metadata
from pathlib import Path

from harness.config import JudgeSettings, Price, Requests, secrets
from harness.errors import HarnessError
from harness.judges import prompts
from harness.judges.base import Judge
from harness.judges.local import features, weights
from harness.models import hub
from harness.records import Json, digest
from harness.storage.cache import Cache

# Raise this when a change to the code changes verdicts, so that cached ones are not reused.
_METHOD = 3


def identity(settings: JudgeSettings, root: Path) -> Json:
    """All that decides a judge's verdicts. Working it out loads no model."""
    name = settings.name
    if ":" in name:
        return {"name": name}
    fitted = digest(_weights_path(settings, root).read_text(encoding="utf-8"), _METHOD, length=8)
    if name == "local":
        if settings.model:
            raise HarnessError("The local judge takes no chat model. Add --judge llm, ragas or deepeval.")
        return {"name": name, "version": fitted}
    if not settings.model or not (settings.base_url or ":" in settings.model):
        raise HarnessError(f"The judge '{name}' needs --judge-model with --judge-base-url, or as provider:model.")
    try:
        version = digest(prompts.ALL, _METHOD, length=8) if name == "llm" else f"{metadata.version(name)}+{fitted}"
    except metadata.PackageNotFoundError as error:
        raise HarnessError(f"The judge '{name}' is an extra. Run: pip install \".[{name}]\"") from error
    described = {"name": name, "version": version, "model": settings.model, "base_url": settings.base_url}
    return dict(secrets.public(described | {"embedding": settings.embedding and settings.embedding.model}))


def label(judge: Json) -> str:
    """A judge in a few words, as each score names it."""
    return f"{judge['name']} ({judge['model']})" if judge.get("model") else str(judge["name"])


def models(settings: JudgeSettings) -> dict[str, str | None]:
    """The judge's models, with the revisions of the local judge's."""
    if settings.name != "local":
        return {settings.model: None} if settings.model else {}
    names = (features.ENTAILMENT_MODEL, features.RELEVANCE_MODEL, features.SENTENCE_MODEL)
    return {name: hub.revision(name) for name in names}


def _weights_path(settings: JudgeSettings, root: Path) -> Path:
    return root / settings.weights if settings.weights else weights.PATH


def make(settings: JudgeSettings, requests: Requests, prices: dict[str, Price], cache: Cache, root: Path) -> Judge:
    """One of the built-in judges."""
    from harness.judges.local.judge import LocalJudge

    local = LocalJudge(cache, weights.Weights.load(_weights_path(settings, root)))
    if settings.name == "local":
        return local
    from harness.judges.client import Client

    client = Client(settings, requests, prices, cache, root)
    if settings.name == "llm":
        from harness.judges.llm import LlmJudge

        return LlmJudge(client)
    if settings.name == "ragas":
        from harness.judges.ragas_judge import RagasJudge

        return RagasJudge(client, local)
    with redirect_stdout(io.StringIO()):  # it announces that it will write no files
        from harness.judges.deepeval_judge import DeepEvalJudge

    return DeepEvalJudge(client, local)
