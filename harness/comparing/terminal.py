"""Comparisons and gates in the terminal."""

from typing import TYPE_CHECKING

from harness.records import Fields
from harness.report import comparisons, figures
from harness.report.console import coloured, heading, say, table
from harness.report.figures import interval, number, shorten

if TYPE_CHECKING:
    from harness.comparing.gate import GateResult


_MOST_REASONS = 10


def comparison(result: Fields) -> None:
    for item in result.get("comparisons", [result]):
        say(comparisons.verdict(item), "bold")
        say(f"{item['candidate']} against {item['baseline']}, on {item['goldens']['compared']} goldens")
        say(comparisons.what_differed(item["differences"]))
        for note in filter(None, [*item["notes"], figures.flips_not_compared(item)]):
            say(note, "yellow")
        for label in ("broke", "fixed") if figures.has_flips(item) else ():
            names = [f"{name} (unsure)" if name in item["unsure"] else name for name in item[label]]
            say(f"{label.capitalize()} ({len(names)}): {shorten(', '.join(names) or 'none', 600)}")
        if item["preference"]:
            _preference(item["preference"])
        for name, suite in item["suites"].items():
            _suite(name, suite)
        say()
        for tag in item["regressed_tags"][:15]:
            say(f"Tag {tag['tag']} fell: {tag['metric']} {tag['delta']:+.2f} {interval(tag, '+.2f')}, {tag['verdict']}")
        if item["comparisons_made"] > 1:
            say(f"p is corrected for {item['comparisons_made']} comparisons; the intervals are not.\n", "dim")


def _preference(result: Fields) -> None:
    heading("Which answers are better")
    for line in comparisons.preference(result):
        say(line)
    decided = [one for one in result["reasons"] if one["winner"] != "tie"][:_MOST_REASONS]
    table(["golden", "better", "by", "why"], ([one["id"], one["winner"], one["by"], one["reason"]] for one in decided))


def _suite(name: str, suite: Fields) -> None:
    heading(name)
    table(
        ["metric", ">before", ">after", ">change", "95% interval", ">p", "verdict", ""],
        (
            [
                metric,
                number(figure["baseline"]),
                number(figure["candidate"]),
                number(figure["delta"], "+.2f"),
                interval(figure, "+.2f"),
                figures.p_value(figure["p"]),
                coloured(figure["verdict"]),
                figures.detectable(figure),
            ]
            for metric, figure in comparisons.changed(suite).items()
        ),
    )
    if same := comparisons.unchanged(suite):
        say(f"The same on every golden: {', '.join(same)}.", "dim")
    for why in dict.fromkeys(suite["refused"].values()):
        say(
            f"Not compared: {', '.join(name for name, own in suite['refused'].items() if own == why)} ({why}).",
            "yellow",
        )
    for label, side in (("Before", "baseline"), ("After", "candidate")):
        if spent := figures.expense(suite[side]):
            say(f"{label}, for a case: {spent}", "dim")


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
