"""Puts briefs to one judge, each only once: its answers are cached, and what they cost is counted."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from harness import judges
from harness.config import JudgeSettings
from harness.judges import cited
from harness.judges.base import Answers, Brief, Spending
from harness.judges.local.bundles import bundle_for
from harness.models.dropped import DroppedOptions
from harness.phase2.judging import Judging, judging_of
from harness.records import Usage
from harness.runtime.context import Context
from harness.storage.cache import Cache


class Panel:
    def __init__(self, settings: JudgeSettings, context: Context, spent: list[Usage], dropped: DroppedOptions) -> None:
        self.settings = settings
        self.context = replace(context, config=context.config.model_copy(update={"judge": settings}))
        self.identity = judges.identity(settings, context.workspace.root)
        self.label = judges.label(self.identity)
        self.models = cache(partial(judges.models, settings, context.workspace.root))
        self._spent = spent
        self._dropped = dropped

    @property
    def _job(self) -> Judging:
        return judging_of(self.context, str(self.identity))

    def _key(self, brief: Brief) -> str | None:
        """A judge of the user's may change under one name, so it has none."""
        return (
            None
            if ":" in self.settings.name
            else Cache.key("answers", self.identity, self.models(bundle_for(brief.language)), repr(brief))
        )

    def stored(self, brief: Brief) -> Answers | None:
        stored = self.context.cache.get(key) if (key := self._key(brief)) else None
        return None if stored is None else Answers.model_validate(stored)

    def spending(self, brief: Brief) -> Spending:
        estimate = getattr(self._job.judge, "spending", None) if self.settings.model else None
        return estimate(cited.as_verify(brief)) if estimate else Spending()

    def ask(self, briefs: Sequence[Brief], done: Callable[[int, Answers], None]) -> None:
        """Calls `done` with each brief's index and answers, in the order in which they are known."""
        waiting: dict[Brief, list[int]] = defaultdict(list)

        def report(indexes: list[int], answers: Answers) -> None:
            self._dropped.note(self.settings.model or "", answers.dropped_options)
            for index in indexes:
                done(index, answers)

        for index, brief in enumerate(briefs):
            if stored := self.stored(brief):
                report([index], stored)
            else:
                waiting[brief].append(index)
        new, askers = list(waiting), list(waiting.values())

        def answered(number: int, answers: Answers) -> None:
            self._spent += [answers.usage] if answers.usage else []
            if (key := self._key(new[number])) and not answers.has_error:
                self.context.cache.put(key, answers.model_dump(mode="json", exclude_defaults=True, exclude={"usage"}))
            report(askers[number], answers)

        if new:
            self.context.executor.run(self._job, new, answered, f"Judging: {self.settings.name}")
