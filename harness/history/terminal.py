"""The history of runs in the terminal."""

from collections import Counter

from harness.records import Json
from harness.report import figures
from harness.report.console import say, table
from harness.report.figures import interval, number


def history(entries: list[Json], metric: str | None, *, folded: bool) -> None:
    """Folded, a sweep is the one run that it recommends."""
    sizes = Counter(entry["sweep"] for entry in entries)
    entries = [entry for entry in entries if not folded or not entry["sweep"] or entry["recommended"]]
    suites = list(dict.fromkeys(name for entry in entries for name in entry["suites"]))

    def cell(suite: Json | None) -> str:
        metrics = figures.shown(suite["metrics"]) if suite else {}
        name = metric or next(iter(figures.headlines([metrics], 1)), "")
        label = "" if name == (metric or "pass_rate") else f" {name}"
        return (
            f"{number(metrics[name]['mean'])} {interval(metrics[name])} n={metrics[name]['scored']}{label}"
            if name in metrics
            else ""
        )

    def note(entry: Json) -> str:
        release = f" to release {entry['goldens']['release']}" if entry["goldens"]["release"] else ""
        changes = {f"golden set changed{release}": entry["goldens_changed"], "judge changed": entry["judge_changed"]}
        changes = {
            f"recommended by the sweep {entry['sweep']}, of {sizes[entry['sweep']]} runs": entry["recommended"]
        } | changes
        return ", ".join(words for words, changed in changes.items() if changed)

    say(f"{metric or 'pass_rate'} [95% interval], oldest first" if entries else "No run has been scored yet.", "bold")
    table(
        ["scored (UTC)", "run", *suites, ""],
        (
            [e["created"][:16].replace("T", " "), e["name"], *(cell(e["suites"].get(name)) for name in suites), note(e)]
            for e in entries
        ),
    )
