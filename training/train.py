"""Trains one adapter, from labelled examples and optionally from a teacher's outputs for them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from harness.models.reader.inputs import VERDICTS, Encoded, Mark, Tokens, encode
from harness.models.reader.layout import USEFUL
from harness.models.reader.network import Network, batches, padded
from training.examples import Example

Taught = np.ndarray | None  # a teacher's logits for each unit
_VERDICTS = slice(len(VERDICTS))
_HOLDING = [VERDICTS.index(name) for name in ("supported", "aside", "decline")]
_UNMARKED = 0.1  # the share of examples without marks, so that the reader does not lean on them alone
_HEAD_RATE = 1e-3
_TEMPERATURE = 2


def encoded(examples: Sequence[Example], tokenizer: Any) -> list[Encoded]:
    tokens_of = lru_cache(2000)(partial(Tokens, tokenizer=tokenizer))
    return [encode(one.reading, tokens_of) for one in examples]


def lowered_precision(network: Network) -> Any:
    return torch.autocast(network.words.device.type, torch.bfloat16, enabled=network.words.is_cuda)


def _any_of(logits: Tensor, allowed: Tensor) -> Tensor:
    """Minus the log of the allowed labels' probability, and a little for the others so that none becomes impossible."""
    logs = logits.log_softmax(-1)
    is_allowed = (allowed[..., None] & 2 ** torch.arange(logits.shape[-1], device=logits.device)) > 0
    return ((-logs.masked_fill(~is_allowed, -1e4).logsumexp(-1) - 0.01 * logs.mean(-1)) * (allowed > 0)).sum()


def _some_false(units: Tensor, examples: Sequence[Example]) -> Tensor:
    """Minus the log of the probability that some piece of each group is false."""
    log_holds = units[..., _VERDICTS].log_softmax(-1)[..., _HOLDING].logsumexp(-1)
    all_hold = [log_holds[line, list(group)].sum() for line, one in enumerate(examples) for group in one.some_false]
    return -torch.log1p(1e-4 - torch.stack(all_hold).exp()).sum() if all_hold else units.new_zeros(())


def loss_of(units: Tensor, replies: Tensor, examples: Sequence[Example], taught: Sequence[Taught] | None) -> Tensor:
    def table(rows: Sequence[Any], fill: Any) -> Tensor:
        return padded(rows, units.shape[1], fill).to(units.device)

    def of_usefulness(wanted: Tensor, counted: Tensor) -> Tensor:
        return (
            functional.binary_cross_entropy_with_logits(units[..., USEFUL], wanted, reduction="none") * counted
        ).sum()

    useful = table([[-1 if flag is None else flag for flag in one.useful] for one in examples], np.float32(-1))
    loss = _any_of(units[..., _VERDICTS], table([one.labels for one in examples], 0)) + _some_false(units, examples)
    loss += 0.5 * _any_of(replies, torch.tensor([int(one.reply) for one in examples], device=units.device))
    loss += 0.5 * of_usefulness(useful.clamp(min=0), useful >= 0)
    if taught is None:
        return loss / 100
    teacher = table([() if logits is None else logits for logits in taught], np.zeros(units.shape[2], np.float32))
    is_taught = table([() if logits is None else [True] * len(logits) for logits in taught], False)
    is_passage = table([[True] * len(one.reading.passages or ()) for one in examples], False)
    own, theirs = (logits[..., _VERDICTS] / _TEMPERATURE for logits in (units, teacher))
    apart = functional.kl_div(own.log_softmax(-1), theirs.softmax(-1), reduction="none").sum(-1)
    loss = 0.5 * loss + 2 * (apart * (is_taught & ~is_passage)).sum()
    return (loss + 0.25 * of_usefulness(teacher[..., USEFUL].sigmoid(), is_taught & (useful >= 0))) / 100


def train(
    network: Network,
    examples: Sequence[Example],
    tokenizer: Any,
    rate: float,
    step_tokens: int,
    taught: Sequence[Taught] | None = None,
) -> list[float]:
    """One pass, whose rate warms up and then falls over its last 70%. Gives each step's loss."""
    random = Random(0)
    inputs = [
        replace(one, marks=[Mark.NONE] * len(one.marks)) if random.random() < _UNMARKED else one
        for one in encoded(examples, tokenizer)
    ]
    adapters, head = [*network.down.values(), *network.up.values()], [*network.head.parameters(), network.marks.weight]
    groups = [{"params": adapters, "peak": rate, "warm": 100}, {"params": head, "peak": _HEAD_RATE, "warm": 10}]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=network.words.is_cuda)
    steps, losses = batches(inputs, step_tokens), []
    for step, batch in enumerate(steps):
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * min((step + 1) / group["warm"], 1, (1 - step / len(steps)) / 0.7)
        with lowered_precision(network):
            units, replies = network([inputs[index] for index in batch])
        lessons = None if taught is None else [taught[index] for index in batch]
        loss = loss_of(units, replies, [examples[index] for index in batch], lessons)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
        if (step + 1) % 100 == 0:
            print(f"Step {step + 1} of {len(steps)}: loss {torch.stack(losses[-100:]).mean():.4f}", flush=True)
    return [float(loss) for loss in losses]
