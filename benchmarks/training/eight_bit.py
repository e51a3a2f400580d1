"""Runs a model's frozen layers in 8-bit arithmetic while it is trained, on processors where that is faster."""

from typing import Any

import torch
from torch import Tensor, nn

from harness.models.deberta import Classifier


def _product(rows: Tensor, weights: Tensor) -> Tensor:
    """`rows @ weights`, with a scale for each row."""
    steps = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_min_(1e-20) / 127
    return torch._int_mm((rows * (1 / steps)).round_().to(torch.int8), weights).float().mul_(steps)


class _Linear(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: "EightBitLinear") -> Tensor:
        context.layer = layer
        if layer.exact:
            return layer.exact(rows)
        product = _product(rows, layer.weights.T)
        return torch.addcmul(layer.bias, product, layer.steps, out=product)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _product(gradient * context.layer.steps, context.layer.weights), None


class EightBitLinear(nn.Module):  # type: ignore[misc]
    """A layer that narrows has weights and inputs too uneven for 8 bits, so only its gradient is rounded."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.exact = layer if layer.in_features > layer.out_features else None
        self.bias = layer.bias
        self.steps = layer.weight.abs().amax(-1) / 127
        self.weights = (layer.weight / self.steps[:, None]).round().to(torch.int8)

    def forward(self, inputs: Tensor) -> Tensor:
        return _Linear.apply(inputs.flatten(0, -2), self).unflatten(0, inputs.shape[:-1])


def use_eight_bits(model: Classifier) -> None:
    if not torch.cpu._is_vnni_supported():
        return
    for module in list(model.layers.modules()):
        for name, child in list(module.named_children()):
            if isinstance(child, nn.Linear):
                setattr(module, name, EightBitLinear(child))
