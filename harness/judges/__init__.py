"""The judges. Each answers the few asks in `base`; what to ask, and the formulas, are in `metrics`."""

from importlib import metadata
from pathlib import Path

from harness.config import JudgeSettings, Price, Requests, secrets
from harness.errors import HarnessError
from harness.judges import prompts
from harness.judges.base import Judge
from harness.judges.local.setup import Setup
from harness.models import hub
from harness.records import Json, digest
from harness.storage.cache import Cache
from harness.text.language import Language

# Raise this when a change to the code changes verdicts, so that cached ones are not reused.
_METHOD = 14


def identity(settings: JudgeSettings, root: Path) -> Json:
    """All that decides a judge's verdicts. Working it out loads no model."""
    name = settings.name
    if ":" in name:
        return {"name": name}
    fitted = digest(Setup.of(settings, root).version, _METHOD, length=8)
    other = {"checker": settings.checker} if settings.checker and name != "llm" else {}
    if name == "local":
        if settings.model:
            raise HarnessError("The local judge takes no chat model. Add --judge llm, cascade, ragas or deepeval.")
        return {"name": name, "version": fitted} | other
    if not settings.model or not (settings.base_url or ":" in settings.model):
        raise HarnessError(f"The judge '{name}' needs --judge-model with --judge-base-url, or as provider:model.")
    ours = digest(prompts.ALL, _METHOD, length=8)
    try:
        version = ours if name == "llm" else f"{ours if name == 'cascade' else metadata.version(name)}+{fitted}"
    except metadata.PackageNotFoundError as error:
        raise HarnessError(f"The judge '{name}' is an extra. Run: pip install \".[{name}]\"") from error
    described = {"name": name, "version": version, "model": settings.model, "base_url": settings.base_url}
    return dict(secrets.public(described | {"embedding": settings.embedding and settings.embedding.model} | other))


def stages(settings: JudgeSettings) -> list[JudgeSettings]:
    """The judges that are asked in turn. A second gets what the first is unsure of, or cannot read."""
    if settings.name != "cascade":
        return [settings]
    return [settings.model_copy(update={"name": "local", "model": None}), settings.model_copy(update={"name": "llm"})]


def label(judge: Json) -> str:
    """A judge in a few words, as each score names it."""
    return f"{judge['name']} ({judge['model']})" if judge.get("model") else str(judge["name"])


def models(settings: JudgeSettings, root: Path, language: Language) -> dict[str, str | None]:
    """The judge's models for a language, with the revisions of the local judge's. Missing ones are downloaded."""
    chat: dict[str, str | None] = {settings.model: None} if settings.model else {}
    if settings.name not in ("local", "cascade"):
        return chat
    hub.announce(names := Setup.of(settings, root).model_names(language))
    return chat | {name: hub.revision(name) for name in names}


def make(settings: JudgeSettings, requests: Requests, prices: dict[str, Price], cache: Cache, root: Path) -> Judge:
    """One of the built-in judges."""
    from harness.judges.local.judge import LocalJudge

    local = LocalJudge(Setup.of(settings, root), cache)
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
    from harness.judges.deepeval_judge import DeepEvalJudge

    return DeepEvalJudge(client, local)
