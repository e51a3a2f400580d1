"""The job that puts cases to the configured judge."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from harness import judges, released
from harness.config import Config, Requests, secrets
from harness.errors import CaseError, HarnessError, describe
from harness.judges import cited
from harness.judges.base import Answers, Finding, Judge, JudgeInput
from harness.phase2 import release1
from harness.runtime.context import Context
from harness.runtime.plugins import load_object
from harness.storage.cache import Cache


class JudgeJob:
    """Asks the judge about each case. The judge is made in the process that runs the job."""

    batch_size = 1

    def __init__(self, config: Config, requests: Requests, cache: Cache, root: Path) -> None:
        self._arguments = config.judge, requests, config.prices, cache, root

    @cached_property
    def judge(self) -> Judge:
        settings, *_, root = self._arguments
        if ":" not in settings.name:
            return judges.make(*self._arguments)
        own = load_object(settings.name, root)
        if not hasattr(own, "answer") and not hasattr(own, "assess"):
            raise HarnessError(f"The judge '{settings.name}' has no `answer` method.")
        return release1.Adapter(own) if hasattr(own, "assess") else own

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


def judging_of(context: Context, identity: str) -> JudgeJob:
    """The engine keeps the local judge's models. Any other judge may change, or holds nothing costly."""
    config = context.config
    pool = context.jobs if config.judge.name == "local" else context.passing
    return pool.get(
        ("judge", config.judge.model_copy(update={"weights": None})),
        lambda: JudgeJob(config, context.requests, context.cache, context.executor.root),
        identity,
    )


if not TYPE_CHECKING:
    __getattr__ = released.old_names_of(__name__)
