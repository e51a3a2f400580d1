"""Calls a server with bounded concurrency, a rate limit, a timeout and retries, and sorts its failures."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from email.utils import parsedate_to_datetime
from typing import TypeVar

import tenacity

from harness.config import Requests, secrets
from harness.errors import CaseError, HarnessError, describe

T = TypeVar("T")
CONNECT_TIMEOUT_S = 4.0
_LONGEST_PAUSE_S = 300
# Limits are counted by the minute, so a 429 that names no pause is waited out for a little longer than that.
RATE_LIMIT_PATIENCE_S = 65.0
_RETRY_DELAY = re.compile(r"retry_?delay\W{1,6}(?:seconds\W{1,3})?(\d+(?:\.\d+)?)", re.I)
_WRONG_PLACE = (301, 302, 307, 308, 404, 405)
_TOO_LONG = re.compile(r"context.{0,12}(?:length|size|window)|too (?:long|large)|too many tokens|exceed_context", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|model identifier is invalid|"
    r"(?:unknown|invalid|no such) model|model.{0,80}(?:not found|not exist)",
    re.I,
)
_BAD_GENERATION = re.compile(r"json_validate_failed|tool_use_failed|failed_generation")
_NO_KEY = re.compile(
    r"(?:invalid|incorrect).api.key|api.key.not.valid|insufficient_quota|ExpiredToken|UnrecognizedClient", re.I
)


class Refused(CaseError):
    """The server will not take this request as it is."""


class TooLong(Refused):
    """The prompt is more than the model reads."""


class BadGeneration(Refused):
    """The model wrote one reply that does not fit the schema, and the server kept it back."""


class _Passing(CaseError):
    """A failure that another try may get past."""


class BrokenOff(_Passing):
    """The model failed in the middle of its reply."""


class _Unreachable(_Passing):
    pass


class _RateLimited(_Passing):
    """A 429 that does not say how long to wait."""


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _said(error: BaseException) -> str:
    text = getattr(getattr(error, "response", None), "text", "")
    return " ".join(((text if isinstance(text, str) else "") or describe(error)).split())


def _status(error: BaseException) -> int | None:
    """Clients keep it under several names, and LangChain wraps some of their errors."""
    for cause in _causes(error):
        response = getattr(cause, "response", None)
        given = [
            getattr(cause, "status_code", None),
            getattr(response, "status_code", None),
            getattr(cause, "code", None),
        ]
        if isinstance(response, dict):  # botocore's
            given.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
        if isinstance(cause, ValueError) and cause.args and isinstance(body := cause.args[0], dict):
            # The `error` in the body of an HTTP 200, as LangChain raises it. One with no status is the provider's.
            given += [int(code) if (code := str(body.get("code"))).isdecimal() else None, 502]
        for status in given:
            if isinstance(status, int) and 100 <= status < 600:
                return status
    return None


def _retry_after(error: BaseException) -> float:
    headers = getattr(getattr(error, "response", None), "headers", {})
    if delay := _RETRY_DELAY.search(_said(error)):  # Gemini gives it in the body
        return float(delay[1])
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return float(milliseconds) / 1000
        value = headers.get("retry-after", "0")
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return 0.0


class Caller:
    """Every call to one server goes through one of these.

    A failure that all later calls would share raises HarnessError. Any other raises CaseError in the end.
    """

    def __init__(self, server: str, settings: Requests) -> None:
        self.server = server
        self.settings = settings
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._next_start = 0.0
        self._answered = False
        self._limited_since: float | None = None

    async def __call__(self, request: Callable[[], Awaitable[T]]) -> tuple[T, float]:
        """The result, and the seconds that the successful try took."""
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(_Passing),
            stop=self._gives_up,
            wait=tenacity.wait_exponential(0.25, max=15) + tenacity.wait_random(0, 0.25),
            reraise=True,
        )
        try:
            async with self._slots:
                return await retrying(self._try, request)
        except _Unreachable as error:
            raise HarnessError(f"{self.server} cannot be reached. Check the URL, and that the server is up.") from error

    def _gives_up(self, state: tenacity.RetryCallState) -> bool:
        error = state.outcome and state.outcome.exception()
        if isinstance(error, _RateLimited) and self.settings.retries:
            self._limited_since = self._limited_since or time.monotonic()
            # Once a whole minute has passed with no success, the calls that follow don't each wait for another.
            waited = max(time.monotonic() - self._limited_since, (state.seconds_since_start or 0) / 4)
            if waited < RATE_LIMIT_PATIENCE_S:
                return False
        unreachable = isinstance(error, _Unreachable)
        return state.attempt_number > (1 if unreachable and not self._answered else self.settings.retries)

    async def wait_turn(self) -> None:
        """Keeps to the rate limit, and to any pause that the server asked for."""
        while (pause := self._next_start - time.monotonic()) > 0:
            await asyncio.sleep(pause)
        self._next_start = time.monotonic() + 60 / (self.settings.per_minute or float("inf"))

    async def _try(self, request: Callable[[], Awaitable[T]]) -> tuple[T, float]:
        await self.wait_turn()
        start = time.monotonic()
        try:
            async with asyncio.timeout(self.settings.timeout_s):
                result = await request()
        except (CaseError, HarnessError):
            raise
        except Exception as error:
            raise self._sort(error) from error
        self._answered, self._limited_since = True, None
        return result, time.monotonic() - start

    def _sort(self, error: Exception) -> Exception:
        kinds = " ".join(kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__)
        status, said = _status(error), secrets.scrub(_said(error)[:4000])[:300]
        if not status:
            if re.search(r"ConnectError|EndpointConnectionError|ConnectTimeout|ConnectionRefused", kinds):
                return _Unreachable()
            if "Timeout" in kinds:
                return _Passing(f"{self.server} gave no reply within the timeout of {self.settings.timeout_s:g} s.")
            if re.search(r"Connection|Transport", kinds):
                return _Passing(f"{self.server} dropped the connection.")
            if re.search(r"authenticat|credentials", said, re.I):  # a client that finds no key sends nothing
                return HarnessError(f"{self.server} cannot be called: {said}")
            return CaseError(f"{self.server} gave a reply that cannot be read: {said}")
        message = f"{self.server} answered {status}: {said}"
        if status == 401 or _NO_KEY.search(said) or (status in (402, 403) and not self._answered):
            return HarnessError(f"{message} Check the API key and its account.")
        if not self._answered and ((status < 500 and _NO_MODEL.search(said)) or status in _WRONG_PLACE):
            return HarnessError(f"{message} Check the model's name and the URL.")
        if status == 400 and _BAD_GENERATION.search(_said(error)):
            return BadGeneration(message)
        if status == 413 or (status != 429 and _TOO_LONG.search(said)):
            return TooLong(f"The prompt is too long. {message}")
        if status in (408, 409, 425, 429) or status >= 500:
            pause = _retry_after(error)
            if pause > _LONGEST_PAUSE_S:
                return HarnessError(f"{message} It asks for a pause of {pause:.0f} s. Repeat the command after that.")
            self._next_start = max(self._next_start, time.monotonic() + pause)  # holds back the other calls too
            return _RateLimited(message) if status == 429 and pause <= 0 else _Passing(message)
        return Refused(message)
