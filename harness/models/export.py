"""Turns a Hugging Face encoder into an ONNX file with 8-bit weights, once for each model on a machine."""

import hashlib
import logging
import tempfile
import warnings
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.models import hub
from harness.models.memory import release_memory
from harness.records import digest

log = logging.getLogger(__name__)
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_RECIPE = 1


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


@lru_cache(maxsize=8)
def session(path: Path) -> Any:
    """One copy of a model serves every engine of the process, so that many engines take no more memory than one."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def prepared(name: str, version: list[Any], write: Callable[[Path], None]) -> Path:
    """The ONNX file of one version of a model, in the user's cache folder. `write` makes it the first time."""
    folder = hub.own_cache()
    path = folder / f"{digest(*version)}.onnx"
    if not path.exists():
        with FileLock(path.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=folder) as scratch:
            if not path.exists():
                log.info("Preparing %s for this machine. This happens once.", name)
                write(written := Path(scratch, "model.onnx"))
                written.replace(path)
                release_memory()
    return path


def torch_module(name: str, pooled: bool) -> Any:
    """The model as a module from INPUTS to numbers: a mean token vector, logits, or each token's logits."""
    import torch
    from transformers import AutoModel, AutoModelForSequenceClassification, AutoModelForTokenClassification

    tags = any(kind.endswith("ForTokenClassification") for kind in hub.config(name).get("architectures") or ())
    kind = AutoModel if pooled else AutoModelForTokenClassification if tags else AutoModelForSequenceClassification
    model, loaded = hub.load(name, kind.from_pretrained, dtype=torch.float32, output_loading_info=True)
    if loaded["missing_keys"] and not pooled:
        raise hub.no_head(name)
    typed = getattr(model.config, "type_vocab_size", 0) > 1

    class Head(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: Any, mask: Any, types: Any) -> Any:
            output = self.model(input_ids=ids, attention_mask=mask, **({"token_type_ids": types} if typed else {}))
            return output.last_hidden_state.mean(1) if pooled else output.logits

    return Head().eval()


def onnx_file(name: str, pooled: bool) -> Path:
    version = [name, hub.revision(name), pooled, _RECIPE]
    return prepared(name, version, lambda path: _export(torch_module(name, pooled), path))


def _export(module: Any, path: Path) -> None:
    import onnx
    import onnxruntime
    import torch

    traced, folded = path.with_name("traced.onnx"), path.with_name("folded.onnx")
    ids = torch.arange(5, 17).unsqueeze(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            (ids, torch.ones_like(ids), torch.zeros_like(ids)),
            str(traced),
            input_names=list(INPUTS),
            dynamic_axes={name: {1: "tokens"} for name in INPUTS},
            opset_version=17,
            dynamo=False,
        )
    # Folding constants turns them into weights, which is all that the quantizer looks at.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    options.log_severity_level = 3
    onnxruntime.InferenceSession(str(traced), options, providers=["CPUExecutionProvider"])
    _save_in_eight_bits(onnx.load(folded), path)


def _save_in_eight_bits(model: Any, path: Path) -> None:
    """Gives each block of 128 values its own scale. One scale for a whole tensor would ruin DeBERTa's verdicts."""
    # The quantizer's module calls logging.basicConfig, which does nothing while the root has a handler.
    guard = logging.NullHandler()
    logging.root.addHandler(guard)
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    logging.root.removeHandler(guard)
    logging.getLogger(MatMulNBitsQuantizer.__module__).setLevel(logging.WARNING)
    quantizer = MatMulNBitsQuantizer(model, bits=8, block_size=128, is_symmetric=True, accuracy_level=4)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))
