"""The config: its keys, and how a file and flags become one."""

from harness.config.loading import DEFAULT_FILE, apply, read, validate
from harness.config.schema import (
    Config,
    Embedding,
    Endpoint,
    Gate,
    Generator,
    HttpTarget,
    JudgeSettings,
    Price,
    Requests,
    Structure,
    Suite,
    Threshold,
)

__all__ = [
    "DEFAULT_FILE",
    "Config",
    "Embedding",
    "Endpoint",
    "Gate",
    "Generator",
    "HttpTarget",
    "JudgeSettings",
    "Price",
    "Requests",
    "Structure",
    "Suite",
    "Threshold",
    "apply",
    "read",
    "validate",
]
