"""How numbers and users' text are written, the same in every kind of report."""

import re
from typing import Any

from markupsafe import Markup, escape

from harness.metrics import HEADLINES, traits_of
from harness.records import Fields, Json, Summary

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_OF_THE_RUN = {
    "pass_rate": "The share of goldens that passed every check; with repeats, the mean over them.",
    "consistency": "How far a golden's repeats agree with each other.",
}


def printable(text: Any) -> str:
    """Text without the control characters that a terminal would obey and XML forbids."""
    return _CONTROL.sub("\ufffd", str(text).replace("\r\n", "\n"))


def shorten(text: Any, limit: int) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def number(value: float | None, form: str = ".2f") -> str:
    """A value that rounds to zero has no minus sign."""
    return "–" if value is None else format(value, form.replace("+.", "+z."))


def interval(figure: Fields, form: str = ".2f") -> str:
    return "" if figure["low"] is None else f"[{figure['low']:{form}}, {figure['high']:{form}}]"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def count(figure: Fields) -> str:
    parts = [f"{figure['scored']}/{figure['total']}"]
    if figure.get("errors"):
        parts.append(counted(figure["errors"], "error"))
    if figure.get("unchecked"):
        parts.append(f"{figure['unchecked']} unchecked")
    return ", ".join(parts)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def merit(metric: str, value: float, summary: Summary) -> float:
    """A value on a scale where 1 is best."""
    return value if traits_of(metric, summary).higher_is_better else 1 - value


def label(metric: str, summary: Summary) -> str:
    return metric if traits_of(metric, summary).higher_is_better else f"{metric} (lower is better)"


def about(metric: str, summary: Summary) -> str:
    return _OF_THE_RUN.get(metric) or traits_of(metric, summary).about


def shown(metrics: Json) -> Json:
    """The metrics that have something to say."""
    return {
        name: figure
        for name, figure in metrics.items()
        if figure["scored"] or figure["errors"] or (name == "pass_rate" and figure.get("unchecked"))
    }


def not_checked(suite: Fields) -> list[str]:
    """What a suite's pass rate does not show."""
    notes = []
    if unchecked := suite["metrics"]["pass_rate"].get("unchecked"):
        notes.append(f"{unchecked} case(s) could not be checked, and count as not passed.")
    if waived := suite.get("waived"):
        notes.append(
            f"{', '.join(waived)}: not checked for any case, so the pass rate rests on the other metrics. "
            "A target can return (response, contexts), or a dict with the key `contexts`."
        )
    if unsure := suite.get("unsure"):
        notes.append(
            f"The judge is unsure of {unsure} case(s). Settle them with `harness label`, or score with --judge cascade."
        )
    if other := suite.get("other_language"):
        notes.append(f"{other} answer(s) are in another language than their question.")
    if labelled := suite.get("labelled"):
        notes.append(f"{labelled} case(s) were decided by a person's label of the same answer.")
    return notes


def survival(suite: Fields) -> list[str]:
    """A sentence for each kind of variant."""
    return [
        f"{kind}: {own['passing'] - len(own['lost'])} of {own['passing']} passing goldens survive it."
        + (f" These do not: {shorten(', '.join(own['lost']), 200)}" if own["lost"] else "")
        for kind, own in suite.get("variants", {}).items()
    ]


def headlines(groups: list[Json], limit: int) -> list[str]:
    """The most telling metrics that any of these groups has."""
    present = list(dict.fromkeys(name for metrics in groups for name in shown(metrics)))
    return [name for name in dict.fromkeys([*HEADLINES, *present]) if name in present][:limit]


def seconds(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value * 1000:.1f} ms" if value < 0.1 else f"{value:.2f} s"


def expense(figures: Fields) -> str:
    """Latency, context size and cost for a case, where they are known."""
    parts = {
        "latency_s": f"{seconds(figures['latency_s'])} latency",
        "context_tokens": f"{number(figures['context_tokens'], '.0f')} context tokens",
        "cost_per_case": f"cost {number(figures['cost_per_case'], '.3g')}",
    }
    return ", ".join(text for name, text in parts.items() if figures[name] is not None)


def with_code(text: str) -> Markup:
    """Escapes a text for a page, and shows what stands in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def standing(run: Fields, sweep: Fields) -> str:
    """How one setting of a sweep came out."""
    score = run["score"] or {}
    marks = {
        "recommended": run["name"] == sweep["recommended"],
        "best": run["name"] == sweep["best"],
        "within margin": score.get("within_margin"),
        "best for its cost": score.get("efficient") and run["name"] != sweep["best"],
        "over the ceiling": score.get("over_ceiling"),
        counted(run["errors"], "error"): run["errors"],
        f"{score.get('declined')} declined": score.get("declined"),
    }
    return ", ".join(mark for mark, applies in marks.items() if applies)


def on_test_split(sweep: Fields) -> str:
    test = sweep["test"]
    return f"On the test split: {sweep['metric']} {number(test['mean'], '.3f')} {interval(test)}, {count(test)} scored."


def counts_the_worst(sweep: Fields) -> str:
    """Why a setting's figure may be below the mean on its own scorecard."""
    lacking = any(run["errors"] or (run["score"] and run["score"]["declined"]) for run in sweep["runs"])
    if sweep["metric"] == "preference":
        return "A preference is the win rate against the first setting."
    told = "Here a case that erred or declined counts as the worst. A run's own scorecard has the mean of those scored."
    return told if lacking and sweep["metric"] != "pass_rate" else ""


def detectable(figure: Fields) -> str:
    if figure["verdict"] != "unclear":
        return ""
    size = figure["detectable"]
    reach = "are too few to tell" if size is None or size >= 1 else f"can detect a change of {size:.2f}"
    alone = f"; tested alone, p = {figure['p_uncorrected']:.3f}" if figure["p_uncorrected"] <= 0.05 else ""
    if figure["low"] > 0 or figure["high"] < 0:
        if figure["p"] <= 0.05:
            return "it would not hold if the missing scores were the worst"
        if alone:
            return f"the interval leaves out 0, but among so many metrics one may by chance{alone}"
        return "the interval leaves out 0, but it is approximate, and too few goldens changed for the exact test"
    return f"{figure['goldens']} goldens {reach}{alone}" if figure["goldens"] != 1 else "1 golden is too few to tell"


def dropped(sweep: Fields) -> list[str]:
    """What a search left out without a run, one line for each reason."""
    names: dict[str, list[str]] = {}
    for item in sweep.get("dropped", ()):
        why = "they find too little of the evidence" if "against" in item["why"] else item["why"]
        names.setdefault(why, []).append(" ".join(f"{key}={value}" for key, value in item["settings"].items()))
    return [f"Dropped early, since {why}: {shorten('; '.join(own), 110)}" for why, own in names.items()]


def has_flips(comparison: Fields) -> bool:
    """Whether the outcomes of any suite were compared, so that `none` would be true."""
    return len(comparison.get("flips_not_compared", ())) < len(comparison["suites"])


def flips_not_compared(comparison: Fields) -> str:
    return " ".join(
        f"Which goldens of {suite} were fixed or broke is not known: {why}."
        for suite, why in comparison.get("flips_not_compared", {}).items()
    )


def provenance(summary: Summary) -> str:
    goldens, judge = summary.goldens, summary.judge
    release = f" (release {goldens['release']})" if goldens["release"] else ""
    return f"golden set {goldens['hash']}{release}, judge {judge['name']}" + (
        f" ({judge['model']})" if judge.get("model") else ""
    )
