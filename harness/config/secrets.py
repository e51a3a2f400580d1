"""Reads secrets from the environment, and keeps them out of what is stored."""

import os
import re
from functools import partial
from typing import Any
from urllib.parse import quote

from harness.errors import HarnessError

HIDDEN = "[hidden]"
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|auth|credential|cookie|sig(?:nature)?\b")
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$")
_seen: set[str] = set()


def from_environment(name: str, user: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise HarnessError(f"{user} needs the environment variable {name}. Set it, and repeat the command.")
    return remember(value)


def remember(value: str) -> str:
    """Notes a secret, so that `scrub` can take it out of a reply that echoes it."""
    if len(value) >= 6:
        _seen.update((value, quote(value, safe="")))
    return value


def remember_environment() -> None:
    """Notes the keys that a user's own application may read and leak in an exception."""
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name) and len(value) >= 12:
            remember(value)


def expand(text: str, user: str) -> str:
    return _VARIABLE.sub(lambda match: from_environment(match[1], user), text)


def variables_in(text: str) -> list[str]:
    return _VARIABLE.findall(text)


def scrub(text: str) -> str:
    for secret in sorted(_seen, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def _hide(value: str) -> str:
    """A value that was written into the config, unless it is only a template."""
    if _VARIABLE.search(value) or "{{" in value or value == HIDDEN:
        return value
    remember(value.split()[-1] if value.strip() else "")
    return HIDDEN


def public_url(url: str) -> str:
    url = re.sub(r"(?<=://)[^/@?]+(?=@)", lambda match: _hide(match[0]), url)
    return re.sub(
        r"([?&][^=&]+=)([^&]+)",
        lambda match: match[1] + (_hide(match[2]) if _SECRET_NAME.search(match[1]) else match[2]),
        url,
    )


def public(value: Any, name: str = "", *, sent: bool = False) -> Any:
    """Settings as they may be stored: without passwords in URLs, or keys written into headers and bodies."""
    if isinstance(value, dict):
        inner = partial(public, sent=sent or name in ("headers", "body"))
        plain = ("content-type", "accept", "user-agent")
        return {
            key: _hide(item) if name == "headers" and key.lower() not in plain else inner(item, str(key))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [public(item, name, sent=sent) for item in value]
    if isinstance(value, str) and sent and _SECRET_NAME.search(name):
        return _hide(value)
    return public_url(value) if isinstance(value, str) and name in ("url", "base_url", "address") else value
