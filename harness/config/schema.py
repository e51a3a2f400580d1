"""Every config key. The descriptions become docs/reference.md and the JSON Schema."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from harness.errors import HarnessError, choices
from harness.records import Golden, Json
from harness.records.conversations import Criteria
from harness.text import language

RETRIEVERS = ("dense", "bm25", "hybrid", "rerank", "mmr", "all")
JUDGES = ("local", "llm", "cascade", "ragas", "deepeval")
EXPENSES = ("latency_s", "latency_p95_s", "cost")
ENGLISH_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# A suite's keys that say how it is scored. Its others say how its cases are made.
SCORING_KEYS = (
    "metrics",
    "metric_options",
    "criteria",
    "thresholds",
    "primary_metric",
    "labels",
    "structure",
    "language",
)
StreamProtocol = Literal[
    "openai-chat", "openai-responses", "anthropic", "gemini", "ollama", "vercel", "langserve", "langgraph",
    "tokens", "snapshots"
]  # fmt: skip
Share = Annotated[float, Field(ge=0, le=1)]


def key(default: Any, description: str, **limits: Any) -> Any:
    return Field(default=default, description=description, **limits)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"unknown key '{name}'. {choices(str(name), cls.model_fields)}")
        return values


class Endpoint(Settings):
    """Where a model is."""

    model: str = key(
        ENGLISH_EMBEDDER,
        "A Hugging Face name or folder; a server's model with `base_url`; `provider:model`; or `file.py:object`.",
        min_length=1,
    )
    base_url: str | None = key(None, "An OpenAI-compatible server.", pattern=r"^https?://")
    api_key_env: str | None = key(
        None, "The variable that holds the key; `OPENAI_API_KEY` by default.", pattern=r"^[A-Za-z_][A-Za-z0-9_]*$"
    )

    @property
    def is_object(self) -> bool:
        return not self.base_url and ".py:" in self.model

    @property
    def is_hosted(self) -> bool:
        return bool(self.base_url or (re.match(r"\w{2,}:", self.model) and not self.is_object))

    @property
    def is_local(self) -> bool:
        return not self.is_hosted and not self.is_object


class Embedding(Endpoint):
    """The model that embeds."""

    model: str = key("auto", "As for `generator.model`. `auto` goes by the catalog's language.", min_length=1)
    query_prefix: str | None = key(None, "Put before each question, as e5 models need `query: `.")
    document_prefix: str | None = key(None, "Put before each chunk, as e5 models need `passage: `.")
    batch_size: int | None = key(None, "Texts in one request; by default 64, or as many as the server takes.", gt=0)

    def for_english(self, is_english: bool) -> Self:
        """Gives these settings with a real model in place of `auto`."""
        default = ENGLISH_EMBEDDER if is_english else MULTILINGUAL_EMBEDDER
        return self.model_copy(update={"model": default}) if self.model == "auto" else self


class Generator(Endpoint):
    """The model that answers."""

    model: str = key(
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        f"{Endpoint.model_fields['model'].description} For a label suite, also a file of labelled examples.",
        min_length=1,
    )
    temperature: float = key(0.0, "0 takes the likeliest token; above 0 samples, with the seed.", ge=0)
    max_tokens: int | None = key(
        None, "The longest reply; 128 for a local model, and the server's own otherwise.", gt=0
    )
    batch_size: int = key(8, "Prompts that a local model answers at once.", gt=0)
    pick_label: bool = key(True, "In a label suite, a local model picks the likeliest label and writes no text.")

    @property
    def is_examples(self) -> bool:
        return not self.base_url and self.model.lower().endswith((".csv", ".tsv", ".xlsx", ".json", ".jsonl"))

    @property
    def is_local(self) -> bool:
        return super().is_local and not self.is_examples


class HttpTarget(Settings):
    """An application behind a URL."""

    url: str = Field(description="May hold `{{question}}` and `${VARIABLE}`.", pattern=r"^(https?://|\$\{)")
    method: Literal["POST", "GET", "PUT"] = key("POST", "A GET sends `body` as query parameters.")
    body: Any = key(None, "JSON with `{{question}}`, `{{history}}`, `{{messages}}` and `{{data}}`.")
    headers: dict[str, str] = key({}, "Values may hold `${VARIABLE}`, which is read from the environment.")
    response_path: str | None = key(None, "Where the answer is in the reply, in JMESPath: `choices[0].text`.")
    contexts_path: str | None = key(None, "Where the contexts are, as in `sources[*].text`.")
    context_ids_path: str | None = key(None, "Where the contexts' ids are.")
    tool_calls_path: str | None = key(None, "Where the tool calls are.")
    stream: StreamProtocol | None = key(
        None, f"The protocol of its stream, if that is not found rightly: {', '.join(get_args(StreamProtocol))}."
    )


class Structure(Settings):
    """How a structured suite's results are computed and read."""

    oracle: str = Field(description="`file.py:function`, from a golden's `data` to its result.")
    verdict_field: str = Field(description="The result's field that holds yes or no.")
    rules_field: str = Field(description="The result's field that lists the failed rules.")
    rule_pattern: str = Field(description="A regular expression for one rule id.")
    yes_words: list[str] = Field(description="How prose says yes.", min_length=1)
    no_words: list[str] = Field(description="How prose says no.", min_length=1)

    @field_validator("rule_pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            re.compile(f"(?:{pattern})")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from error
        return pattern

    @field_validator("yes_words", "no_words", mode="before")
    @classmethod
    def _yaml_booleans(cls, words: Any) -> Any:
        return [{True: "yes", False: "no"}.get(word, word) for word in words] if isinstance(words, list) else words


class Suite(Settings):
    """One pipeline, and how its results are scored."""

    catalog: str | None = key(None, "A file or folder to retrieve from.")
    catalog_columns: dict[str, str] = key({}, "Which column of a catalog's table is its `id`, `title` or `text`.")
    language: str | None = key(None, "An ISO 639 code, such as `de`; by default it is found from the text.")
    prompt: str | None = key(None, "A file with `{context}`, `{question}`, `{history}`, `{data}` and `{labels}`.")
    prompt_text: str | None = key(None, "The prompt itself, in place of a file.")
    retriever: str = key("hybrid", f"{', '.join(RETRIEVERS)}, or `file.py:object` for one of your own.")
    retriever_options: Json = key({}, "The parameters of a retriever of your own.")
    top_k: int = key(3, "How many chunks go into the prompt.", ge=1, le=1000)
    chunk_size: int = key(250, "The longest chunk, in the embedding model's tokens.", ge=16)
    chunk_overlap: int = key(0, "Tokens that neighbouring chunks share.", ge=0)
    embedding: Embedding = key(Embedding(), "The model that embeds chunks and questions.")
    reranker: str = key("cross-encoder/ms-marco-MiniLM-L6-v2", "The cross-encoder of `rerank`.")
    rerank_depth: int = key(10, "How many of hybrid's chunks `rerank` reads.", ge=1)
    mmr_lambda: Share = key(0.7, "For `mmr`: 1 is relevance alone, 0 variety alone.")
    follow_ups: Literal["last", "blend", "rewrite"] = key(
        "blend", "How a follow-up is searched for: by its last turn, with earlier turns blended in, or rewritten."
    )
    number_contexts: bool = key(False, "Number the contexts in the prompt, so that the answer can cite them.")
    generator: Generator = key(Generator(), "The model that answers.")
    target: HttpTarget | str | None = key(None, "Your application: `file.py:function`, `module:function` or a URL.")
    params: Json = key({}, "Keywords for your target or retriever; `{{params.NAME}}` in a URL's template.")
    labels: list[str] = key([], "Makes this a label suite.")
    structure: Structure | None = key(None, "Makes this a structured suite.")
    metrics: list[str] | None = key(None, "Metric names or `file.py:object`; by default all for its kind.")
    criteria: Criteria = key([], "What a chat judge must find true of every response.")
    metric_options: dict[str, Json] = key({}, "Each metric's parameters, by its name.")
    thresholds: dict[str, Share | None] = key({}, "The value at which a metric passes a case; null removes a default.")
    primary_metric: str = key("pass_rate", "What `gate` tests for a regression.")

    @property
    def kind(self) -> Literal["rag", "label", "structured"]:
        if self.structure:
            return "structured"
        return "label" if self.labels else "rag"

    @field_validator("target", mode="before")
    @classmethod
    def _url_is_http(cls, target: Any) -> Any:
        if isinstance(target, str) and re.match(r"https?://", target):
            target = {"url": target}
        return HttpTarget.model_validate(target) if isinstance(target, dict) else target

    @field_validator("language", mode="before")
    @classmethod
    def _known_language(cls, given: Any) -> Any:
        """YAML reads Norwegian's code as false."""
        return None if given is None else language.code_of("no" if given is False else str(given))

    @field_validator("retriever")
    @classmethod
    def _known_retriever(cls, name: str) -> str:
        if name not in RETRIEVERS and ":" not in name:
            raise ValueError(f"unknown retriever '{name}'. {choices(name, RETRIEVERS)}")
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.chunk_overlap > self.chunk_size // 2:
            raise ValueError("chunk_overlap may be at most half of chunk_size.")
        if self.generator.is_examples and not self.target and (not self.labels or self.follow_ups == "rewrite"):
            raise ValueError("a file of examples is the model of a suite with labels, and cannot rewrite follow-ups.")
        if self.labels and self.structure:
            raise ValueError("a suite has labels or a structure, not both.")
        return self


class JudgeSettings(Settings):
    """Who gives the verdicts."""

    name: str = key("local", f"{', '.join(JUDGES)}, or `file.py:object` for a judge of your own.")
    model: str | None = key(None, "The chat model of the other judges: a server's, or `provider:model`.")
    base_url: str | None = Endpoint.model_fields["base_url"]  # type: ignore[assignment]
    api_key_env: str | None = Endpoint.model_fields["api_key_env"]  # type: ignore[assignment]
    max_tokens: int = key(2048, "The longest reply of the chat model.", gt=0)
    embedding: Embedding | None = key(None, "Embeddings for those judges' similarity; the local model by default.")
    weights: str | None = key(None, "The local judge's leniency; by default judge.json, if it is there.")
    checker: str | None = key(None, "For the local judge: a reader's folder, or a Hugging Face entailment model.")
    second_reader: bool = key(True, "In English, a large reader settles what the local judge's first one doubts.")

    @field_validator("name")
    @classmethod
    def _known_judge(cls, name: str) -> str:
        if name not in JUDGES and ":" not in name:
            raise ValueError(f"unknown judge '{name}'. {choices(name, JUDGES)}")
        return name


class Requests(Settings):
    """How servers and targets are called."""

    concurrency: int = key(8, "Requests at once.", ge=1, le=512)
    per_minute: float | None = key(None, "The most requests to start in a minute.", gt=0)
    timeout_s: float = key(120.0, "The longest wait for one request.", gt=0)
    retries: int = key(3, "Further tries after a timeout, a 429 or a 5xx.", ge=0, le=20)


class Price(Settings):
    """The price of a million tokens, in any one currency."""

    input: float = key(0.0, "The price of a million prompt tokens.", ge=0)
    output: float = key(0.0, "The price of a million reply tokens.", ge=0)


class Threshold(Settings):
    """A limit on one figure."""

    metric: str = key("pass_rate", f"A metric, or one of {', '.join(EXPENSES)}.")
    min: float | None = key(None, "The lowest value that passes.", ge=0)
    max: float | None = key(None, "The highest value that passes.", ge=0)
    suite: str | None = key(None, "Only this suite.")
    tag: str | None = key(None, "Only goldens with this tag.")

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        limits = [limit for limit in (self.min, self.max) if limit is not None]
        if not limits:
            raise ValueError("a threshold needs `min` or `max`.")
        if self.metric not in EXPENSES and max(limits) > 1:
            raise ValueError(f"a mean of {self.metric} runs from 0 to 1, so {max(limits):g} is no limit for it.")
        return self


class Gate(Settings):
    """What `harness gate` demands."""

    thresholds: list[Threshold] = key(
        [], "Limits on means. With none on quality and no baseline, every golden must pass."
    )
    max_broke: int | None = key(0, "The most goldens that may break against the baseline; null for no limit.", ge=0)
    prefer: bool = key(False, "Fail if the baseline's answers are preferred, as by `compare --prefer`.")
    max_errors: int = key(0, "The most cases that may end in an error.", ge=0)
    max_unchecked: int = key(0, "The most cases that may lack a score that would decide them.", ge=0)
    min_scored: int = key(1, "The fewest cases that must have a pass or a fail.", ge=1)
    min_scored_share: Share = key(0.8, "The same, as a share of the run's cases and of the baseline's goldens.")


class Chroma(Settings):
    """Where the index lives."""

    url: str | None = key(None, "A Chroma server, in place of the embedded index.", pattern=r"^https?://")
    tenant: str = key("default_tenant", "The server's tenant.", min_length=1)
    database: str = key("default_database", "The server's database.", min_length=1)
    prefix: str = key("harness", "Starts each collection's name.")
    headers: dict[str, str] = key({}, "Sent to the server. Values may hold `${VARIABLE}`.")


class ExecutorSettings(Settings):
    """Where the work runs."""

    name: Literal["local", "ray"] = key("local", "This process, or Ray.")
    address: str | None = key(None, "An existing Ray cluster; by default one is started on this machine.")
    workers: int | None = key(None, "Ray actors; by default one for each GPU, or else for every two CPUs.", ge=1)


class Config(Settings):
    """A golden-harness config. Paths are relative to the workspace."""

    extends: str | None = key(None, "A config that this one changes, relative to this file.")
    goldens: str = key("goldens.json", "The golden set.")
    seed: int = key(0, "Seeds sampling.")
    repeats: int = key(1, "How often each golden runs.", ge=1, le=1000)
    device: str = key(
        "auto", "Where local models run: auto, cpu, cuda, cuda:N or mps.", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$"
    )
    trace_port: int | None = key(None, "Receive the target's OpenTelemetry spans on this port.", ge=1, le=65535)
    trace_wait_s: float = key(12.0, "The longest wait for a case's spans, after its reply.", gt=0)
    mask_people: bool = key(True, "Mask people's names and postal addresses in what `mine` and `monitor` store.")
    cache: bool = key(True, "Reuse generations and verdicts from earlier runs.")
    suites: dict[str, Suite] = key(
        {"default": Suite()}, "By name. A golden with no suite is in the first.", min_length=1
    )
    judge: JudgeSettings = key(JudgeSettings(), "Who gives the verdicts.")
    requests: Requests = key(Requests(), "How servers and targets are called.")
    prices: dict[str, Price] = key({}, "By model name.")
    gate: Gate = key(Gate(), "What `harness gate` demands.")
    chroma: Chroma = key(Chroma(), "Where the index lives.")
    executor: ExecutorSettings = key(ExecutorSettings(), "Where the work runs.")

    @property
    def first_suite(self) -> str:
        return next(iter(self.suites))

    def suite_name(self, golden: Golden) -> str:
        name = golden.suite or self.first_suite
        return name if name in self.suites else next((s for s in self.suites if s.lower() == name.lower()), name)

    def suite(self, name: str, user: str = "") -> Suite:
        if name not in self.suites:
            raise HarnessError(f"{user}The config has no suite '{name}'. {choices(name, self.suites)}")
        return self.suites[name]

    def suite_of(self, golden: Golden) -> Suite:
        return self.suite(self.suite_name(golden), f"Golden {golden.id}: ")

    def to_json(self) -> Json:
        return self.model_dump(mode="json", exclude={"extends"})
