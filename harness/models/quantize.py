"""Rewrites an ONNX graph's matrix products for 8-bit arithmetic.

One scale for a whole tensor of activations is fastest, but ruins DeBERTa's verdicts: a few of its values are hundreds
of times larger than the rest.
"""

import logging
from pathlib import Path
from typing import Any

import numpy as np

_LEVELS = 63  # with 7-bit weights, AVX2's 16-bit sums cannot overflow


def by_token(model: Any) -> None:
    """A scale for each token and each output. Without VNNI that is over twice as fast as blocks.

    It leaves the products that narrow the feed-forward layer, whose inputs are too uneven even within a token.
    """
    from onnx import helper, numpy_helper

    graph, nodes = model.graph, []
    constants = {item.name: item for item in graph.initializer}
    for node in graph.node:
        stored = constants.get(node.input[1]) if node.op_type == "MatMul" else None
        if stored is None or len(stored.dims) != 2 or stored.dims[0] > stored.dims[1]:
            nodes.append(node)
            continue
        weights, given, own = numpy_helper.to_array(stored), node.input[0], node.output[0]
        steps = np.abs(weights).max(axis=0) / _LEVELS
        stored.CopyFrom(numpy_helper.from_array(np.round(weights / steps).astype(np.int8), stored.name))
        graph.initializer.append(numpy_helper.from_array(steps, f"{own}/steps"))
        product = [f"{own}/scaled", stored.name, f"{own}/steps"]
        nodes += [
            helper.make_node("Abs", [given], [f"{own}/sizes"]),
            helper.make_node("ReduceMax", [f"{own}/sizes"], [f"{own}/largest"], axes=[-1]),
            helper.make_node("Div", [given, f"{own}/largest"], [f"{own}/scaled"]),
            helper.make_node("DynamicQuantizeMatMul", product, [f"{own}/product"], domain="com.microsoft"),
            helper.make_node("Mul", [f"{own}/product", f"{own}/largest"], [own]),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)


def save_in_blocks(model: Any, path: Path) -> None:
    """Gives the products that are still in floating point a scale for each block of 128 values."""
    # The quantizer's module calls logging.basicConfig, which does nothing while the root has a handler.
    guard = logging.NullHandler()
    logging.root.addHandler(guard)
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    logging.root.removeHandler(guard)
    logging.getLogger(MatMulNBitsQuantizer.__module__).setLevel(logging.WARNING)
    quantizer = MatMulNBitsQuantizer(model, bits=8, block_size=128, is_symmetric=True, accuracy_level=4)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))
