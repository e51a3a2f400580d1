"""Comparisons and gates in the terminal."""

from typing import TYPE_CHECKING

from harness.records import Fields
from harness.report import figures
from harness.report.console import coloured, heading, say, table
from harness.report.figures import interval, number, shorten

if TYPE_CHECKING:
    from harness.comparing.gate import GateResult


def comparison(result: Fields) -> None:
    for item in result.get("comparisons", [result]):
        say(f"{item['candidate']} against {item['baseline']}, on {item['goldens']['compared']} goldens", "bold")
        for note in item["notes"]:
            say(note, "yellow")
        for name, suite in item["suites"].items():
            heading(name)
            table(
                ["metric", ">before", ">after", ">change", "95% interval", ">p", "verdict", ""],
                (
                    [
                        metric,
                        number(f["baseline"]),
                        number(f["candidate"]),
                        number(f["delta"], "+.2f"),
                        interval(f, "+.2f"),
                        figures.p_value(f["p"]),
                        coloured(f["verdict"]),
                        figures.detectable(f),
                    ]
                    for metric, f in suite["metrics"].items()
                ),
            )
            for why in set(suite["refused"].values()):
                say(
                    f"Not compared: {', '.join(name for name, own in suite['refused'].items() if own == why)} ({why}).",
                    "yellow",
                )
            for label, side in (("Before", "baseline"), ("After", "candidate")):
                if spent := figures.expense(suite[side]):
                    say(f"{label}, for a case: {spent}", "dim")
        say()
        if unknown := figures.flips_not_compared(item):
            say(unknown, "yellow")
        for label in ("fixed", "broke") if figures.has_flips(item) else ():
            names = [f"{name} (unsure)" if name in item["unsure"] else name for name in item[label]]
            say(f"{label.capitalize()} ({len(names)}): {shorten(', '.join(names) or 'none', 600)}")
        for tag in item["regressed_tags"][:15]:
            say(f"Tag {tag['tag']} fell: {tag['metric']} {tag['delta']:+.2f} {interval(tag, '+.2f')}, {tag['verdict']}")
        say(f"p is corrected for {item['comparisons_made']} comparisons; the intervals are not.\n", "dim")


def gate(result: "GateResult") -> None:
    table(
        ["", "check", ""],
        ([coloured(check.outcome), check.name, check.message] for check in result.checks),
    )
    for note in result.notes:
        say(note, "yellow")
    say(
        f"\nThe gate {'passed' if result.passed else 'failed'} for {result.run}.",
        "bold green" if result.passed else "bold red",
    )
