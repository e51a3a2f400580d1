"""The reader in torch, for training and for a GPU."""

import math
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from harness.models.reader import layout
from harness.models.reader.inputs import Encoded, Mark
from harness.models.reader.layout import EPSILON, HEAD_WIDTH, MATRICES, NORMS, SCALE

_PARTS = ("weight", "bias")
_PADDING_STEP = 32  # tokens; a GPU is quicker with few distinct lengths
_SHORTEST_COUNTED = 200  # tokens; this limits how many short readings share a batch


class Skew(torch.autograd.Function):  # type: ignore[misc]
    """Turns scores by distance [..., L, 2L] into scores by position [..., L, L]. It is a view, and needs no gather."""

    @staticmethod
    def view(scores: Tensor) -> Tensor:
        batch, heads, length, wide = scores.shape
        strides = (heads * length * wide, length * wide, wide - 1, 1)
        return scores.as_strided((batch, heads, length, length), strides, scores.storage_offset() + length - 1)

    @staticmethod
    def forward(context: Any, scores: Tensor) -> Tensor:
        return Skew.view(scores.contiguous())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        whole = gradient.new_zeros(*gradient.shape[:-1], 2 * gradient.shape[-1])
        Skew.view(whole).copy_(gradient)
        return whole


class Network(nn.Module):  # type: ignore[misc]
    """`base` has the weights of a DeBERTa-v3 model. They stay frozen, and the parameters here are the adapter."""

    def __init__(self, base: dict[str, Tensor], rank: int) -> None:
        super().__init__()
        self.depth = sum(name.endswith("query_proj.weight") for name in base)
        self.width = base[layout.WORDS].shape[1]
        for name in MATRICES | NORMS:
            for part in _PARTS:
                layers = [base[layout.in_base(layer, name, part)] for layer in range(self.depth)]
                self.register_buffer(f"{name}_{part}", torch.stack(layers).float())
        self.register_buffer("words", base[layout.WORDS].half())
        self.register_buffer("words_norm", torch.stack([base[f"{layout.WORDS_NORM}.{p}"] for p in _PARTS]).float())
        positions_norm = [base[f"{layout.POSITIONS_NORM}.{part}"].float() for part in _PARTS]
        self.register_buffer("positions", self._normalised(base[layout.POSITIONS].float(), *positions_norm))
        self.down, self.up = nn.ParameterDict(), nn.ParameterDict()
        for name in MATRICES:
            depth, outputs, inputs = getattr(self, f"{name}_weight").shape
            self.down[name] = torch.randn(depth, rank, inputs) / math.sqrt(inputs)
            self.up[name] = torch.zeros(depth, outputs, rank)
        self.marks = nn.Embedding.from_pretrained(torch.zeros(len(Mark), self.width), freeze=False, padding_idx=0)
        self.head = nn.Sequential(nn.Linear(self.width, 256), nn.GELU(), nn.Linear(256, layout.OUTPUTS))

    @classmethod
    def load(cls, base: Path, adapter: Path) -> "Network":
        trained = load_file(adapter)
        network = cls(load_file(base), trained["down.query"].shape[1])
        network.load_state_dict(trained, strict=False)
        return network

    def _normalised(self, states: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(states, (self.width,), weight, bias, EPSILON)

    def states(self, ids: Tensor, marks: Tensor) -> Tensor:
        merged = {
            name: torch.baddbmm(getattr(self, f"{name}_weight"), self.up[name], self.down[name]).unbind()
            for name in MATRICES
        }
        distances = np.arange(2 * ids.shape[1]) - (ids.shape[1] - 1)
        behind, ahead = (self.positions[torch.from_numpy(layout.position_rows(way * distances))] for way in (-1, 1))
        states = self._normalised(self.words[ids].float(), *self.words_norm) + self.marks(marks)
        for layer in range(self.depth):
            weights = {name: merged[name][layer] for name in MATRICES}
            states = self._layer(layer, weights, states, (behind, ahead), is_padding=(ids == 0)[:, None, None, :])
        return states

    def _layer(
        self, layer: int, weights: dict[str, Tensor], states: Tensor, positions: Sequence[Tensor], is_padding: Tensor
    ) -> Tensor:
        def linear(name: str, inputs: Tensor) -> Tensor:
            return functional.linear(inputs, weights[name], getattr(self, f"{name}_bias")[layer])

        def heads(name: str, inputs: Tensor) -> Tensor:
            return linear(name, inputs).unflatten(-1, (-1, HEAD_WIDTH)).transpose(-2, -3)

        def norm(name: str, inputs: Tensor) -> Tensor:
            return self._normalised(inputs, *(getattr(self, f"{name}_{part}")[layer] for part in _PARTS))

        behind, ahead = positions
        query, key, value = (heads(name, states) for name in ("query", "key", "value"))
        to_position = Skew.apply(query @ (heads("key", behind) * SCALE).mT)
        from_position = Skew.apply(key @ (heads("query", ahead) * SCALE).mT)
        bias = (to_position + from_position.mT).masked_fill_(is_padding, -1e4)
        mixed = functional.scaled_dot_product_attention(query, key, value, bias, scale=SCALE)
        states = norm("mix_norm", states + linear("mix", mixed.transpose(1, 2).flatten(2)))
        return norm("norm", states + linear("narrow", functional.gelu(linear("widen", states))))

    def forward(self, batch: Sequence[Encoded]) -> tuple[Tensor, Tensor]:
        """For each reading, the logits of each unit's verdicts and usefulness, and those of the reply."""
        device = self.words.device
        length = math.ceil(max(len(one.ids) for one in batch) / _PADDING_STEP) * _PADDING_STEP
        ids, marks, units = (
            padded([getattr(one, name) for one in batch], length, fill).to(device)
            for name, fill in (("ids", 0), ("marks", 0), ("units", -1))
        )
        outputs = self.head(self.states(ids, marks)).float()
        with torch.autocast(device.type, enabled=False):
            numbers = torch.arange(max(1, *(one.unit_count for one in batch)), device=device)
            is_in_unit = units[:, None, :] == numbers[None, :, None]
            shares = torch.where(is_in_unit, outputs[:, None, :, layout.WEIGHT], -1e4).softmax(-1)
            return shares @ outputs[..., layout.UNIT_OUTPUTS], outputs[:, 0, layout.REPLY_OUTPUTS]

    def predict(self, inputs: Sequence[Encoded], tokens: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The logits of each reading's units and of its reply, read in batches of up to so many tokens."""
        logits = {}
        with torch.no_grad():
            for batch in batches(inputs, tokens):
                units, replies = (part.cpu().numpy() for part in self([inputs[index] for index in batch]))
                for index, own, reply in zip(batch, units, replies, strict=True):
                    logits[index] = own[: inputs[index].unit_count], reply
        return [logits[index] for index in range(len(inputs))]


def padded(rows: Sequence[Any], length: int, fill: Any) -> Tensor:
    """Rows of unequal length as one tensor. `fill` gives its type, and the shape of one item."""
    table = np.full((len(rows), length, *np.shape(fill)), fill)
    for line, row in zip(table, rows, strict=True):
        if len(row):
            line[: len(row)] = row
    return torch.from_numpy(table)


def batches(inputs: Sequence[Encoded], tokens: int) -> list[list[int]]:
    """Groups the indexes of readings of about one length, in a seeded random order."""
    random = Random(0)
    groups: list[list[int]] = []
    for index in sorted(range(len(inputs)), key=lambda index: len(inputs[index].ids) * random.uniform(0.96, 1.04)):
        if not groups or (len(groups[-1]) + 1) * max(len(inputs[index].ids), _SHORTEST_COUNTED) > tokens:
            groups.append([])
        groups[-1].append(index)
    return random.sample(groups, len(groups))
