"""Puts the app together, behind its guard."""

import hashlib
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from harness.comparing import routes as comparing
from harness.config.secrets import scrub_known
from harness.errors import Conflict, HarnessError, describe
from harness.frontend.site import Site
from harness.goldens import routes as goldens
from harness.history import routes as history
from harness.labelling import routes as labelling
from harness.merging import routes as merging
from harness.monitoring import routes as monitoring
from harness.planning.spec import RunSpec
from harness.review import routes as review

_MOST_BYTES = 2_000_000
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?")  # on any port, since a tunnel may have its own


def _refusal(request: Request, port: int, token: str) -> tuple[int, str] | None:
    """Another site's page can reach loopback too, by a request of its own or under a name that it points there."""
    host, headers = request.headers.get("host"), request.headers
    if not _LOOPBACK.fullmatch(host or "") or headers.get("origin") not in (None, f"http://{host}"):
        return 403, f"This app answers only its own pages, at http://127.0.0.1:{port}."
    may_write = _matches(headers.get("authorization", ""), f"Bearer {token}")
    if request.method in ("GET", "HEAD"):
        may_read = _matches(request.cookies.get(_cookie_name(port), ""), _reading_token(token))
        if may_read or may_write or _matches(request.query_params.get("token", ""), token):
            return None
    return None if may_write else (403, "Open the address that `harness ui` printed, with its token.")


def _matches(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(), token.encode())


def _cookie_name(port: int) -> str:
    return f"harness-{port}"


def _reading_token(token: str) -> str:
    """A browser sends a cookie to every port of a host, so the cookie allows no changes."""
    return hashlib.sha256(token.encode()).hexdigest()


def make_app(spec: RunSpec, port: int, token: str) -> FastAPI:
    site = Site(spec)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        history.read_ahead(site)
        yield
        site.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.site = site
    for part in (history, comparing, labelling, review, goldens, monitoring, merging):
        app.include_router(part.router)

    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=_MOST_BYTES)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = _refusal(request, port, token)
        response = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else await answer(request)
        if response.status_code == 413:
            response = JSONResponse({"error": "That is over the limit of 2 MB."}, 413)
        if _matches(request.query_params.get("token", ""), token) and not refusal:
            response.set_cookie(_cookie_name(port), _reading_token(token), httponly=True, samesite="strict")
        response.headers.update(_HEADERS)
        return response

    def explain(request: Request, error: Exception) -> Response:
        message, status = scrub_known(describe(error)), 409 if isinstance(error, Conflict) else 400
        if request.url.path.startswith("/api/"):
            return JSONResponse({"error": message}, status)
        return site.page("problem.html", status, message=message)

    for kind in (HarnessError, OSError):
        app.add_exception_handler(kind, explain)
    return app
