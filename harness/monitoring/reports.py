"""`harness monitor`: reports on production logs, and queues a topic's failures for review."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.config import secrets
from harness.errors import HarnessError, choices
from harness.formats.traces import Trace, TraceOptions, Unreadable, read_traces
from harness.formats.turns import by_turn
from harness.goldens.store import read_if_present, set_hash
from harness.monitoring import page
from harness.monitoring.monitor import Monitor, MonitorOptions
from harness.monitoring.records import Conversation, MonitorReport
from harness.monitoring.topics import covering
from harness.planning.engine import Engine, working
from harness.planning.plan import Plan, plan_of
from harness.planning.spec import RunSpec
from harness.records import Json
from harness.review import mine
from harness.runtime.context import Context
from harness.storage import files
from harness.storage.workspace import Workspace

USUAL_NAME = "production"
_REPORT = "monitor.json"
_QUEUED = 5  # failures of a topic


def monitor(
    logs: str | Path | Sequence[str | Path],
    spec: RunSpec | None = None,
    *,
    by: str = "week",
    sample: int = 200,
    date_order: str | None = None,
    timezone: str | None = None,
    decimal_mark: str | None = None,
    reading: TraceOptions | None = None,
    engine: Engine | None = None,
    **options: Any,
) -> MonitorReport:
    """Reports on production traces, as `harness monitor --json` does, and writes the page to monitor/NAME."""
    spec = RunSpec.of(options, spec)
    if sample < 1 or not by.strip():
        raise HarnessError("--sample must be 1 or more, and --by must be day, week or a field.")
    given = spec.metrics if isinstance(spec.metrics, list | tuple) else [spec.metrics]
    has_judge = spec.metrics is None or [str(metric).strip().lower() for metric in given] != ["none"]
    if spec.overwrite:
        spec = replace(spec, set={**(spec.set or {}), "cache": False})
    plan = plan_of(spec if has_judge else replace(spec, metrics=None))
    name, workspace = spec.name or USUAL_NAME, plan.workspace
    folder = workspace.folder("monitor", name)
    written = {"date_order": date_order, "timezone": timezone, "decimal_mark": decimal_mark}
    if date_order not in (None, "dmy", "mdy") or decimal_mark not in (None, ".", ","):
        raise HarnessError("--date-order must be dmy or mdy, and --decimal-mark a point or a comma.")
    reading = replace(reading or TraceOptions(spec.file_map), is_counted=True, **written)  # type: ignore[arg-type]
    reading = reading if by in ("day", "week") else replace(reading, group_by=by)
    paths = [workspace.path(log) for log in ([logs] if isinstance(logs, str | Path) else logs)]
    settings = MonitorOptions(name, by, sample, (plan.metrics or None) if has_judge else (), plan.suite)
    unreadable = Unreadable()
    with working(plan, engine) as context, workspace.lock_run("monitor", name):
        with closing(read_traces(paths, reading, unreadable)) as traces:  # type: ignore[type-var]
            monitoring = Monitor(
                (mine.with_feedback_read(trace, context) for trace in traces), settings, folder, context
            )
        if not monitoring.traces:
            raise HarnessError(f"No trace could be read from {paths[0]}. {''.join(unreadable.named[:1])}".strip())
        report = with_todays_goldens(monitoring.report(unreadable), plan, context)
        report = MonitorReport.model_validate(secrets.hidden(report.to_json()))
        files.write_json(folder / _REPORT, report)
        files.write_text(folder / "report.html", page.page(report))
    return report.replace(page=str(folder / "report.html"))


def with_todays_goldens(report: MonitorReport, plan: Plan, context: Context) -> MonitorReport:
    """The report, with each topic's goldens as the golden set has them now."""
    stored = read_if_present(plan.goldens_path)
    goldens = [golden for golden in stored if plan.config.suite_name(golden) == report.suite]
    if (version := set_hash(goldens)) == report.goldens_hash:
        return report
    covered = covering([topic.questions for topic in report.topics], by_turn(goldens), context)
    topics = [
        topic.replace(goldens=len(ids), golden_ids=ids) for topic, ids in zip(report.topics, covered, strict=True)
    ]
    untested = sum(topic.share for topic in topics if not topic.goldens)
    return report.replace(topics=topics, untested_share=untested, goldens_hash=version)


def report_names(workspace: Workspace) -> list[str]:
    """The newest first."""
    paths = sorted((workspace.root / "monitor").glob(f"*/{_REPORT}"), key=lambda path: -path.stat().st_mtime)
    return [path.parent.name for path in paths]


def stored_report(workspace: Workspace, name: str) -> MonitorReport:
    path = workspace.folder("monitor", name) / _REPORT
    try:
        return MonitorReport.model_validate(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError) as error:
        raise HarnessError(f"{path} is missing or damaged. Run: harness monitor LOG --name {name}") from error


def queue_topic(report: MonitorReport, wanted: str, goldens_path: Path, context: Context) -> Json:
    """Puts a topic's newest failures in the review queue, or its newest questions if none failed."""
    topic = next((topic for topic in report.topics if wanted in (topic.id, topic.name)), None)
    if topic is None:
        known = [name for topic in report.topics[:50] for name in (topic.id, topic.name)]
        raise HarnessError(f"The report has no topic '{wanted}'. {choices(wanted, known)}")
    examples = [item for item in topic.conversations if item.failed] or topic.conversations
    traces = [_as_trace(item) for item in examples[:_QUEUED]]
    goldens = read_if_present(goldens_path)
    counts = mine.queue_traces(traces, goldens, report.suite, context, everything=True, topic=topic.name)
    return counts | {"topic": topic.name}


def _as_trace(conversation: Conversation) -> Trace:
    kept = ("key", "source", "question", "data", "history", "correction", "exchange")
    return Trace(**{name: conversation[name] for name in kept}, complaints=conversation.reasons, unclear=None)
