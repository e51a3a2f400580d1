"""The user's own application as a target."""

from collections.abc import Sequence

from harness.config import HttpTarget, secrets
from harness.phase1.base import Answer, Done
from harness.phase1.endpoint import WebTarget
from harness.phase1.outputs import Output, TargetInput
from harness.phase1.receiver import Receiver
from harness.phase1.targets import PythonTarget, as_function
from harness.phase1.tracing import Tracing
from harness.records import Json, digest
from harness.runtime import sources
from harness.runtime.context import Context
from harness.runtime.runner import Job


class Application:
    catalog = None

    def __init__(self, name: str, target: HttpTarget | str, context: Context, *, answers: bool = True) -> None:
        """Without `answers`, only the contexts that it returns are kept."""
        self.name = name
        self.target = target
        self.context = context
        self.answers = answers
        self.params = context.config.suites[name].params

    def _job(self) -> Job[TargetInput, Output]:
        target, context = self.target, self.context
        if isinstance(target, HttpTarget):
            return WebTarget(target, context.requests, self.params)
        as_function(context.load(target), target, self.params)
        return PythonTarget(context.objects.get(target, target), context.requests, context.executor.root, self.params)

    def settings(self) -> Json:
        self._job()
        target = self.target
        params: Json = {"params": self.params} if self.params else {}
        if self.context.config.trace_port:
            params["traced"] = True
        if isinstance(target, str):
            context, is_object = self.context, target in self.context.objects
            code = sources.version_of(target, context.load(target), context.workspace.root, is_object=is_object)
            return dict(secrets.public({"target": target} | params)) | {"the target's code": code}
        hidden = secrets.hidden_settings(target.headers, target.model_dump_json())
        unset = {name for name in ("tool_calls_path", "stream") if not getattr(target, name)}
        shown = dict(secrets.public({"target": target.model_dump(mode="json", exclude=unset)} | params))
        return shown | ({"headers and variables": digest(hidden, length=6)} if hidden else {})

    def models(self) -> dict[str, str | None]:
        return {}

    def answer(self, requests: Sequence[TargetInput], done: Done) -> None:
        def answered(index: int, output: Output) -> None:
            done(
                index, Answer(output.model_dump(exclude_defaults=True, exclude=None if self.answers else {"response"}))
            )

        config = self.context.config
        if config.trace_port is None:
            self.context.executor.run(self._job(), requests, answered, self.name)
            return
        receiver = self.context.command_pool.get(
            ("receiver", config.trace_port), lambda: Receiver(config.trace_port or 0).start(), close=Receiver.stop
        )
        tracing = Tracing(receiver, config.trace_wait_s, answered)
        self.context.executor.run(self._job(), tracing.traced(requests), tracing.answered, self.name)
        tracing.finish()
