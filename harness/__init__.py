"""golden-harness: evaluate a RAG application against a golden set.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that `harness --help` starts at once.
"""

import os

import lazy_loader

# Set here, since each library reads its variable once, when it is first imported by anyone.
os.environ.update(ORT_DISABLE_TELEMETRY="1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
