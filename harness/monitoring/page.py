"""A monitor's page: trends with their intervals, the changes, and topics that open onto their conversations."""

from typing import Any

from harness.monitoring import terminal
from harness.monitoring.records import MonitorReport
from harness.monitoring.summaries import TOPICS_SHOWN
from harness.records import Json
from harness.report import html

_LEFT, _WIDTH, _TOP, _HEIGHT = 50, 320, 8, 110


def page(report: MonitorReport) -> str:
    return html.templates().get_template("monitor.html").render(values_of(report))


def values_of(report: MonitorReport) -> dict[str, Any]:
    metrics = dict.fromkeys(name for period in report.periods for name in period.metrics)
    return {
        "report": report,
        "words": terminal,
        "trends": [_trend(report, name) for name in metrics],
        "topics": report.topics[:TOPICS_SHOWN],
    }


def _trend(report: MonitorReport, metric: str) -> Json:
    """One metric's chart, from 0 to its highest interval."""
    periods = report.periods
    top = max(period.metrics[metric]["high"] for period in periods if metric in period.metrics) or 1.0
    top = 1.0 if 0.5 < top <= 1 and metric not in ("latency_s", "cost") else top
    verdicts = {change.period: change.verdict for change in report.changes if change.metric == metric}

    def height(value: float) -> float:
        return round(_TOP + _HEIGHT * (1 - value / top), 1)

    points = []
    for position, period in enumerate(periods):
        if figure := period.metrics.get(metric):
            mean, low, high = (terminal.amount(metric, figure[name]) for name in ("mean", "low", "high"))
            points.append(
                {name: height(figure[name]) for name in ("mean", "low", "high")}
                | {"x": round(_LEFT + _WIDTH * (position + 0.5) / len(periods), 1), "key": period.key}
                | {"verdict": verdicts.get(period.key, ""), "title": f"{period.key}: {mean} [{low}, {high}]"}
            )
    levels = [(height(top * part), terminal.amount(metric, top * part)) for part in (0, 0.5, 1)]
    return {"metric": metric, "points": points, "levels": levels}
