"""What both forms of the model share: where DeBERTa-v3 keeps its weights, its positions, and the head's outputs."""

import math

import numpy as np
from numpy.typing import NDArray

# Our name for each matrix and norm of a layer, and its name in the base model.
MATRICES = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "mix": "attention.output.dense",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
}
NORMS = {"mix_norm": "attention.output.LayerNorm", "norm": "output.LayerNorm"}
WORDS, WORDS_NORM = "deberta.embeddings.word_embeddings.weight", "deberta.embeddings.LayerNorm"
POSITIONS, POSITIONS_NORM = "deberta.encoder.rel_embeddings.weight", "deberta.encoder.LayerNorm"
HEAD_WIDTH = 64
SCALE = 1 / math.sqrt(3 * HEAD_WIDTH)
EPSILON = 1e-7
# The head gives each token five verdicts, whether its passage is useful, its weight in its unit, and three replies.
UNIT_OUTPUTS, USEFUL, WEIGHT, REPLY_OUTPUTS, OUTPUTS = slice(0, 6), 5, 6, slice(7, 10), 10


def in_base(layer: int, name: str, part: str) -> str:
    """The base model's name for the weight or the bias of one of our matrices or norms."""
    return f"deberta.encoder.layer.{layer}.{(MATRICES | NORMS)[name]}.{part}"


def position_rows(distances: NDArray[np.int64]) -> NDArray[np.int64]:
    """DeBERTa-v3's row for each relative position: exact up to 128, and logarithmic beyond."""
    sizes = np.abs(distances)
    far = np.ceil(np.log(np.maximum(sizes, 128) / 128) / math.log(511 / 128) * 127) + 128
    return np.asarray(np.clip(np.where(sizes <= 128, distances, far * np.sign(distances)) + 256, 0, 511), np.int64)
