"""Loading a model by name: from this machine if it is here, else from the model hub."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from harness.errors import HarnessError, describe
from harness.records import digest

T = TypeVar("T")

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_VERBOSITY", "error")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


def load(name: str, loader: Callable[..., T], **options: Any) -> T:
    """Calls a Hugging Face loader. The hub is contacted only for what is not cached, so runs work offline."""
    try:
        try:
            return loader(name, local_files_only=True, **options)
        except Exception:
            return loader(name, **options)
    except Exception as error:
        raise HarnessError(
            f"The model '{name}' cannot be loaded ({describe(error)[:160]}). Give a Hugging Face name or a folder; "
            "for a hosted model add --base-url, or write provider:model."
        ) from error


def load_weights(name: str, loader: Callable[..., T], **options: Any) -> T:
    """Like `load`, without transformers' bar for reading weights."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    return load(name, loader, **options)


def model_file(name: str, filename: str) -> Path:
    if Path(name).is_dir():
        return Path(name) / filename
    from huggingface_hub import hf_hub_download

    return Path(str(load(name, hf_hub_download, filename=filename)))


@cache
def revision(name: str) -> str:
    """The hub commit of a model, or a hash of a folder's files' sizes and dates. No weights are read."""
    if Path(name).is_dir():
        files = sorted(path for path in Path(name).iterdir() if path.is_file())
        return digest([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
    return model_file(name, "config.json").parent.name


def tokenizer(name: str) -> Any:
    """A model's fast tokenizer, which loads without torch, set to neither pad nor truncate."""
    from tokenizers import Tokenizer

    path = model_file(name, "tokenizer.json")
    if not path.is_file():
        raise HarnessError(f"The model folder '{name}' has no tokenizer.json. Save the model with its tokenizer.")
    loaded = Tokenizer.from_file(str(path))
    loaded.no_padding()
    loaded.no_truncation()
    return loaded


def device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def cores() -> int:
    """The cores that this process may use. Ray tells an actor through OMP_NUM_THREADS."""
    if (given := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(given))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
