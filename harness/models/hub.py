"""Loading a model by name: from this machine if it is here, else from the model hub."""

import json
import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from harness.errors import HarnessError, describe
from harness.records import digest
from harness.runtime import events

log = logging.getLogger(__name__)
T = TypeVar("T")
_DEVICE = "HARNESS_CHOSEN_DEVICE"

os.environ.setdefault("HF_HUB_VERBOSITY", "error")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*model*.safetensors"]
# The local judge's adapters and weights were made for these revisions. Any other model is taken at its newest.
_PINNED = {
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli": "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7": "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    "dslim/bert-base-NER-uncased": "301540b48433e31000058882c971ddd7bc726547",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


def _snapshot(name: str, **options: Any) -> Any:
    from huggingface_hub import snapshot_download

    return snapshot_download(name, revision=_PINNED.get(name), **options)


def _unloadable(name: str, error: Exception) -> HarnessError:
    return HarnessError(
        f"The model '{name}' cannot be loaded ({describe(error)[:160]}). Give a Hugging Face name or a folder; "
        "for a hosted model add --base-url, or write provider:model."
    )


def own_cache() -> Path:
    return platformdirs.user_cache_path("golden-harness", ensure_exists=True)


def _mark(snapshot: Path) -> Path:
    return own_cache() / f"{digest(str(snapshot))}.complete"


def _present(name: str) -> Path | None:
    if Path(name).is_dir():
        return Path(name)
    with suppress(OSError, ValueError):
        if _mark(cached := Path(_snapshot(name, allow_patterns=_FILES, local_files_only=True))).exists():
            return cached
    return None


def is_here(name: str) -> bool:
    """Whether a model can be used without a download."""
    return _present(name) is not None


def _megabytes_to_fetch(name: str) -> int:
    """0 where the hub does not say. Fetching it then gives the reason."""
    from harness.models.download_progress import hidden_bar

    with suppress(Exception):
        listed = _snapshot(name, allow_patterns=_FILES, dry_run=True, tqdm_class=hidden_bar())
        return round(sum(file.file_size for file in listed if file.will_download) / 1e6)
    return 0


def announce(names: Iterable[str]) -> None:
    """Lists those of these models that are not here yet, and downloads them under one progress bar."""
    missing = [name for name in dict.fromkeys(names) if not _present(name)]
    sizes = {name: size for name in missing if (size := _megabytes_to_fetch(name))}
    if not sizes:
        return
    listed = "".join(f"\n  {name} ({size} MB)" for name, size in sizes.items())
    log.info("Downloading %d MB from Hugging Face, once:%s", sum(sizes.values()), listed)
    with events.progress("Downloading (MB)", sum(sizes.values())) as advance:
        for name in sizes:
            _download(name, advance)


def _download(name: str, advance: Callable[[int], None] | None = None) -> Path:
    from harness.models.download_progress import hidden_bar

    try:
        snapshot = Path(_snapshot(name, allow_patterns=_FILES, tqdm_class=hidden_bar(advance)))
        if not any(snapshot.glob("*.safetensors")):
            _snapshot(name, allow_patterns="*pytorch_model*.bin")
    except Exception as error:
        raise _unloadable(name, error) from error
    _mark(snapshot).touch()
    return snapshot


def folder(name: str) -> Path:
    """A model's files. The hub is asked only until one download has finished, so later runs work offline.

    Being in the hub's cache is not enough: from a part of a model, transformers makes up an empty tokenizer.
    """
    if path := _present(name):
        return path
    announce([name])
    return _present(name) or _download(name)


def load(name: str, loader: Callable[..., T], **options: Any) -> T:
    """Calls a Hugging Face loader on a model's folder."""
    from transformers.utils import logging as their_logging

    their_logging.disable_progress_bar()
    path = folder(name)
    try:
        return loader(str(path), **options)
    except Exception as error:
        _mark(path).unlink(missing_ok=True)  # so that the next try completes the download
        raise _unloadable(name, error) from error


@cache
def revision(name: str) -> str:
    """The hub commit of a model, or a hash of a folder's files' sizes and dates. No weights are read."""
    if not Path(name).is_dir():
        return folder(name).name
    files = sorted(path for path in Path(name).iterdir() if path.is_file())
    return digest([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def config(name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((folder(name) / "config.json").read_bytes()))
    except (OSError, ValueError) as error:
        raise _unloadable(name, error) from error


def no_head(name: str) -> HarnessError:
    return HarnessError(
        f"The model '{name}' has no trained classification head, so its scores would be random. "
        "Give a cross-encoder, such as cross-encoder/ms-marco-MiniLM-L6-v2 for reranking."
    )


def require_head(name: str) -> None:
    """transformers would give a model that lacks one a random head, with only a warning."""
    kinds = config(name).get("architectures")
    if kinds and not any(kind.endswith("ForSequenceClassification") for kind in kinds):
        raise no_head(name)


def tokenizer(name: str) -> Any:
    """A model's fast tokenizer, which loads without torch, set to neither pad nor truncate."""
    path = folder(name) / "tokenizer.json"
    if not path.is_file():
        raise HarnessError(f"The model '{name}' has no tokenizer.json. Save the model with its tokenizer.")
    return _shared_tokenizer(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _shared_tokenizer(path: Path, version: int) -> Any:
    from tokenizers import Tokenizer

    loaded = Tokenizer.from_file(str(path))
    loaded.no_padding()
    loaded.no_truncation()
    return loaded


def use_device(name: str) -> None:
    """Sets the device for every model of this process, and of the processes that it starts."""
    os.environ[_DEVICE] = name


def device() -> str:
    """Asking torch takes seconds, so it is not asked on a machine that can have no GPU."""
    if (chosen := os.environ.get(_DEVICE, "auto")) != "auto":
        return chosen
    if not shutil.which("nvidia-smi") and sys.platform != "darwin":
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def has_gpu() -> bool:
    """Whether encoders and readers run in torch on an NVIDIA card. On any other device they run on the processor."""
    return device().startswith("cuda")


def arithmetic() -> str:
    """How encoders and readers calculate here. The results differ a little, so it is part of their cache keys."""
    return "32 bits" if has_gpu() else "8 bits"


def cores() -> int:
    """The cores that this process may use. Ray tells an actor through OMP_NUM_THREADS."""
    if (given := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(given))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
