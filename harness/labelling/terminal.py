"""Labelling and calibration in the terminal."""

from contextlib import suppress

from harness.labelling.labels import Labels
from harness.records import Fields
from harness.report import scorecard
from harness.report.console import choose, heading, say, table
from harness.report.figures import interval, number, shorten


def label(labels: Labels, size: int) -> None:
    sample = labels.sample(size)
    with suppress(EOFError):
        for position, case in enumerate(sample, 1):
            if labels.has(case):
                continue
            say(f"\n── Case {position} of {len(sample)}: {case.id} ──", "bold cyan")
            scorecard.exchange(case)
            choice = choose(["pass", "fail", "skip", "quit"])
            if choice == "quit":
                return
            if choice != "skip":
                labels.record([(case, choice == "pass")])


def calibration(result: Fields) -> None:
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
