"""The monitor's reports."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from harness.api import monitoring
from harness.report import monitor, monitor_page
from harness.ui.site import Here, reply

router = APIRouter()


class Queueing(BaseModel):
    report: str
    topic: str


@router.get("/monitor")
def page(site: Here, name: str | None = None) -> Response:
    """The report of this name, or else the newest."""
    names = monitoring.report_names(site.runs.workspace)
    if not names:
        return site.page("no_monitor.html")
    report = monitoring.stored_report(site.runs.workspace, name or names[0])
    others = [other for other in names if other != report["name"]]
    return site.page("monitor.html", others=others, **monitor_page.values_of(report))


@router.post("/api/monitor/queue")
def queue(site: Here, wanted: Queueing) -> Response:
    report = monitoring.stored_report(site.runs.workspace, wanted.report)
    with site.services() as (_, review):
        counts = monitoring.queue_topic(report, wanted.topic, review.plan.goldens_path, review.context)
    return reply({"told": monitor.queued_in_words(counts)})
