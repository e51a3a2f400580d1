"""Puts cases to one judge, each only once: its answers are cached, and what they cost is counted."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from harness import judges
from harness.config import Config, Endpoint, JudgeSettings, Requests, secrets
from harness.errors import CaseError, HarnessError, describe
from harness.judges import cited
from harness.judges.base import Answers, Finding, Judge, JudgeInput, Spending
from harness.models import hub
from harness.models.dropped import DroppedOptions
from harness.models.served import listed_models
from harness.records import Json, Usage
from harness.runtime.context import Context
from harness.runtime.plugins import load_object
from harness.storage.cache import Cache


class _Job:
    """Asks the judge about each case. The judge is made in the process that runs the job."""

    batch_size = 1

    def __init__(self, config: Config, requests: Requests, cache: Cache, root: Path) -> None:
        self._arguments = config.judge, requests, config.prices, cache, root

    @cached_property
    def judge(self) -> Judge:
        settings, *_, root = self._arguments
        if ":" not in settings.name:
            return judges.make(*self._arguments)
        own: Judge = load_object(settings.name, root)
        if not hasattr(own, "answer"):
            raise HarnessError(f"The judge '{settings.name}' has no `answer` method. See docs/extending.md.")
        return own

    @property
    def concurrency(self) -> int:
        return self.judge.concurrency

    async def __call__(self, batch: list[JudgeInput]) -> list[Answers]:
        (judge_input,) = batch
        try:
            return [await cited.answer(self.judge, judge_input)]
        except (HarnessError, OSError):
            raise
        except Exception as error:
            said = secrets.scrub(str(error) if isinstance(error, CaseError) else f"The judge failed: {describe(error)}")
            return [Answers(findings=[[Finding(error=said)] for _ in judge_input.requests])]


class CachedJudge:
    """`asked` counts the inputs that the cache did not have."""

    def __init__(self, settings: JudgeSettings, context: Context, spent: list[Usage], dropped: DroppedOptions) -> None:
        self.settings = settings
        self.context = replace(context, config=context.config.model_copy(update={"judge": settings}))
        self.identity = judges.identity(settings, context.workspace.root)
        self.label = judges.label(self.identity)
        self.models = cache(partial(judges.models, settings, context.workspace.root))
        self.asked = 0
        self._spent = spent
        self._dropped = dropped

    @property
    def _job(self) -> _Job:
        """The engine keeps the local judge's models. Any other judge may change, or holds nothing costly."""
        context = self.context
        pool = context.jobs if self.settings.name == "local" else context.command_pool
        make = partial(_Job, context.config, context.requests, context.cache, context.executor.root)
        return pool.get(("judge", self.settings.model_copy(update={"weights": None})), make, str(self.identity))

    @cached_property
    def _listed(self) -> list[Json]:
        """What the judge's server lists of its model, which changes when the model does."""
        settings = self.settings
        if not settings.model:
            return []
        return listed_models(
            Endpoint(model=settings.model, base_url=settings.base_url, api_key_env=settings.api_key_env)
        )

    def _key(self, judge_input: JudgeInput) -> str | None:
        """The cache key of an input's answers. The user's own judge may change under one name, so it is not cached."""
        if ":" in self.settings.name:
            return None
        return Cache.key(
            "answers",
            self.identity,
            self.models(judge_input.language),
            hub.arithmetic(),
            self._listed,
            repr(judge_input),
        )

    def stored(self, judge_input: JudgeInput) -> Answers | None:
        stored = self.context.cache.get(key) if (key := self._key(judge_input)) else None
        return None if stored is None else Answers.model_validate(stored)

    def spending(self, judge_input: JudgeInput) -> Spending:
        estimate = getattr(self._job.judge, "spending", None) if self.settings.model else None
        return estimate(cited.as_verify(judge_input)) if estimate else Spending()

    def ask(self, inputs: Sequence[JudgeInput], done: Callable[[int, Answers], None]) -> None:
        """Calls `done` with each input's index and answers, in the order in which they are known."""
        waiting: dict[JudgeInput, list[int]] = defaultdict(list)

        def report(indexes: list[int], answers: Answers) -> None:
            self._dropped.note(self.settings.model or "", answers.dropped_options)
            for index in indexes:
                done(index, answers)

        for index, judge_input in enumerate(inputs):
            if stored := self.stored(judge_input):
                report([index], stored)
            else:
                waiting[judge_input].append(index)
        new, askers = list(waiting), list(waiting.values())

        def answered(number: int, answers: Answers) -> None:
            self._spent += [answers.usage] if answers.usage else []
            if (key := self._key(new[number])) and not answers.has_error:
                self.context.cache.put(key, answers.model_dump(mode="json", exclude_defaults=True, exclude={"usage"}))
            report(askers[number], answers)

        self.asked += len(new)
        if new:
            self.context.executor.run(self._job, new, answered, f"Judging: {self.settings.name}")
