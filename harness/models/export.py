"""Turns a Hugging Face encoder into an ONNX file with 8-bit weights, once for each model on a machine."""

import hashlib
import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.models import hub
from harness.models.memory import release_memory
from harness.records import digest

log = logging.getLogger(__name__)
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_RECIPE = 1
# The faster arithmetic moves this model's log-odds by 0.1 on average, and the multilingual one's by twice that.
_BY_TOKEN = ("MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",)


def version(name: str, adapter: Path | None) -> str:
    return hub.revision(name) + (f"+{file_hash(adapter)}" if adapter else "")


def file_hash(path: Path) -> str:
    """A checkout may give a text file other line ends, which change nothing."""
    content = path.read_bytes()
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if path.suffix == ".json" else content).hexdigest()[:12]


def torch_module(name: str, pooled: bool, adapter: Path | None = None) -> Any:
    """The model as a module from INPUTS to one row of numbers: its logits, or its mean token vector."""
    import torch
    from transformers import AutoModel, AutoModelForSequenceClassification

    kind = AutoModel if pooled else AutoModelForSequenceClassification
    model, loaded = hub.load(name, kind.from_pretrained, dtype=torch.float32, output_loading_info=True)
    if loaded["missing_keys"] and not pooled:
        raise hub.no_head(name)
    if adapter:
        from safetensors.torch import load_file

        from harness.models.deberta import Classifier

        weights = load_file(adapter)
        return Classifier(model, len(weights["head.bias"])).merge(weights).eval()
    typed = getattr(model.config, "type_vocab_size", 0) > 1

    class Head(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: Any, mask: Any, types: Any) -> Any:
            output = self.model(input_ids=ids, attention_mask=mask, **({"token_type_ids": types} if typed else {}))
            return output.last_hidden_state.mean(1) if pooled else output.logits

    return Head().eval()


def onnx_file(name: str, pooled: bool, adapter: Path | None = None) -> Path:
    folder = hub.own_cache()
    path = folder / f"{digest(name, version(name, adapter), pooled, _RECIPE)}.onnx"
    if not path.exists():
        with FileLock(path.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=folder) as scratch:
            if not path.exists():
                log.info("Preparing %s for this machine. This happens once, and can take a minute or two.", name)
                _export(torch_module(name, pooled, adapter), Path(scratch), by_token=name in _BY_TOKEN).replace(path)
                release_memory()
    return path


def _export(module: Any, folder: Path, *, by_token: bool) -> Path:
    import onnx
    import onnxruntime
    import torch

    from harness.models import quantize

    traced, folded, final = (folder / f"{step}.onnx" for step in ("traced", "folded", "final"))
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
    # Folding constants first computes DeBERTa's position projections here, and not on every call.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    options.log_severity_level = 3
    onnxruntime.InferenceSession(str(traced), options, providers=["CPUExecutionProvider"])

    model = onnx.load(folded)
    if by_token:
        quantize.by_token(model)
    quantize.save_in_blocks(model, final)
    return final
