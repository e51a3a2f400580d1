"""A monitor's page: trends with their intervals, the changes, and topics that open onto their conversations."""

from typing import Any

from harness.records import Json
from harness.report import html, monitor

_LEFT, _WIDTH, _TOP, _HEIGHT = 50, 320, 8, 110
_TOPICS_SHOWN = 60


def page(report: Json) -> str:
    return html.templates().get_template("monitor.html").render(values_of(report))


def values_of(report: Json) -> dict[str, Any]:
    metrics = dict.fromkeys(name for period in report["periods"] for name in period["metrics"])
    return {
        "report": report,
        "words": monitor,
        "trends": [_trend(report, name) for name in metrics],
        "topics": report["topics"][:_TOPICS_SHOWN],
    }


def _trend(report: Json, metric: str) -> Json:
    """One metric's chart, from 0 to its highest interval."""
    periods = report["periods"]
    top = max(period["metrics"][metric]["high"] for period in periods if metric in period["metrics"]) or 1.0
    top = 1.0 if 0.5 < top <= 1 and metric not in ("latency_s", "cost") else top
    verdicts = {change["period"]: change["verdict"] for change in report["changes"] if change["metric"] == metric}

    def height(value: float) -> float:
        return round(_TOP + _HEIGHT * (1 - value / top), 1)

    points = []
    for position, period in enumerate(periods):
        if figure := period["metrics"].get(metric):
            mean, low, high = (monitor.amount(metric, figure[name]) for name in ("mean", "low", "high"))
            points.append(
                {name: height(figure[name]) for name in ("mean", "low", "high")}
                | {"x": round(_LEFT + _WIDTH * (position + 0.5) / len(periods), 1), "key": period["key"]}
                | {"verdict": verdicts.get(period["key"], ""), "title": f"{period['key']}: {mean} [{low}, {high}]"}
            )
    levels = [(height(top * part), monitor.amount(metric, top * part)) for part in (0, 0.5, 1)]
    return {"metric": metric, "points": points, "levels": levels}
