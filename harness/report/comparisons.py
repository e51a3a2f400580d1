"""A comparison in plain sentences, the same in the terminal, on a page and in a pull request."""

from collections.abc import Sequence

from harness.records import Fields
from harness.report.figures import counted, has_flips, interval, number, shorten

_MOST_DIFFERENCES = 8


def _moved(comparison: Fields, verdict: str) -> str:
    suites = comparison["suites"]
    return ", ".join(
        f"{metric}{f' in {name}' if len(suites) > 1 else ''} "
        f"{number(figure['baseline'])} → {number(figure['candidate'])}"
        for name, suite in suites.items()
        for metric, figure in suite["metrics"].items()
        if figure["verdict"] == verdict
    )


def verdict(comparison: Fields) -> str:
    found = [f"{word} on {shorten(moved, 200)}" for word in ("worse", "better") if (moved := _moved(comparison, word))]
    if (preferred := comparison.get("preference")) and preferred["verdict"] != "unclear":
        found.append("preferred" if preferred["verdict"] == "better" else "not preferred")
    told = f"is {', and '.join(found)}" if found else "is not shown to be better or worse"
    flips = f" {counted(len(comparison['broke']), 'golden')} broke, and {len(comparison['fixed'])} fixed."
    return f"{comparison['candidate']} {told}.{flips if has_flips(comparison) else ''}"


def what_differed(differences: Sequence[str]) -> str:
    if not differences:
        return "The runs have the same settings."
    more = f"; and {len(differences) - _MOST_DIFFERENCES} more" if differences[_MOST_DIFFERENCES:] else ""
    return f"What differed: {'; '.join(differences[:_MOST_DIFFERENCES])}{more}."


def changed(suite: Fields) -> dict[str, Fields]:
    return {metric: figure for metric, figure in suite["metrics"].items() if metric not in unchanged(suite)}


def unchanged(suite: Fields) -> list[str]:
    """The metrics on which no golden moved."""
    return [metric for metric, figure in suite["metrics"].items() if figure.get("moved") == 0]


def preference(result: Fields) -> list[str]:
    counts = f"{counted(result['wins'], 'win')}, {result['losses']} lost and {counted(result['ties'], 'tie')}"
    lines = [f"Win rate {number(result['win_rate'])} {interval(result)}, {result['verdict']}: {counts}."]
    if result["undecided"]:
        why = result["first_error"] or "Nobody has voted on them."
        lines.append(f"{counted(result['undecided'], 'pair')} are undecided, and count against any verdict. {why}")
    if (length := result["length"])["decided"]:
        rate = length["win_rate_at_equal_length"]
        apart = "One run's answers are always the longer, so length and merit cannot be told apart."
        lines.append(
            f"The longer answer won {length['longer_won']} of the {length['decided']} pairs that were not tied. "
            + (apart if rate is None else f"With longer and shorter answers weighed alike, the rate is {number(rate)}.")
        )
    if (votes := result["votes"])["decided"] or votes["disputed"]:
        agreed = f" The judge agrees with {votes['judge_agreed']} of {votes['also_judged']}." * bool(
            votes["also_judged"]
        )
        lines.append(f"People decided {counted(votes['decided'], 'pair')}, and dispute {votes['disputed']}.{agreed}")
    return lines
