"""A variant asks another golden's question in another way. It is stored without expectations, and takes that one's."""

from collections.abc import Sequence

from harness.errors import HarnessError
from harness.records import EXPECTATION_FIELDS, TOOL_FIELDS, Golden

SHARED = (*EXPECTATION_FIELDS, *TOOL_FIELDS, "other_places", "whole_quotes", "criteria", "data", "history", "suite")


def orphans(goldens: Sequence[Golden]) -> dict[str, str]:
    """Finds the variants that have nothing to take their expectations from, and says for each what to do."""
    originals = {golden.id for golden in goldens if not golden.variant_of}
    return {
        golden.id: f"The golden {golden.id} is a variant of '{golden.variant_of}', which is missing or is a variant "
        "itself. Name another golden, or remove this one."
        for golden in goldens
        if golden.variant_of and golden.variant_of not in originals
        if not golden.model_fields_set.intersection(EXPECTATION_FIELDS)
    }


def completed(goldens: Sequence[Golden]) -> list[Golden]:
    """Each variant with its original's expectations, tags and split."""
    originals = {golden.id: golden for golden in goldens if not golden.variant_of}

    def complete(variant: Golden, original: Golden) -> Golden:
        shared = {name: value for name, value in original.to_json().items() if name in SHARED}
        tags = list(dict.fromkeys([*original.tags, *variant.tags]))
        return Golden.model_validate(shared | variant.to_json() | {"split": original.split, "tags": tags})

    return [complete(item, originals[item.variant_of]) if item.variant_of in originals else item for item in goldens]


def ready_to_run(goldens: Sequence[Golden]) -> list[Golden]:
    if lost := orphans(goldens):
        raise HarnessError(next(iter(lost.values())))
    return completed(goldens)
