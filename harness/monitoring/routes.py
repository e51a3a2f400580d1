"""The monitor's reports."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from harness.frontend.site import Here, reply
from harness.monitoring import page as monitor_page
from harness.monitoring import reports, terminal

router = APIRouter()


class Queueing(BaseModel):
    report: str
    topic: str


@router.get("/monitor")
def page(site: Here, name: str | None = None) -> Response:
    """The report of this name, or else the newest."""
    names = reports.report_names(site.workspace)
    if not names:
        return site.page("no_monitor.html")
    report = reports.stored_report(site.workspace, name or names[0])
    others = [other for other in names if other != report.name]
    with site.working() as (plan, context):
        report = reports.with_todays_goldens(report, plan, context)
    return site.page("monitor.html", others=others, **monitor_page.values_of(report))


@router.post("/api/monitor/queue")
def queue(site: Here, wanted: Queueing) -> Response:
    report = reports.stored_report(site.workspace, wanted.report)
    with site.working() as (plan, context):
        counts = reports.queue_topic(report, wanted.topic, plan.goldens_path, context)
    return reply({"told": terminal.queued_in_words(counts), "topic": counts["topic"]})
