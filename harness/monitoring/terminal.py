"""A monitor's report in words, and its summary in the terminal."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from harness.monitoring.records import ChangeReport, MonitorReport, TopicReport
from harness.records import Json
from harness.report.console import heading, say, table
from harness.report.figures import shorten

_PERIODS_SHOWN, _CHANGES_SHOWN, _TOPICS_SHOWN = 6, 4, 5
_METRICS_SHOWN = ("pass_rate", "faithfulness", "thumbs_down", "declines", "errors", "latency_s")


def amount(metric: str, value: float) -> str:
    if metric == "latency_s":
        return f"{value:.2f} s"
    return f"{value:.4f}" if metric == "cost" or 0 < value < 0.005 else f"{value:.2f}"


class Told(NamedTuple):
    """A change in words, with the topics that account for it."""

    verdict: str
    text: str
    topics: list[TopicReport]


def headline(report: MonitorReport) -> str:
    if report.is_worse:
        fallen = [change.period for change in report.changes if change.lasts] or [report.periods[-1].key]
        later = "" if fallen[-1] == report.periods[-1].key else ", and nothing since shows that it is mended"
        return f"{fallen[-1]} is worse than the periods before it{later}."
    if report.not_tested:
        return f"There is no all-clear. {' '.join(report.not_tested)}"
    return f"{report.tested or report.periods[-1].key} is not shown to be worse than the periods before it."


def changes_in_words(report: MonitorReport) -> list[Told]:
    """The newest first. Metrics that moved together are told once, and so is a fall while it stays in its topics."""
    by_id = {topic.id: topic for topic in report.topics}
    moved: dict[tuple[str, str], list[ChangeReport]] = {}
    for change in report.changes:
        moved.setdefault((change.period, change.verdict), []).append(change)
    told: list[Told] = []
    for (period, verdict), changes in moved.items():
        topics = [by_id[name] for name in dict.fromkeys(name for change in changes for name in change.topics)][:3]
        moves = ", ".join(f"{c.metric} {amount(c.metric, c.before)} to {amount(c.metric, c.after)}" for c in changes)
        since = changes[0].since
        if since != period and told and (told[-1].verdict, told[-1].topics) == (verdict, topics):
            told.pop()
        lasting = "" if since == period else f" It has been worse since {since}."
        why = " The questions changed, and not the application." if verdict == "mix" else ""
        told.append(Told(verdict, f"{period}: {moves}.{lasting}{why}", topics))
    new = [Told("new", f"{topic.new_in}: users began to ask.", [topic]) for topic in report.topics if topic.new_in]
    return [*reversed(told), *new]


def recent_failures(report: MonitorReport, topic: TopicReport) -> list[tuple[str, str]]:
    """The share of a topic's traces that failed in each of the last periods."""
    keys = [period.key for period in report.periods[-_PERIODS_SHOWN:]]
    return [(key, f"{topic.periods[key].failed_share:.0%}" if key in topic.periods else "–") for key in keys]


def notes(report: MonitorReport) -> list[str]:
    """What was left out, and what is only an estimate."""
    lines = [*(report.not_tested if report.is_worse else ()), *report.notes]
    if report.undated:
        lacking = "likely time" if report.by in ("day", "week") else f"`{report.by}`"
        fix = " Name its field with --map time=FIELD." if lacking == "likely time" else ""
        lines.append(f"{report.undated:,} trace(s) have no {lacking}, and are compared with no others.{fix}")
    if report.unreadable:
        lines.append(f"{report.unreadable:,} record(s) could not be read. {report.unreadable_records[0]}")
    if report.topics_from < report.traces:
        lines.append(f"Topics and their counts are estimated from a sample of {report.topics_from:,} traces.")
    if not report.judge:
        lines.append("No judge was asked, so declines are not counted, and topics have no cause but errors.")
    return lines


def coverage(report: MonitorReport) -> str:
    return f"{report.untested_share:.0%} of the traffic is on topics that no golden tests."


def summary(report: MonitorReport) -> None:
    say(headline(report), "bold red" if report.is_worse else "bold yellow" if report.not_tested else "bold")
    changes = changes_in_words(report)
    for verdict, text, topics in changes[:_CHANGES_SHOWN]:
        where = ", ".join(f'"{topic.name}" ({topic.id})' for topic in topics)
        say(f"{verdict.capitalize()} in {text}{f' See {where}.' if where else ''}", "red" if verdict == "worse" else "")
    if len(changes) > _CHANGES_SHOWN:
        say(f"The page has {len(changes) - _CHANGES_SHOWN} more.")
    periods = report.periods[-_PERIODS_SHOWN:]
    metrics = [name for name in _METRICS_SHOWN if any(name in period.metrics for period in periods)]
    table(
        [report.by, ">traces", ">scored", *(f">{name}" for name in metrics)],
        [
            [period.key, f"{period.traces:,}", period.scored]
            + [amount(name, period.metrics[name]["mean"]) if name in period.metrics else "" for name in metrics]
            for period in periods
        ],
    )
    _topics(report)
    for note in notes(report):
        say(note, "yellow")
    say(f"Report: {report.page}")


def _topics(report: MonitorReport) -> None:
    topics = report.topics[:_TOPICS_SHOWN]
    if not topics:
        return
    heading(coverage(report))
    table(
        ["id", "topic", ">traffic", ">users failed", "failing, by period", ">goldens", "cause"],
        [
            [
                item.id,
                ("WORSE: " if item.worse_in else "") + shorten(item.name, 45),
                f"{item.share:.0%}",
                item.failed_users,
                " ".join(share for _, share in recent_failures(report, item)[-3:]),
                item.goldens,
                item.cause or "",
            ]
            for item in topics
        ],
    )
    if topics[0].advice:
        say(f"{topics[0].id}: {topics[0].advice}")
    if topics[0].failed_users or topics[0].worse_in:
        say(f"Make goldens of it: {queue_command(report, topics[0])}")


def queue_command(report: MonitorReport, topic: TopicReport) -> str:
    named = "" if report.name == "production" else f" --name {shlex.quote(report.name)}"
    return f"harness monitor{named} --queue {topic.id}"


def queued_in_words(counts: Json) -> str:
    known = counts["picked"] - counts["added"]
    rest = f" {known} were already queued, rejected or golden." if known else ""
    return f'Queued {counts["added"]} question(s) of "{counts["topic"]}".{rest}'


def queued(topics: Sequence[Json]) -> None:
    for counts in topics:
        say(queued_in_words(counts))
    if topics:
        say("Review them with: harness goldens review")
