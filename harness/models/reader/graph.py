"""The reader as an ONNX graph with 8-bit weights, for a processor.

The graph is written one matrix at a time and without torch, so an export holds little more than its result.
It takes one reading's tokens and their relative positions, and gives each token's outputs.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open
from safetensors.numpy import load_file

from harness.models.reader import layout
from harness.models.reader.layout import EPSILON, HEAD_WIDTH, MATRICES, SCALE

Array = NDArray[Any]
_RUNTIME_OPERATORS = "com.microsoft"
_LEVELS = 63  # with 7-bit weights, AVX2's 16-bit sums cannot overflow
_BLOCK = 128
_INPUTS = {
    "ids": (TensorProto.INT64, ["tokens"]),
    "marks": (TensorProto.INT64, ["tokens"]),
    "used_positions": (TensorProto.INT64, ["positions"]),
    "rows": (TensorProto.INT32, ["tokens", "tokens"]),
    "columns": (TensorProto.INT32, ["tokens", "tokens"]),
}


class _Graph:
    """Adds operators to a model. Each method takes and gives the names of values."""

    def __init__(self) -> None:
        inputs = [helper.make_tensor_value_info(name, *kind) for name, kind in _INPUTS.items()]
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_OPERATORS, 1)]
        self.model = helper.make_model(
            helper.make_graph([], "reader", inputs, []), opset_imports=operators, ir_version=9
        )

    def _name_of(self, value: str | Array) -> str:
        if isinstance(value, str):
            return value
        constants = self.model.graph.initializer
        constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"constant{len(constants)}"))
        return str(constants[-1].name)

    def add_many(self, operator: str, count: int, *inputs: str | Array, **attributes: Any) -> list[str]:
        nodes = self.model.graph.node
        outputs = [f"value{len(nodes)}.{number}" for number in range(count)]
        nodes.append(helper.make_node(operator, [self._name_of(value) for value in inputs], outputs, **attributes))
        return outputs

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        return self.add_many(operator, 1, *inputs, **attributes)[0]

    def linear_by_token(self, inputs: str, weight: Array, bias: Array) -> str:
        """An 8-bit product with a scale for each token and each output.

        One scale for all tokens is faster, but a few of DeBERTa's values are hundreds of times larger than the rest.
        """
        steps = np.abs(weight).max(axis=1) / _LEVELS
        rounded = np.round(weight.T / steps).astype(np.int8)
        largest = self.add("ReduceMax", self.add("Abs", inputs), axes=[-1])
        scaled = self.add("Div", inputs, largest)
        product = self.add("DynamicQuantizeMatMul", scaled, rounded, steps, domain=_RUNTIME_OPERATORS)
        return self.add("Add", self.add("Mul", product, largest), bias)

    def linear_in_blocks(self, inputs: str, weight: Array, bias: Array) -> str:
        """A slower 8-bit product with a scale for each block of values, for inputs that are uneven within a token."""
        outputs, width = weight.shape
        blocks = weight.reshape(outputs, -1, _BLOCK)
        steps = np.abs(blocks).max(axis=2, keepdims=True) / 127
        rounded = (np.round(blocks / steps) + 128).astype(np.uint8)
        shape = {"K": width, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        product = self.add("MatMulNBits", inputs, rounded, steps[..., 0], domain=_RUNTIME_OPERATORS, **shape)
        return self.add("Add", product, bias)

    def attention(self, projected: list[str], position_queries: Array, position_keys: Array) -> str:
        """One head. Taking the heads one by one keeps their scores in the processor's cache, and saves a third."""

        def by_position(states: str, positions: Array, index: str) -> str:
            scores = self.add("Gemm", states, self.add("Gather", positions, "used_positions"), transB=1)
            return self.add("GatherElements", scores, index, axis=1)

        query, key, value = projected
        to_position = by_position(query, position_keys, "rows")
        from_position = self.add("Transpose", by_position(key, position_queries, "columns"))
        scores = self.add("Gemm", query, key, self.add("Add", to_position, from_position), transB=1)
        return self.add("MatMul", self.add("Softmax", scores), value)


class _Export:
    def __init__(self, base: Any, adapter: dict[str, Array]) -> None:
        self.base = base
        self.adapter = {name: weights.astype(np.float32) for name, weights in adapter.items()}
        self.graph = _Graph()
        positions = self._tensor(layout.POSITIONS)
        centred = positions - positions.mean(axis=1, keepdims=True)
        weight, bias = (self._tensor(f"{layout.POSITIONS_NORM}.{part}") for part in ("weight", "bias"))
        self.positions = centred / np.sqrt(centred.var(axis=1, keepdims=True) + EPSILON) * weight + bias

    def _tensor(self, name: str) -> Array:
        return np.asarray(self.base.get_tensor(name), np.float32)

    def _merged(self, layer: int, name: str) -> tuple[Array, Array]:
        """A matrix with its adapter added in, and its bias. The queries take the attention's scale."""
        weight, bias = (self._tensor(layout.in_base(layer, name, part)) for part in ("weight", "bias"))
        weight += self.adapter[f"up.{name}"][layer] @ self.adapter[f"down.{name}"][layer]
        return (weight * SCALE, bias * SCALE) if name == "query" else (weight, bias)

    def _normalised(self, states: str, norm: str) -> str:
        weight, bias = (self._tensor(f"{norm}.{part}") for part in ("weight", "bias"))
        return self.graph.add("LayerNormalization", states, weight, bias, epsilon=EPSILON)

    def _layer(self, layer: int, states: str) -> str:
        graph, merged = self.graph, {name: self._merged(layer, name) for name in MATRICES}

        def added_and_normalised(first: str, second: str, norm: str) -> str:
            name = layout.in_base(layer, norm, "").rstrip(".")
            return self._normalised(graph.add("Add", first, second), name)

        heads = self.positions.shape[1] // HEAD_WIDTH
        weights, biases = zip(*(merged[name] for name in ("query", "key", "value")), strict=True)
        projected = graph.linear_by_token(states, np.concatenate(weights), np.concatenate(biases))
        parts = graph.add_many("Split", 3 * heads, projected, axis=1)
        queries, keys = (np.hsplit(self.positions @ weights[part].T + biases[part], heads) for part in range(2))
        mixed = [graph.attention(parts[head::heads], queries[head], keys[head]) for head in range(heads)]
        attended = graph.linear_by_token(graph.add("Concat", *mixed, axis=1), *merged["mix"])
        states = added_and_normalised(states, attended, "mix_norm")
        wide = graph.add("Gelu", graph.linear_by_token(states, *merged["widen"]), domain=_RUNTIME_OPERATORS)
        return added_and_normalised(states, graph.linear_in_blocks(wide, *merged["narrow"]), "norm")

    def model(self) -> Any:
        graph, adapter = self.graph, self.adapter
        words = graph.add("Gather", self.base.get_tensor(layout.WORDS).astype(np.float16, copy=False), "ids")
        states = self._normalised(graph.add("Cast", words, to=TensorProto.FLOAT), layout.WORDS_NORM)
        states = graph.add("Add", states, graph.add("Gather", adapter["marks.weight"], "marks"))
        for layer in range(len(adapter["down.query"])):
            states = self._layer(layer, states)
        hidden = graph.add("Gemm", states, adapter["head.0.weight"], adapter["head.0.bias"], transB=1)
        hidden = graph.add("Gelu", hidden, domain=_RUNTIME_OPERATORS)
        outputs = graph.add("Gemm", hidden, adapter["head.2.weight"], adapter["head.2.bias"], transB=1)
        graph.model.graph.output.append(helper.make_tensor_value_info(outputs, TensorProto.FLOAT, None))
        return graph.model


def export(base: Path, adapter: Path, path: Path) -> None:
    """Merges an adapter into its base model's weights, and writes the graph."""
    with safe_open(base, "numpy") as weights:
        model = _Export(weights, load_file(adapter)).model()
    onnx.save(model, path)
