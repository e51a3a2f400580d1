"""Reads secrets from the environment, and keeps them out of what is stored."""

import base64
import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from dotenv import dotenv_values
from pydantic import BaseModel

from harness.errors import HarnessError
from harness.text import credentials

log = logging.getLogger(__name__)
T = TypeVar("T")
HIDDEN = "[hidden]"
_OPTIONS = ("metric_options", "retriever_options", "params")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(
    r"(?i:(?<!tur)(?<!mon)(?<!hoc)keys?|tokens?|sig(?:nature)?|jwt|pwd)(?![a-z])"
    r"|(?i:secret|passw|passphrase|passcode|auth(?!or(?!i[sz]))|credential|cookie|bearer)"
)
_SECRET_VARIABLE = re.compile(
    r"(?i)(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)?|CREDENTIALS?|_AUTH|_PAT|_PWD)(?:_\w{1,4})?$"
)
_LOGIN = re.compile(r"://([^\s:/@]*):([^\s/]+)@")
# What people give as the key of a local server that wants none.
_PLACEHOLDER = re.compile(
    r"(?i)(?:sk.)?(?:ollama|lm.?studio|localai|placeholder|anything|whatever|ignored|unused|example"
    r"|not?.(?:key.)?(?:needed|required|used))"
)
_private: set[str] = set()
_keys: set[str] = set()
_originals: dict[str, str] = {}


def _is_key(value: str, name: str) -> bool:
    """Whether a value is a credential, by its name or its look, and not a setting such as a tenant or a model."""
    random = any(len(re.findall(r"\d", run)) > 2 for run in re.findall(r"(?=\d*[A-Za-z])[A-Za-z0-9]{12,}", value))
    # Serverless functions call their key `code`, and a language is one too.
    hinted = not value.isalpha() and len(value) >= 10 and (_SECRET_NAME.search(value) or "code=" in name)
    return bool(random or hinted or _SECRET_NAME.search(name)) and not _PLACEHOLDER.fullmatch(value)


def from_environment(name: str, user: str, place: str = "key") -> str:
    """`place` names the header or field that the value is for."""
    value = os.environ.get(name, "").strip()
    if not value:
        raise HarnessError(f"{user} needs the environment variable {name}. Set it, and repeat the command.")
    return remember(value, f"{name} {place}")


def remember(value: str, name: str = "key") -> str:
    """Notes a value, so that it can be taken out of a reply that echoes it."""
    global _private, _keys  # replaced and not changed, since other threads read them
    if len(value) >= 6 and not _PLACEHOLDER.fullmatch(value):
        forms = value, quote(value, safe="")
        _private |= set(forms)
        if _is_key(value, name):
            _keys |= set(forms)
    _remember_login(value)
    return value


def _remember_login(url: str) -> None:
    """A URL's password, also as the Basic header that a client makes of it."""
    if login := _LOGIN.search(url):
        user, password = map(unquote, login.groups())
        for form in {login[2], password}:
            remember(form, "" if form.isalpha() else "password")
        remember(base64.b64encode(f"{user}:{password}".encode()).decode())


@cache
def _remember_variable(name: str, value: str, from_file: bool) -> None:
    _remember_login(value)
    if value.startswith(("/", "~", ".")) or "://" in value:
        return
    if _SECRET_VARIABLE.search(name) or (from_file and credentials.looks_random(value) and "/" not in value):
        # A password that is a plain word, such as `postgres`, is taken out of errors and left in answers.
        remember(value, "" if value.isdigit() or (value.isalpha() and len(value) < 12) else "key")


def remember_environment() -> None:
    """Notes the keys that a user's own application may read and leak. It may set more at any time."""
    for name, value in os.environ.copy().items():
        _remember_variable(name, value.strip(), False)


def remember_files(folder: Path) -> None:
    """Notes the keys in a folder's `.env` files, which an application may read without putting them in variables."""
    for path in folder.glob(".env*"):
        if path.is_file() and os.access(path, os.R_OK):
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                for name, value in dotenv_values(stream=file).items():
                    _remember_variable(name, (value or "").strip(), True)


def expand(text: str, user: str, place: str = "") -> str:
    """Fills in variables. The word before one, as in `Bearer ${NAME}` or `?key=${NAME}`, also tells what it is."""

    def value(match: re.Match[str]) -> str:
        label = re.split(r"[?&/]", text[: match.start()])[-1]
        return from_environment(match[1], user, f"{place} {label}")

    return _VARIABLE.sub(value, text)


def variables_in(text: str) -> list[str]:
    return _VARIABLE.findall(text)


def _without(values: Iterable[str], text: str) -> str:
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, HIDDEN)
    return text


def scrub(text: str) -> str:
    """An error's text, without anything that is kept out of the stored config or looks like a credential."""
    remember_environment()
    text = _without(_private, text)
    return credentials.replaced(text, credentials.likely(text), lambda _: HIDDEN)


def scrub_keys(text: str) -> str:
    """Text that will be scored loses credentials alone: an answer may well name the tenant of a header."""
    cleaned = _without(_keys, text)
    cleaned = credentials.replaced(cleaned, credentials.certain(cleaned), lambda _: HIDDEN)
    if cleaned != text:
        _warn_of_hiding()
        _originals[cleaned] = text
    return cleaned


def original_of(text: str) -> str | None:
    """A text as it was before this process hid its credentials. It is never stored."""
    return _originals.get(text)


def hidden(value: T) -> T:
    """A record or a JSON value with the credentials in its texts hidden. One that has none is given back itself."""
    text = "\n".join(_texts(value))
    if not any(key in text for key in _keys) and next(credentials.certain(text), None) is None:
        return value
    return _with_texts(value, scrub_keys)  # type: ignore[no-any-return]


def _texts(value: Any) -> list[str]:
    texts, waiting = [], [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            texts.append(item)
        elif isinstance(item, dict):
            waiting += item.values()
        elif isinstance(item, list | tuple):
            waiting += item
        elif isinstance(item, BaseModel):
            waiting += [*vars(item).values(), item.model_extra]
    return texts


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, BaseModel):
        return value.model_validate(_with_texts(value.model_dump(mode="json", exclude_unset=True), change))
    if isinstance(value, dict):
        return {name: _with_texts(item, change) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def scrub_known(text: str) -> str:
    """One of our own messages, whose paths and names must stay as they are."""
    return _without(_private, text)


@cache
def _warn_of_hiding() -> None:
    log.warning("A text held a credential. It is stored and scored as %s.", HIDDEN)


def hidden_settings(headers: Mapping[str, str], whole: str) -> dict[str, str]:
    """What a stored target doesn't show, in its headers and its variables, and is no credential."""
    values = {name: os.environ.get(name, "") for name in variables_in(whole)}
    values |= {name: value for name, value in headers.items() if not _VARIABLE.search(value)}
    return {name: value for name, value in values.items() if value.strip() not in _keys and not _is_key(value, name)}


def _hide(value: str, name: str = "key") -> str:
    """A value that was written into the config, unless it is only a template."""
    if _VARIABLE.search(value) or "{{" in value or value == HIDDEN:
        return value
    remember(value.strip().rpartition(" ")[2], name)  # after any scheme, such as `Bearer`
    return HIDDEN


def public_url(url: str) -> str:
    _remember_login(_VARIABLE.sub(lambda match: os.environ.get(match[1], ""), url))
    url = re.sub(r"(?<=://)[^/@?]+(?=@)", lambda match: _hide(match[0]), url)
    # A webhook's key is a long step of the path, with both cases and digits.
    url = re.sub(
        r"(?<=[/:])(?=\w*[a-z])(?=\w*[A-Z])(?=(?:[A-Za-z]*\d){2})[A-Za-z0-9]{20,}(?=[/?]|$)", lambda m: _hide(m[0]), url
    )
    return re.sub(
        r"([?&][^=&]+=)([^&]+)",
        lambda match: match[1] + (_hide(match[2]) if _is_key(match[2], match[1]) else match[2]),
        url,
    )


def _public_options(value: Any, name: str) -> Any:
    """The parameters of the user's own code. A plain word is no secret, even under a name such as `key`."""
    if isinstance(value, dict):
        return {key: _public_options(item, str(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_public_options(item, name) for item in value]
    if not isinstance(value, str):
        return value
    is_named_so = _SECRET_NAME.search(name) and (name.lower() not in ("key", "keys") or credentials.looks_random(value))
    return (
        _hide(value) if is_named_so and len(value) >= 6 else scrub_keys(public_url(value) if "://" in value else value)
    )


def public(value: Any, name: str = "", *, sent: bool = False) -> Any:
    """Settings as they may be stored: without passwords in URLs, or keys written into headers and bodies."""
    if name in _OPTIONS and not sent:
        return _public_options(value, "")
    if isinstance(value, dict):
        inner = partial(public, sent=sent or name in ("headers", "body"))
        secret = sent and _SECRET_NAME.search(name)  # all that is under `credentials` is secret
        plain = ("content-type", "accept", "user-agent")
        return {
            key: _hide(item, key)
            if name == "headers" and key.lower() not in plain
            else inner(item, name if secret else str(key))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [public(item, name, sent=sent) for item in value]
    if isinstance(value, str) and sent and _SECRET_NAME.search(name):
        return _hide(value)
    return public_url(value) if isinstance(value, str) and name in ("url", "base_url", "address") else value
