"""A monitor's report in words, and its summary in the terminal."""

import shlex
from collections.abc import Sequence

from harness.records import Json
from harness.report.console import heading, say, table

_PERIODS_SHOWN, _CHANGES_SHOWN, _TOPICS_SHOWN = 6, 4, 5
_METRICS_SHOWN = ("pass_rate", "faithfulness", "thumbs_down", "declines", "errors", "latency_s")


def amount(metric: str, value: float) -> str:
    if metric == "latency_s":
        return f"{value:.2f} s"
    return f"{value:.4f}" if metric == "cost" or 0 < value < 0.005 else f"{value:.2f}"


def headline(report: Json) -> str:
    periods = report["periods"]
    if len(periods) < 2:
        return "There is one period, so nothing can be compared yet."
    if report["is_worse"]:
        return f"{periods[-1]['key']} is worse than the periods before it."
    return f"{periods[-1]['key']} is not shown to be worse than the periods before it."


def changes_in_words(report: Json) -> list[tuple[str, str]]:
    """A verdict and a sentence for each change. Metrics that moved together, and a fall that lasts, are told once."""
    names = {topic["id"]: topic["name"] for topic in report["topics"]}
    stretches: dict[tuple[str, str], list[Json]] = {}
    for change in report["changes"]:
        stretches.setdefault((change["since"], change["verdict"]), []).append(change)
    told = []
    for (_, verdict), changes in stretches.items():
        first, last = changes[0]["period"], changes[-1]["period"]
        latest = {change["metric"]: change for change in changes}
        moves = ", ".join(
            f"{metric} {amount(metric, change['before'])} to {amount(metric, change['after'])}"
            for metric, change in latest.items()
        )
        topics = ", ".join(f'"{names[topic]}"' for topic in changes[0]["topics"])
        if verdict == "mix":
            why = f" The questions changed, and not the application{f': see {topics}' if topics else ''}."
        else:
            why = f" Mostly in {topics}." if topics else ""
        told.append((verdict, f"{first if first == last else f'{first} to {last}'}: {moves}.{why}"))
    told += [
        ("new", f'{topic["new_in"]}: users began to ask about "{topic["name"]}".')
        for topic in report["topics"]
        if topic["new_in"]
    ]
    return told


def notes(report: Json) -> list[str]:
    """What was left out, and what is only an estimate."""
    lines, errors = list(report["notes"]), report["judge_errors"]
    if report["undated"]:
        lacking = "time" if report["by"] in ("day", "week") else f"`{report['by']}`"
        fix = " Name its field with --map time=FIELD." if lacking == "time" else ""
        lines.append(f"{report['undated']:,} trace(s) have no {lacking}, and are compared with no others.{fix}")
    if report["unreadable"]:
        lines.append(f"{report['unreadable']:,} record(s) could not be read. {report['unreadable_records'][0]}")
    if errors["count"]:
        lines.append(f"The judge failed on {errors['count']:,} trace(s), which are left out: {errors['example']}")
    if report["topics_from"] < report["traces"]:
        lines.append(f"Topics and their counts are estimated from a sample of {report['topics_from']:,} traces.")
    if not report["judge"]:
        lines.append("No judge was asked, so topics have no cause but errors.")
    return lines


def coverage(report: Json) -> str:
    return f"{report['untested_share']:.0%} of the traffic is on topics that no golden tests."


def summary(report: Json) -> None:
    say(headline(report), "bold red" if report["is_worse"] else "bold")
    periods = report["periods"][-_PERIODS_SHOWN:]
    metrics = [name for name in _METRICS_SHOWN if any(name in period["metrics"] for period in periods)]
    table(
        [report["by"], ">traces", ">scored", *(f">{name}" for name in metrics)],
        [
            [period["key"], f"{period['traces']:,}", period["scored"]]
            + [amount(name, period["metrics"][name]["mean"]) if name in period["metrics"] else "" for name in metrics]
            for period in periods
        ],
    )
    changes = changes_in_words(report)
    for verdict, text in changes[-_CHANGES_SHOWN:]:
        say(f"{verdict.capitalize()} in {text}", "red" if verdict == "worse" else "")
    if len(changes) > _CHANGES_SHOWN:
        say(f"The page has {len(changes) - _CHANGES_SHOWN} more.")
    _topics(report)
    for note in notes(report):
        say(note, "yellow")
    say(f"Report: {report['page']}")


def _topics(report: Json) -> None:
    topics = report["topics"][:_TOPICS_SHOWN]
    if not topics:
        return
    heading(coverage(report))
    table(
        ["id", "topic", ">traffic", ">users failed", ">goldens", "cause"],
        [
            [
                item["id"],
                item["name"],
                f"{item['share']:.0%}",
                item["failed_users"],
                item["goldens"],
                item["cause"] or "",
            ]
            for item in topics
        ],
    )
    if topics[0]["advice"]:
        say(f"{topics[0]['name']}: {topics[0]['advice']}")
    if topics[0]["failed_users"]:
        say(f"Make goldens of it: {queue_command(report, topics[0])}")


def queue_command(report: Json, topic: Json) -> str:
    named = "" if report["name"] == "production" else f" --name {shlex.quote(report['name'])}"
    return f"harness monitor{named} --queue {topic['id']}"


def queued_in_words(counts: Json) -> str:
    known = counts["picked"] - counts["added"]
    rest = f" {known} were already queued, rejected or golden." if known else ""
    return f'Queued {counts["added"]} question(s) of "{counts["topic"]}".{rest}'


def queued(topics: Sequence[Json]) -> None:
    for counts in topics:
        say(queued_in_words(counts))
    if topics:
        say("Review them with: harness goldens review")
