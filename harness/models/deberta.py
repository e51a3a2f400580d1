"""DeBERTa-v3 as a classifier with low-rank adapters: the one forward pass that is trained and exported.

It differs from the library's in two ways that save time. The relative positions are projected once, with the
base weights, and the last layer computes the first token alone, which is all that the classifier reads.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

MAX_TOKENS = 512


class Adapted(nn.Module):  # type: ignore[misc]
    """A frozen linear layer plus a trainable product of two thin matrices."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(rank, base.in_features) / math.sqrt(base.in_features))
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = self.base(inputs)
        return torch.addmm(outputs.flatten(0, -2), inputs.flatten(0, -2) @ self.down.T, self.up.T).view_as(outputs)

    def merged(self) -> nn.Linear:
        self.base.weight.data += self.up.data @ self.down.data
        return self.base


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self, source: Any, positions: Tensor) -> None:
        super().__init__()
        attention = source.attention.self
        self.heads = attention.num_attention_heads
        self.width = attention.attention_head_size
        self.query, self.key, self.value = attention.query_proj, attention.key_proj, attention.value_proj
        self.mix, self.mix_norm = source.attention.output.dense, source.attention.output.LayerNorm
        self.widen, self.narrow, self.norm = source.intermediate.dense, source.output.dense, source.output.LayerNorm
        self.register_buffer("position_keys", self._split(self.key(positions)[None]).transpose(-1, -2).contiguous())
        self.register_buffer(
            "position_queries", self._split(self.query(positions)[None]).transpose(-1, -2).contiguous()
        )

    def _split(self, states: Tensor) -> Tensor:
        return states.reshape(states.shape[0], states.shape[1], self.heads, self.width).transpose(1, 2)

    def forward(self, states: Tensor, padding: Tensor, buckets: Tensor, used: slice, first_only: bool) -> Tensor:
        own = states[:, :1] if first_only else states
        query, key, value = self._split(self.query(own)), self._split(self.key(states)), self._split(self.value(states))
        index = (buckets[:1] if first_only else buckets).expand(states.shape[0], self.heads, -1, -1)
        scores = query @ key.transpose(-1, -2) + torch.gather(query @ self.position_keys[..., used], -1, index)
        scores = scores + torch.gather(key @ self.position_queries[..., used], -1, index.transpose(-1, -2)).transpose(
            -1, -2
        )
        weights = torch.softmax(scores / math.sqrt(3 * self.width) + padding, -1)
        own = self.mix_norm(own + self.mix((weights @ value).transpose(1, 2).flatten(2)))
        return self.norm(own + self.narrow(nn.functional.gelu(self.widen(own))))


class Classifier(nn.Module):  # type: ignore[misc]
    """`source` is the library's sequence classifier. Its outputs are the first of these."""

    def __init__(self, source: Any, outputs: int) -> None:
        from transformers.models.deberta_v2.modeling_deberta_v2 import build_relative_position

        super().__init__()
        source.requires_grad_(False)
        encoder = source.deberta.encoder
        self.words, self.words_norm = source.deberta.embeddings.word_embeddings, source.deberta.embeddings.LayerNorm
        self.layers = nn.ModuleList(Layer(layer, encoder.get_rel_embedding()) for layer in encoder.layer)
        span, tokens = encoder.position_buckets, torch.empty(MAX_TOKENS, 1)
        distances = build_relative_position(tokens, tokens, span, encoder.max_relative_positions)[0]
        self.register_buffer("buckets", (distances + span).clamp(0, 2 * span - 1))
        self.pool = source.pooler.dense
        self.head = nn.Linear(self.pool.out_features, outputs)
        for name in ("weight", "bias"):
            given = getattr(source.classifier, name)
            getattr(self.head, name).data.zero_()[: len(given)] = given

    def adapt(self, layers: int, rank: int) -> "Classifier":
        """Makes the top layers trainable."""
        for layer in self.layers[-layers:]:
            for name in ("query", "key", "value", "mix", "widen", "narrow"):
                setattr(layer, name, Adapted(getattr(layer, name), rank))
        self.pool = Adapted(self.pool, rank)
        return self

    def adapter(self) -> dict[str, Tensor]:
        return {name: weights for name, weights in self.named_parameters() if weights.requires_grad}

    def merge(self, adapter: dict[str, Tensor]) -> "Classifier":
        """Folds trained adapters into the base weights."""
        self.adapt(
            len({name.split(".")[1] for name in adapter if name.startswith("layers.")}), len(adapter["pool.down"])
        )
        for name, weights in self.adapter().items():
            weights.data = adapter[name].float()
        for module in list(self.modules()):
            for name, child in list(module.named_children()):
                if isinstance(child, Adapted):
                    setattr(module, name, child.merged())
        self.requires_grad_(False)
        self.words.half()  # as the model is published; they are two thirds of its size
        return self

    def forward(self, ids: Tensor, mask: Tensor, types: Tensor | None = None) -> Tensor:
        buckets = self.buckets[: ids.shape[1], : ids.shape[1]]
        used = slice(buckets[0, -1], buckets[-1, 0] + 1)
        padding = (mask[:, None, None, :].float() - 1) * 1e4
        states = self.words_norm(self.words(ids).float())
        for layer in self.layers:
            states = layer(states, padding, buckets - used.start, used, layer is self.layers[-1])
        return self.head(nn.functional.gelu(self.pool(states[:, 0])))
