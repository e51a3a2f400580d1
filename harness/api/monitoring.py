"""`harness monitor`: reports on production logs, and queues a topic's failures for review."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.config import secrets
from harness.errors import HarnessError, choices
from harness.evaluation.engine import Engine, working
from harness.evaluation.plan import plan_of
from harness.evaluation.spec import RunSpec, names
from harness.formats.traces import Trace, TraceOptions, Unreadable, read_traces
from harness.formats.turns import by_turn
from harness.goldens import mine
from harness.goldens.store import read_if_present
from harness.monitoring.monitor import Monitor, MonitorOptions
from harness.records import Exchange, Json
from harness.report import monitor_page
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
    reading: TraceOptions | None = None,
    engine: Engine | None = None,
    **options: Any,
) -> Json:
    """Reports on production traces, as `harness monitor --json` does, and writes the page to monitor/NAME."""
    spec = RunSpec.of(options, spec)
    if sample < 1 or not by.strip():
        raise HarnessError("--sample must be 1 or more, and --by must be day, week or a field.")
    has_judge = not isinstance(spec.metrics, str | list | tuple) or list(map(str.lower, names(spec.metrics))) != [
        "none"
    ]
    plan = plan_of(spec if has_judge else replace(spec, metrics=None))
    name, workspace = spec.name or USUAL_NAME, plan.workspace
    folder = workspace.folder("monitor", name)
    reading = reading or TraceOptions(spec.file_map)
    reading = reading if by in ("day", "week") else replace(reading, group_by=by)
    paths = [workspace.path(log) for log in ([logs] if isinstance(logs, str | Path) else logs)]
    goldens = [golden for golden in read_if_present(plan.goldens_path) if plan.config.suite_name(golden) == plan.suite]
    settings, unreadable = (
        MonitorOptions(by, sample, (plan.metrics or None) if has_judge else (), plan.suite),
        Unreadable(),
    )
    with working(plan, engine) as context, workspace.lock_run("monitor", name):
        with closing(read_traces(paths, reading, unreadable)) as traces:  # type: ignore[type-var]
            monitoring = Monitor((mine.understood(trace, context) for trace in traces), settings, folder, context)
        if not monitoring.traces:
            raise HarnessError(f"No trace could be read from {paths[0]}. {''.join(unreadable.named[:1])}".strip())
        if spec.overwrite:
            monitoring.forget_verdicts()
        report = {"format": 1, "name": name, "suite": plan.suite} | monitoring.report(by_turn(goldens))
        report |= {"unreadable": unreadable.count, "unreadable_records": unreadable.named}
        report = dict(secrets.hidden(report))
        files.write_json(folder / _REPORT, report)
        files.write_text(folder / "report.html", monitor_page.page(report))
    return report | {"page": str(folder / "report.html")}


def report_names(workspace: Workspace) -> list[str]:
    """The newest first."""
    paths = sorted((workspace.root / "monitor").glob(f"*/{_REPORT}"), key=lambda path: -path.stat().st_mtime)
    return [path.parent.name for path in paths]


def stored_report(workspace: Workspace, name: str) -> Json:
    path = workspace.folder("monitor", name) / _REPORT
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError) as error:
        raise HarnessError(f"{path} is missing or damaged. Run: harness monitor LOG --name {name}") from error


def queue_topic(report: Json, wanted: str, goldens_path: Path, context: Context) -> Json:
    """Puts a topic's most typical failures in the review queue, or its most typical questions if none failed."""
    topic = next((topic for topic in report["topics"] if wanted in (topic["id"], topic["name"])), None)
    if topic is None:
        known = [topic[key] for topic in report["topics"][:50] for key in ("id", "name")]
        raise HarnessError(f"The report has no topic '{wanted}'. {choices(wanted, known)}")
    examples = [item for item in topic["conversations"] if item["failed"]] or topic["conversations"]
    traces = [_as_trace(item) for item in examples[:_QUEUED]]
    goldens = read_if_present(goldens_path)
    counts = mine.queue_traces(traces, goldens, report["suite"], context, everything=True, topic=topic["name"])
    return counts | {"topic": topic["name"]}


def _as_trace(conversation: Json) -> Trace:
    kept = {name: conversation[name] for name in ("key", "source", "question", "data", "history", "correction")}
    exchange = Exchange.model_validate(conversation["exchange"])
    return Trace(**kept, exchange=exchange, complaints=conversation["reasons"], unclear=None)
