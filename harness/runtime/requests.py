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
_WRONG_PLACE = (301, 302, 307, 308, 404, 405)
_TOO_LONG = re.compile(r"context.{0,12}(?:length|size|window)|too (?:long|large)|too many tokens|exceed_context", re.I)
_NO_MODEL = re.compile(r"model_not_found|(?:unknown|invalid|no such) model|model.{0,80}(?:not found|not exist)", re.I)
_NO_KEY = re.compile(r"(?:invalid|incorrect).api.key|api.key.not.valid|insufficient_quota", re.I)


class Refused(CaseError):
    """The server will not take this request as it is."""


class TooLong(Refused):
    """The prompt is more than the model reads."""


class _Passing(CaseError):
    """A failure that another try may get past."""


class _Unreachable(_Passing):
    pass


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _retry_after(error: BaseException) -> float:
    headers = getattr(getattr(error, "response", None), "headers", {})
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

    async def __call__(self, request: Callable[[], Awaitable[T]]) -> tuple[T, float]:
        """The result, and the seconds that the successful try took."""
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(_Passing),
            stop=self._gives_up,
            wait=tenacity.wait_exponential(0.25, max=30) + tenacity.wait_random(0, 0.25),
            reraise=True,
        )
        try:
            async with self._slots:
                return await retrying(self._try, request)
        except _Unreachable as error:
            raise HarnessError(f"{self.server} cannot be reached. Check the URL, and that the server is up.") from error

    def _gives_up(self, state: tenacity.RetryCallState) -> bool:
        unreachable = state.outcome is not None and isinstance(state.outcome.exception(), _Unreachable)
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
        self._answered = True
        return result, time.monotonic() - start

    def _sort(self, error: Exception) -> Exception:
        kinds = " ".join(kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__)
        response = getattr(error, "response", None)
        status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
        said = secrets.scrub(" ".join((getattr(response, "text", "") or describe(error)).split()))[:300]
        if not status:
            if re.search(r"ConnectError|ConnectTimeout|ConnectionRefused", kinds):
                return _Unreachable()
            if "Timeout" in kinds:
                return _Passing(f"{self.server} gave no reply within the timeout of {self.settings.timeout_s:g} s.")
            if re.search(r"Connection|Transport", kinds):
                return _Passing(f"{self.server} dropped the connection.")
            return CaseError(f"{self.server} gave a reply that cannot be read: {said}")
        message = f"{self.server} answered {status}: {said}"
        if status == 401 or _NO_KEY.search(said) or (status in (402, 403) and not self._answered):
            return HarnessError(f"{message} Check the API key and its account.")
        if not self._answered and ((status < 500 and _NO_MODEL.search(said)) or status in _WRONG_PLACE):
            return HarnessError(f"{message} Check the model's name and the URL.")
        if status == 413 or (status != 429 and _TOO_LONG.search(said)):
            return TooLong(f"The prompt is too long. {message}")
        if status in (408, 409, 425, 429) or status >= 500:
            pause = _retry_after(error)
            if pause > _LONGEST_PAUSE_S:
                return HarnessError(f"{message} It asks for a pause of {pause:.0f} s. Repeat the command after that.")
            self._next_start = max(self._next_start, time.monotonic() + pause)  # holds back the other calls too
            return _Passing(message)
        return Refused(message)
