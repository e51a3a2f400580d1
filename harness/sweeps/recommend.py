"""Picks a setting from a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol, TypeVar

from harness.analysis.rows import golden_means, merits, waived, withheld
from harness.analysis.statistics import difference_interval, mean_interval
from harness.analysis.summary import expense
from harness.errors import HarnessError
from harness.metrics import traits_of
from harness.records import Json
from harness.storage.runs import ScoredRun


class Costed(Protocol):
    @property
    def tokens(self) -> float: ...

    @property
    def latency_s(self) -> float: ...


C = TypeVar("C", bound=Costed)


@dataclass(frozen=True)
class Ceilings:
    """The most context tokens and seconds that a question may take, on average."""

    tokens: float | None = None
    latency_s: float | None = None

    def admit(self, tokens: float | None, latency_s: float | None) -> bool:
        pairs = ((tokens, self.tokens), (latency_s, self.latency_s))
        return all(limit is None or (value or 0) <= limit for value, limit in pairs)

    def allowed(self, settings: Sequence[C]) -> list[C]:
        return [setting for setting in settings if self.admit(setting.tokens, setting.latency_s)]

    def __str__(self) -> str:
        limits = ((self.tokens, "context tokens"), (self.latency_s, "s"))
        return " and ".join(f"{limit:g} {unit}" for limit, unit in limits if limit is not None)


def counted_merits(run: ScoredRun, metric: str) -> dict[str, float]:
    """A setting gains nothing by crashing on the hard cases, declining them or leaving them unchecked."""
    traits = traits_of(metric, run.manifest)
    missed = [*withheld(run.rows, metric, traits), *(case for case, scores in run.rows if scores.has_error)]
    return {case.family: 0.0 for case in missed} | merits(run.rows, metric, traits, lost=0.0)


def recommend(
    runs: Sequence[ScoredRun],
    metric: str,
    margin: float,
    ceilings: Ceilings | None = None,
    given: dict[str, dict[str, float]] | None = None,
) -> tuple[Json, dict[str, Json]]:
    """The cheapest run that is shown to be within `margin` of the best, and each run's figures.

    If none is shown to be, it is the cheapest that was seen to be.

    A run is shown to be that when the 95% interval of its paired difference from the best stays above -margin.
    The best seen is held to the same test against every other run, since it may lead by luck.
    `given` has each run's value for each golden, where that is no metric of the runs' own.
    """
    traits = traits_of(metric, runs[0].manifest)
    declined = {run.name: withheld(run.rows, metric, traits) for run in runs}
    values = given or {run.name: counted_merits(run, metric) for run in runs if golden_means(run.rows, metric)}
    if metric == "pass_rate":  # nor by giving no contexts at all, where another setting is held to its own
        fewest = min(len(waived(run.rows)) for run in runs)
        values = {run.name: values[run.name] for run in runs if run.name in values and len(waived(run.rows)) == fewest}
    if not values:
        raise HarnessError(f"No case was scored for '{metric}', so no setting can be chosen. Give another --metric.")
    spent = {run.name: expense(run.rows) for run in runs}
    cost = {name: (spent[name]["context_tokens"] or 0, spent[name]["latency_s"] or 0) for name in values}
    cheapest = sorted((name for name in values if (ceilings or Ceilings()).admit(*cost[name])), key=cost.__getitem__)
    if not cheapest:
        raise HarnessError(f"No setting is within {ceilings}. Raise the ceiling, or sweep smaller values.")
    mean = {name: round(fmean(own.values()), 9) for name, own in values.items()}
    best = max(cheapest, key=mean.__getitem__)

    def worst_case(name: str, rival: str) -> float:
        differences = [values[name][key] - value for key, value in values[rival].items() if key in values[name]]
        return difference_interval(differences).low if differences else -1.0

    bounds = {
        name: min(
            (worst_case(name, rival) for rival in (cheapest if name == best else [best]) if rival != name), default=-1.0
        )
        for name in values
    }
    figures = {
        name: vars(mean_interval([merit if traits.higher_is_better else 1 - merit for merit in means.values()]))
        | {key: spent[name][key] for key in ("context_tokens", "latency_s", "cost_per_case")}
        | {"worst_case": bounds[name], "within_margin": bounds[name] >= -margin}
        | {"goldens": len(means), "declined": len(declined[name])}
        | {"over_ceiling": name not in cheapest}
        | {"efficient": not any(cost[other] < cost[name] and mean[other] >= mean[name] for other in values)}
        for name, means in values.items()
    }
    chosen = next((name for name in cheapest if figures[name]["within_margin"]), None)
    top = f"{metric} {figures[best]['value']:.3f}" + (
        f", of those within {ceilings}" if len(cheapest) < len(values) else ""
    )
    near = next(name for name in cheapest if mean[name] >= mean[best] - margin - 1e-9)
    if chosen is None and near != best:
        why = (
            f"Unproven: it is the cheapest that was seen within {margin:g} of the best, {best} ({top}), with "
            f"{cost[near][0]:.0f} context tokens against {cost[best][0]:.0f}. The {len(values[near])} goldens are too "
            "few to show that it stays so."
        )
    elif chosen is None:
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
    return {"recommended": chosen or near, "proven": chosen is not None, "best": best, "reason": why}, figures
