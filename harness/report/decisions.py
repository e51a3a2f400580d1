"""Comparisons, sweeps, gates, history, calibration and estimates in the terminal."""

from collections import Counter
from typing import TYPE_CHECKING

from harness.records import Json
from harness.report import figures
from harness.report.console import coloured, heading, say, table
from harness.report.figures import count, interval, number, shorten

if TYPE_CHECKING:
    from harness.analysis.gate import GateResult


def comparison(result: Json) -> None:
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


def sweep(result: Json) -> None:
    say(f"Sweep {result['name']}: {len(result['runs'])} settings on {result['goldens']} goldens", "bold")
    keys = list(result["runs"][0]["settings"])
    priced = any(run["score"] and run["score"]["cost_per_case"] is not None for run in result["runs"])
    rows = []
    for run in result["runs"]:
        score = run["score"] or dict.fromkeys(
            ("value", "low", "context_tokens", "latency_s", "cost_per_case", "within_margin")
        )
        rows.append(
            [
                run["retriever"],
                "" if run["retriever"] == "target" else run["top_k"],
                *run["settings"].values(),
                number(score["value"], ".3f"),
                interval(score),
                score.get("goldens", 0),
                number(score["context_tokens"], ".0f"),
                figures.seconds(score["latency_s"]),
                *([number(score["cost_per_case"], ".3g")] if priced else []),
                figures.standing(run, result),
            ]
        )
    table(
        [
            "retriever",
            ">top_k",
            *keys,
            f">{result['metric']}",
            "95% interval",
            ">goldens",
            ">context tokens",
            ">latency",
            *([">cost"] if priced else []),
            "",
        ],
        rows,
    )
    for line in figures.dropped(result):
        say(line, "dim")
    heading(f"Recommended: {result['recommended']}")
    say(result["reason"])
    if result.get("written"):
        say(f"It is now in {result['written']}.")
    if test := result["test"]:
        say(
            f"On the test split: {result['metric']} {number(test['mean'], '.3f')} {interval(test)}, "
            f"{count(test)} scored."
        )


def gate(result: "GateResult") -> None:
    table(
        ["", "check", ""],
        ([coloured("pass" if check.passed else "fail"), check.name, check.message] for check in result.checks),
    )
    for note in result.notes:
        say(note, "yellow")
    if not result.quality_checked:
        say("Quality was not checked: there is no --baseline, and the config has no gate.thresholds.", "yellow")
    say(
        f"\nThe gate {'passed' if result.passed else 'failed'} for {result.run}.",
        "bold green" if result.passed else "bold red",
    )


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


def calibration(result: Json) -> None:
    say(
        (
            f"{result['metric']} by the judge {result['judge']['name']}, on {result['scored']} of "
            f"{result['labelled']} labelled cases"
        ),
        "bold",
    )
    for name, of in (("auroc", "the value"), ("auroc_of_p_pass", "p_pass")):
        if result[name]:
            say(f"AUROC of {of}: {result[name]['value']:.3f} {interval(result[name], '.3f')}")
    if not result["better_than_chance"]:
        say("On these labels the judge is not shown to be better than chance. Label more, or try another judge.", "red")
    say()
    current = result["current"]
    is_new = not current or current["threshold"] != result["threshold"]
    options = [*([("cross-validated", result)] if is_new else []), *([("in force", current)] if current else [])]
    names = ("balanced_accuracy", "kappa", "accuracy")
    table(
        ["threshold", "", *names],
        (
            [f"{item['threshold']:g}", label, *(f"{item[n]['value']:.3f} {interval(item[n], '.3f')}" for n in names)]
            for label, item in options
        ),
    )
    if not is_new:
        say("\nNo other threshold does better in cross-validation. Keep this one.")
    elif result["metric"] != "pass_rate" and result["better_than_chance"]:
        say(
            f"\nTo use it, put this in the suite's config:  thresholds: {{{result['metric']}: {result['threshold']:g}}}"
        )
    if fit := result.get("fit"):
        outcome = f"It is saved in {fit['file']}, and later runs use it." if fit["kept"] else "It was not kept."
        say(
            f"\nFitted, its cross-validated balanced accuracy is {fit['after']:.3f}, "
            f"against {fit['before']:.3f}. {outcome}"
        )
    if result["disagreements"]:
        heading("The worst disagreements")
        table(
            ["case", ">label", ">score", "reason"],
            ([d["id"], d["label"], number(d["value"]), shorten(d["reason"], 200)] for d in result["disagreements"]),
        )


def estimate(result: Json) -> None:
    table(
        ["step", "model", ">calls", ">tokens in", ">tokens out", ">cost"],
        (
            [
                s["step"],
                s["model"],
                s["calls"],
                number(s["input_tokens"], ","),
                number(s["output_tokens"], ","),
                number(s["cost"], ".4f"),
            ]
            for s in result["steps"]
        ),
    )
    cost = (
        "The cost is unknown: the config's `prices` lack a step's model."
        if result["cost"] is None
        else f"They would cost about {result['cost']:.4f}."
    )
    say(f"\nAn estimate; nothing was spent. About {figures.counted(result['calls'], 'call')}. {cost}")
