"""A sweep's chart of quality against context tokens."""

import math
from collections import defaultdict

from harness.records import Fields, Json

_LEFT, _WIDTH, _TOP, _HEIGHT = 46, 560, 12, 220
_DASHES = ("none", "6 3", "2 3")


def of_sweep(sweep: Fields) -> Json | None:
    """A line for each retriever and each other setting."""
    runs = [run for run in sweep["runs"] if run["score"] and run["score"]["context_tokens"]]
    sizes = sorted({run["score"]["context_tokens"] for run in runs})
    if len(sizes) < 2:
        return None
    low = min(0.9, int(min(run["score"]["low"] for run in runs) * 10) / 10)

    def x(tokens: float) -> float:
        """On a logarithmic scale."""
        return round(_LEFT + _WIDTH * (0.05 + 0.9 * math.log(tokens / sizes[0]) / math.log(sizes[-1] / sizes[0])), 1)

    def y(value: float) -> float:
        return round(_TOP + _HEIGHT * (1 - value) / (1 - low), 1)

    lines: dict[str, list[Json]] = defaultdict(list)
    for run in sorted(runs, key=lambda item: item["score"]["context_tokens"]):
        label = ", ".join([run["retriever"], *(f"{key} {value}" for key, value in run["settings"].items())])
        lines[label].append(
            {"x": x(run["score"]["context_tokens"]), "run": run}
            | {key: y(run["score"][key]) for key in ("value", "low", "high")}
        )
    # Hues are spread evenly, and where they come close, neighbours differ in their dashes too.
    series = [
        {
            "label": label,
            "points": points,
            "colour": f"oklch(0.62 0.15 {(255 + 360 * number / len(lines)) % 360:.1f})",
            "dashes": _DASHES[number % len(_DASHES) if len(lines) > 5 else 0],
        }
        for number, (label, points) in enumerate(lines.items())
    ]
    levels = [low + (1 - low) * step / 4 for step in range(5)]
    ticks = [sizes[0] * (sizes[-1] / sizes[0]) ** (step / 4) for step in range(5)]
    return {
        "series": series,
        "across": [(x(tick), round(tick)) for tick in ticks],
        "up": [(y(level), level) for level in levels],
    }
