"""The command that watches production."""

from pathlib import Path
from typing import Annotated

from harness.errors import HarnessError
from harness.frontend.flags import CONFIG, JUDGE, Outcome, argument, command, new_app, option
from harness.planning.spec import RunSpec

app = new_app()


@command(app, *CONFIG, "goldens", "suite", "catalog", "map", "metrics", "criterion", *JUDGE, "executor", "address")
def monitor(
    spec: RunSpec,
    logs: Annotated[
        list[Path] | None, argument("Exports from a tracing tool, or logs; gzipped or not.", "LOG...")
    ] = None,
    by: Annotated[str, option("day, week, or a field such as version; week by default.")] = "week",
    sample: Annotated[int, option("How many traces of each period to score; 200 by default.", min=1)] = 200,
    queue: Annotated[list[str] | None, option("Queue this topic's newest failures for review.")] = None,
    name: Annotated[str | None, option("The report's name; production by default.")] = None,
    overwrite: Annotated[bool, option("Judge the sample again.", "--overwrite")] = False,
    feedback_key: Annotated[str | None, option("The name of your users' feedback score.")] = None,
    feedback_threshold: Annotated[float, option("A score at or below this is a complaint; 0 by default.")] = 0.0,
    retriever_span: Annotated[str | None, option("The name of the step that retrieves.")] = None,
    date_order: Annotated[str | None, option("dmy or mdy, for a log whose dates could be either.")] = None,
    timezone: Annotated[
        str | None, option("The zone of times that name none, such as Europe/Berlin; UTC by default.")
    ] = None,
    decimal_mark: Annotated[
        str | None, option("A point or a comma, for a log whose amounts could have either.")
    ] = None,
) -> Outcome:
    """Say whether production is getting worse, where, and what should become a golden."""
    from harness.formats.traces import TraceOptions
    from harness.monitoring import reports, terminal
    from harness.planning.engine import working
    from harness.planning.plan import plan_of

    if not logs and not queue:
        raise HarnessError("Give a log to read, or --queue TOPIC for a topic of the last report.")
    report = None
    if logs:
        reading = TraceOptions(spec.file_map, feedback_key, feedback_threshold, retriever_span)
        report = reports.monitor(
            logs,
            spec,
            by=by,
            sample=sample,
            date_order=date_order,
            timezone=timezone,
            decimal_mark=decimal_mark,
            reading=reading,
            name=name,
            overwrite=overwrite,
        )
    queued = []
    if queue:
        with working(plan := plan_of(spec)) as context:
            stored = report or reports.stored_report(plan.workspace, name or reports.USUAL_NAME)
            queued = [reports.queue_topic(stored, topic, plan.goldens_path, context) for topic in queue]

    def render() -> None:
        if report:
            terminal.summary(report)
        terminal.queued(queued)

    data = (report.to_json() if report else {}) | ({"queued": queued} if queue else {})
    return Outcome(data, render, report.exit_status if report else 0)
