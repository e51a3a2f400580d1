"""Refits the local judge's weights.json, and writes the weights of each fold for `benchmarks.judge`."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from benchmarks import data
from benchmarks.fitting import fit
from benchmarks.fitting.examples import Example, Examples, Side, role_sentences
from harness.judges.local import weights
from harness.judges.local.features import Reader
from harness.storage.cache import Cache

T = TypeVar("T", Example, Side)


def main(folder: Path) -> None:
    reader = Reader(Cache(data.CACHE))
    sentences = role_sentences(folder)
    examples = Examples(folder, reader, fit.role_probe(sentences, reader))
    support, sides = examples.support(), examples.agreement()
    match, usefulness, relevancy = examples.match(), examples.usefulness(), examples.relevancy()
    roles: Counter[tuple[str, bool]] = Counter()
    for fold in (None, *range(data.FOLDS)):

        def seen(items: Sequence[T], fold: int | None = fold) -> list[T]:
            return [item for item in items if data.fold(item.group) != fold]

        fitted = weights.Weights(
            role=fit.role_probe([item for item in sentences if data.fold(item[0]) != fold], reader),
            support=fit.support(
                seen(support),
                # One claim in nine is unsupported in RAGTruth, so those count six times.
                real={"ragtruth": (6, 1), "mtrag": (0, 0.4), "edits": (0, 0.05), "squad": (0, 0.02)},
                edited={
                    "ragtruth": (1, 1),
                    "mtrag": (0, 0.5),
                    "edits": (0.8, 0.4),
                    "spoilt": (0.08, 0),
                    "squad": (0.2, 0.1),
                },
            ),
            agreement=fit.agreement(
                seen(sides), seen(support), {"edits": (1, 1), "ragtruth": (0.5, 0.5), "squad": (0.3, 0.3)}, pull=0.5
            ),
            match=fit.logistic(seen(match), {"nq301": (1, 1), "evouna": (1, 1), "edits": (0.4, 0.15)}),
            usefulness=fit.logistic(seen(usefulness), {"top five": (1, 2), "edits": (0.3, 0.3)}),
            relevancy=fit.logistic(seen(relevancy), {"answers": (1, 1)}),
        )
        path = weights.PATH if fold is None else data.fold_weights(fold)
        path.write_text(fitted.model_dump_json() + "\n", encoding="utf-8")
        roles.update(
            (role, fitted.role(text, reader) == role) for group, text, role in sentences if data.fold(group) == fold
        )
    for role in ("claim", "decline", "filler"):
        total = roles[role, True] + roles[role, False]
        print(f"{role}: {roles[role, True] / total:.3f} of {total} held-out sentences are recognised")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
