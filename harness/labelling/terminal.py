"""Labelling and calibration in the terminal."""

from collections.abc import Sequence
from contextlib import suppress

from harness.analysis.summary import MIN_LABELS
from harness.labelling.labels import Labels
from harness.records import Fields, Json, TestCase
from harness.report import scorecard
from harness.report.console import choose, heading, say, table
from harness.report.figures import interval, number, shorten


def _sides(labels: Sequence[Json]) -> str:
    return ", ".join(f"{side['by']} {'passes' if side['label'] else 'fails'} it" for side in labels)


def label(labels: Labels, cases: Sequence[TestCase], *, settles: bool) -> None:
    with suppress(EOFError):
        for position, case in enumerate(cases, 1):
            say(f"\n── Case {position} of {len(cases)}: {case.id} ──", "bold cyan")
            scorecard.exchange(case)
            if settles:
                say(f"\n{_sides(labels.sides(case))}.", "yellow")
            choice = choose(["pass", "fail", "skip", "quit"])
            if choice == "quit":
                return
            if choice != "skip":
                labels.record([(case, choice == "pass")], settles=settles)


def labelled(result: Fields, run: str) -> None:
    told = f"A corrected pass rate needs {MIN_LABELS}."
    if rate := result.get("corrected_pass_rate"):
        judged = result["metrics"]["pass_rate"]["mean"]
        told = f"The run's pass rate is {judged:.2f}; corrected, {rate['mean']:.2f} {interval(rate)}."
    say(f"{result['labelled']} cases are labelled. {told}")
    if disputed := result["disputed"]:
        heading(f"Disputed: {len(disputed)}")
        rows = ([item["id"], shorten(item["user_input"], 60), _sides(item["labels"])] for item in disputed)
        table(["case", "question", "labels"], rows)
        say(f"They count for nothing until they are settled: harness label {run} --disputes")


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
    if people := result["people"]:
        kappa = "" if people["kappa"] is None else f", kappa {people['kappa']:.3f}"
        say(
            f"\nPeople agree with each other on {people['agreed']} of the {people['answers']} answers that two have "
            f"labelled: accuracy {people['accuracy']:.3f}{kappa}. "
            f"The judge is not measured on the {people['disputed']} that are still disputed."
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
