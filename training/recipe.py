"""Trains the three readers on a GPU: `python -m training.recipe PREPARED.jsonl FOLDER`.

The large reader learns from the labels. The two others learn from the labels, and from its outputs on new draws.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file, save_file

from benchmarks import data
from harness.judges.local.readers import ADAPTER, DESCRIPTION, ENGLISH_READER, LARGE_READER, MULTILINGUAL_READER, Reader
from harness.models import hub
from harness.models.reader.network import Network
from harness.records import Json
from training import draws, train
from training.examples import Example

_TEACHING_TOKENS = 40_000  # in a batch


@dataclass(frozen=True)
class Plan:
    """How one reader is trained. `like` gives its name, its base model and its embedder."""

    like: Reader
    rank: int
    rate: float
    step_tokens: int


PLANS = (
    Plan(LARGE_READER, rank=16, rate=2e-4, step_tokens=12_000),
    Plan(ENGLISH_READER, rank=32, rate=4e-4, step_tokens=14_000),
    Plan(MULTILINGUAL_READER, rank=32, rate=4e-4, step_tokens=14_000),
)


def trained(plan: Plan, examples: Sequence[Example], taught: Sequence[train.Taught] | None, folder: Path) -> Network:
    """Trains a reader, and writes its folder."""
    torch.manual_seed(0)
    network = Network(load_file(hub.folder(plan.like.base) / "model.safetensors"), plan.rank)
    network.to(hub.device() if hub.has_gpu() else "cpu")
    train.train(network, examples, hub.tokenizer(plan.like.base), plan.rate, plan.step_tokens, taught)
    (own := folder / plan.like.name).mkdir(parents=True, exist_ok=True)
    save_file({name: weights.detach().half().cpu() for name, weights in network.named_parameters()}, own / ADAPTER)
    description = plan.like.model_dump(include={"base", "embedder"})
    (own / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")
    return network


def train_all(rows: Sequence[Json], folder: Path, plans: Sequence[Plan] = PLANS) -> None:
    def drawn(seeds: range, *, english: bool = True) -> list[Example]:
        return [one for seed in seeds for one in draws.draw(rows, seed, english=english)]

    (large, english, multilingual), random = plans, Random(0)
    teacher = trained(large, drawn(range(2)), None, folder)
    lessons = drawn(range(100, 102))
    with_evidence = [one for one in lessons if one.reading.passages and (one.reading.response or one.reading.reference)]
    lessons += [draws.thinned(one, random) for one in with_evidence if random.random() < 0.25]
    with train.lowered_precision(teacher):
        predicted = teacher.predict(train.encoded(lessons, hub.tokenizer(large.like.base)), _TEACHING_TOKENS)
    taught = [units for units, _ in predicted]
    trained(english, lessons, taught, folder)
    shared, foreign = random.sample(range(len(lessons)), len(lessons) * 2 // 5), drawn(range(4), english=False)
    mixed = [lessons[index] for index in shared] + foreign
    trained(multilingual, mixed, [*(taught[index] for index in shared), *[None] * len(foreign)], folder)


if __name__ == "__main__":
    train_all(data.rows(Path(sys.argv[1])), Path(sys.argv[2]))
