"""Picks a setting from a sweep."""

from collections.abc import Sequence
from statistics import fmean

from harness.analysis.rows import golden_means, merits, waived, withheld
from harness.analysis.statistics import difference_interval, mean_interval
from harness.analysis.summary import expense
from harness.errors import HarnessError
from harness.metrics import traits_of
from harness.records import Json
from harness.storage.runs import ScoredRun


def recommend(runs: Sequence[ScoredRun], metric: str, margin: float) -> tuple[Json, dict[str, Json]]:
    """The cheapest run that is shown to be within `margin` of the best, or else the best; and each run's figures.

    A run is shown to be that when the 95% interval of its paired difference from the best stays above -margin.
    The best seen is held to the same test against every other run, since it may lead by luck.
    """
    traits = traits_of(metric, runs[0].manifest)
    declined = {run.name: withheld(run.rows, metric, traits) for run in runs}
    values = {}
    for run in runs:  # a setting gains nothing by crashing on the hard cases, declining them or leaving them unchecked
        if golden_means(run.rows, metric):
            missed = [*declined[run.name], *(case for case, scores in run.rows if scores.has_error)]
            values[run.name] = {case.unit: 0.0 for case in missed} | merits(run.rows, metric, traits, lost=0.0)
    if metric == "pass_rate":  # nor by giving no contexts at all, where another setting is held to its own
        fewest = min(len(waived(run.rows)) for run in runs)
        values = {run.name: values[run.name] for run in runs if run.name in values and len(waived(run.rows)) == fewest}
    if not values:
        raise HarnessError(f"No case was scored for '{metric}', so no setting can be chosen. Give another --metric.")
    spent = {run.name: expense(run.rows) for run in runs}
    cheapest = sorted(values, key=lambda name: (spent[name]["context_tokens"] or 0, spent[name]["latency_s"] or 0))
    best = max(cheapest, key=lambda name: round(fmean(values[name].values()), 9))

    def worst_case(name: str, rival: str) -> float:
        differences = [values[name][key] - value for key, value in values[rival].items() if key in values[name]]
        return difference_interval(differences).low if differences else -1.0

    bounds = {
        name: min(
            (worst_case(name, rival) for rival in (values if name == best else [best]) if rival != name), default=-1.0
        )
        for name in values
    }
    figures = {
        name: vars(mean_interval([merit if traits.higher_is_better else 1 - merit for merit in means.values()]))
        | {key: spent[name][key] for key in ("context_tokens", "latency_s", "cost_per_case")}
        | {"worst_case": bounds[name], "within_margin": bounds[name] >= -margin}
        | {"goldens": len(means), "declined": len(declined[name])}
        for name, means in values.items()
    }
    chosen = next((name for name in cheapest if figures[name]["within_margin"]), None)
    top = f"{metric} {figures[best]['value']:.3f}"
    if chosen is None:
        why = (
            f"Unproven: it is the best seen ({top}), but the {len(values[best])} goldens scored for it are "
            "too few to show any "
            f"setting to be within {margin:g} of the best."
        )
    elif chosen == best:
        why = f"It is the best ({top}), and no cheaper setting is shown to be within {margin:g} of it."
    else:
        worse = "lower" if traits.higher_is_better else "higher"
        tokens = [spent[name]["context_tokens"] or 0 for name in (chosen, best)]
        why = (
            f"It is the cheapest shown to be within {margin:g} of the best, {best} ({top}): at worst "
            f"{max(0, -bounds[chosen]):.3f} {worse}, with "
            f"{tokens[0]:.0f} context tokens against {tokens[1]:.0f}."
        )
    return {"recommended": chosen or best, "proven": chosen is not None, "best": best, "reason": why}, figures
