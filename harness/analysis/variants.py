"""How many passing goldens still pass when their question is varied."""

from collections.abc import Sequence

from harness.analysis.outcomes import golden_outcomes
from harness.analysis.rows import ScoredCase
from harness.records import Json


def survival(rows: Sequence[ScoredCase]) -> Json:
    """For each kind of variant: the goldens that pass and have one, and those of them whose variant does not pass."""
    variants = {case.unit: case for case, _ in rows if case.variant_of}
    outcomes = golden_outcomes(rows) if variants else {}
    survives: dict[str, dict[str, bool]] = {}
    for name, case in variants.items():
        if (original := outcomes.get(case.family)) and original.rank == 2:
            own = survives.setdefault(case.variant_kind or "variant", {})
            own[case.family] = own.get(case.family, True) and outcomes[name].rank == 2
    return {
        kind: {"passing": len(own), "lost": [name for name, has_survived in own.items() if not has_survived]}
        for kind, own in survives.items()
    }
