"""Trains a checker from its base model and fits its weights: `python -m benchmarks.training.train DATA CHECKER`.

CHECKER is `english` or `multilingual`, and its bundle is replaced. If it is stopped, the same command resumes.
"""

import pickle
import sys
import time
from pathlib import Path
from random import Random
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoModelForSequenceClassification

from benchmarks import data
from benchmarks.training import hard, mix
from benchmarks.training.eight_bit import use_eight_bits
from benchmarks.training.examples import Example
from benchmarks.training.fit import fit
from harness.judges.local.bundles import BUNDLES
from harness.judges.local.tasks import LABELS
from harness.models import hub
from harness.models.deberta import Classifier
from harness.models.encoder import SentenceEncoder
from harness.storage.cache import Cache

PROGRESS = data.CACHE.parent / "training"
_LAYERS, _RANK, _RATE, _HEAD_RATE = 6, 16, 6e-4, 2e-3
_SECOND_PASS_RATE = 0.6
_BATCH_TOKENS, _BATCHES_A_STEP, _MAX_TOKENS = 480, 5, 360
_OUTPUTS = [(task, label) for task, labels in LABELS.items() for label in labels]
Batch = list[tuple[list[int], Example]]


def examples_of(checker: str, folder: Path) -> list[Example]:
    """Choosing each claim's excerpt takes minutes, so the examples are kept until the training is done."""
    kept = PROGRESS / f"{checker}.examples"
    if not kept.exists():
        sources = mix.examples_for(checker, folder, SentenceEncoder(BUNDLES[checker].embedder, Cache(data.CACHE)))
        print({name: len(examples) for name, examples in sources.items()}, flush=True)
        kept.write_bytes(pickle.dumps([example for examples in sources.values() for example in examples]))
    return list(pickle.loads(kept.read_bytes()))


def steps_of(examples: list[Example], tokenizer: Any) -> list[list[Batch]]:
    """Batches of like length waste no padding, and a step of several batches still mixes the sources."""
    encoded = [(tokenizer.encode(*example.pair).ids, example) for example in examples]
    Random(0).shuffle(encoded)
    batches: list[Batch] = [[]]
    for ids, example in sorted(encoded, key=lambda item: len(item[0])):
        if len(ids) > _MAX_TOKENS:
            break
        if len(ids) * (len(batches[-1]) + 0.5) > _BATCH_TOKENS or len(batches[-1]) == 8:
            batches.append([])
        batches[-1].append((ids, example))
    Random(0).shuffle(batches)
    return [batches[start : start + _BATCHES_A_STEP] for start in range(0, len(batches), _BATCHES_A_STEP)]


def _padded(batch: Batch) -> Tensor:
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids, _ in batch], batch_first=True)


def _loss(model: Classifier, batch: Batch) -> Tensor:
    """The negative log of the probability that an example's own task gives to its right labels."""
    ids = _padded(batch)
    logits = model(ids, ids > 0)
    own = torch.tensor([[task == example.task for task, _ in _OUTPUTS] for _, example in batch])
    right = torch.tensor([[label in example.labels for _, label in _OUTPUTS] for _, example in batch])
    return (logits.masked_fill(~own, -1e4).logsumexp(-1) - logits.masked_fill(~right, -1e4).logsumexp(-1)).sum()


def one_pass(base: str, examples: list[Example], result: Path, start: Path | None = None) -> None:
    """Writes an adapter to `result`, unless it is there. One that goes on from another learns at a lower rate."""
    if result.exists():
        return
    torch.manual_seed(0)
    checkpoint, steps = result.with_suffix(".checkpoint"), steps_of(examples, hub.tokenizer(base))
    source = hub.load(base, AutoModelForSequenceClassification.from_pretrained, dtype=torch.float32)
    model = Classifier(source, len(_OUTPUTS)).adapt(_LAYERS, _RANK)
    use_eight_bits(model)
    if start:
        model.load_state_dict(load_file(start), strict=False)
    adapter = model.adapter()
    groups = [
        [weights for name, weights in adapter.items() if name.startswith("head") == is_head] for is_head in (0, 1)
    ]
    optimiser = torch.optim.AdamW([{"params": group} for group in groups], weight_decay=0.01, fused=True)
    done = 0
    if checkpoint.exists():
        done, saved, state = torch.load(checkpoint)
        model.load_state_dict(saved, strict=False)
        optimiser.load_state_dict(state)
    batches = [batch for step in steps for batch in step]
    print(f"{sum(map(len, batches))} examples, {sum(len(ids) for b in batches for ids, _ in b)} tokens", flush=True)
    losses, started = [], time.monotonic()
    for number, step in enumerate(steps[done:], done + 1):
        pace = min(number / 20, 1.0, 0.02 + 1.4 * (1 - number / len(steps)))
        for group, rate in zip(optimiser.param_groups, (_RATE, _HEAD_RATE), strict=True):
            group["lr"] = rate * pace * (_SECOND_PASS_RATE if start else 1)
        for batch in step:
            loss = _loss(model, batch)
            loss.backward()
            losses.append(loss.item() / len(batch))
        torch.nn.utils.clip_grad_norm_(adapter.values(), 20.0)
        optimiser.step()
        optimiser.zero_grad()
        if number % 20 == 0:
            torch.save((number, adapter, optimiser.state_dict()), checkpoint.with_suffix(".new"))
            checkpoint.with_suffix(".new").replace(checkpoint)
            print(f"{number}/{len(steps)} loss {sum(losses) / len(losses):.3f} at {time.monotonic() - started:.0f} s")
            losses.clear()
    save_file({name: weights.detach().half() for name, weights in adapter.items()}, result)


def train(checker: str, folder: Path) -> None:
    bundle, examples = BUNDLES[checker], examples_of(checker, folder)
    adapter = PROGRESS / f"{checker}.first.safetensors"
    one_pass(bundle.base, examples, adapter)
    if checker == "english":
        first, adapter = adapter, PROGRESS / f"{checker}.second.safetensors"
        one_pass(
            bundle.base, hard.second_pass(examples, SentenceEncoder(bundle.embedder, Cache(data.CACHE))), adapter, first
        )
    bundle.adapter.write_bytes(adapter.read_bytes())


def main(folder: Path, checker: str) -> None:
    PROGRESS.mkdir(parents=True, exist_ok=True)
    train(checker, folder)
    fit(checker, folder)
    for path in PROGRESS.glob(f"{checker}.*"):
        path.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
