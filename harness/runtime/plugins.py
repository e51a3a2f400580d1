"""Loads the user's own Python objects, and calls them whether they are sync or async."""

import dataclasses
import importlib
import inspect
import sys
from collections.abc import Awaitable, Callable, Mapping
from functools import partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.config import secrets
from harness.errors import HarnessError, choices, describe
from harness.records import digest
from harness.runtime.loop import in_thread
from harness.runtime.user_loop import on_user_loop


def load_object(reference: str, root: Path) -> Any:
    """The object that `module:name` or `file.py:name` refers to. The workspace is on the import path."""
    source, _, name = reference.rpartition(":")
    if not source or not name:
        raise HarnessError(f"'{reference}' names no Python object. Write module:name or file.py:name.")
    _search(root)
    try:
        module = _from_file(root / source) if source.endswith(".py") else importlib.import_module(source)
        return reduce(getattr, name.split("."), module)
    except (Exception, SystemExit) as error:
        raise HarnessError(f"'{reference}' cannot be loaded: {secrets.scrub(describe(error))}") from error


def _search(folder: Path) -> None:
    secrets.remember_files(folder)
    if str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))
        importlib.invalidate_caches()


def _from_file(path: Path) -> ModuleType:
    # Keyed by content, so that a file edited under a running notebook is read again.
    source = path.read_bytes()
    name = f"{path.stem}_{digest(str(path.resolve()), source.hex(), length=8)}"
    if name not in sys.modules:
        _search(path.parent)
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path.resolve())
        try:
            exec(compile(source, str(path), "exec", dont_inherit=True), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def name_of(value: Any) -> str:
    """How a run records an object that was passed in from Python."""
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{getattr(named, '__module__', 'builtins')}:{named.__qualname__}"


def last_name(reference: str) -> str:
    """An object's own name, without its file or module."""
    return reference.rpartition(":")[2].rpartition(".")[2]


async def call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    bound = partial(function, *arguments, **keywords)
    result = bound() if inspect.iscoroutinefunction(function) else await in_thread(bound)
    return await result if inspect.isawaitable(result) else result


async def awaited(result: Awaitable[Any]) -> Any:
    """The value of an awaitable that the user's code made."""
    return (await on_user_loop(lambda: result, None))[0]


def is_kind(given: Any, base: type) -> bool:
    """Whether something is a subclass of `base`, or an instance of one."""
    return issubclass(given if isinstance(given, type) else type(given), base)


def parameters(given: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(given)] if dataclasses.is_dataclass(given) else []


def check_keywords(function: Callable[..., Any], keywords: Mapping[str, Any], reference: str) -> None:
    """Refuses a setting that a function of the user's has no parameter for, after its first."""
    taken = list(inspect.signature(function).parameters.values())[1:] if keywords else []
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in taken):
        known = [parameter.name for parameter in taken]
        if unknown := sorted(keywords.keys() - set(known)):
            raise HarnessError(f"'{reference}' has no parameter '{unknown[0]}'. {choices(unknown[0], known)}".strip())


def configured(given: Any, options: Mapping[str, Any], reference: str) -> Any:
    """A dataclass, or an instance of one, as an instance with these fields."""
    known = parameters(given)
    if unknown := sorted(options.keys() - set(known)):
        raise HarnessError(f"'{reference}' has no parameter '{unknown[0]}'. {choices(unknown[0], known)}")
    try:
        if isinstance(given, type):
            return given(**options)
        return dataclasses.replace(given, **options) if options else given
    except (TypeError, ValueError) as error:
        raise HarnessError(f"'{reference}' cannot be made: {describe(error)}") from error
