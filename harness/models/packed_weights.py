"""Speeds a language model up on x86 processors, by storing its weights in the order in which oneDNN reads them.

torch's usual product reorders the weights on every call, which is most of the cost of writing one token. The
arithmetic stays in 32 bits: with bf16 or 8 bits, a reply would depend on its batch and on the machine.
"""

from typing import Any

import torch

from harness.models.memory import release_memory

# These models only ever call their linear layers. Some others read the layers' weights themselves.
_MODEL_TYPES = ("llama", "mistral", "qwen2", "qwen3")
_USUAL_BATCH = 8


class _PackedLinear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_BATCH)
        self.bias = layer.bias

    def forward(self, inputs: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def pack_weights(network: Any) -> None:
    """Replaces the linear layers of a model on the CPU. Any other model is left as it is."""
    is_x86 = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    if not is_x86 or network.device.type != "cpu" or network.config.model_type not in _MODEL_TYPES:
        return
    for name in [name for name, layer in network.named_modules() if isinstance(layer, torch.nn.Linear)]:
        network.set_submodule(name, _PackedLinear(network.get_submodule(name)))
    release_memory()
