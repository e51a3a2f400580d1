"""Serves the app on loopback."""

import os
import secrets
import socket
import threading
import time
import webbrowser
from contextlib import suppress
from urllib.parse import quote

import uvicorn

from harness.errors import HarnessError
from harness.planning.spec import RunSpec
from harness.ui.app import make_app

USUAL_PORT = 8700


def listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listening(0)
        raise HarnessError(f"Port {port} cannot be used ({error.strerror}). Give another --port.") from error


def _open_when_serving(server: uvicorn.Server, address: str) -> None:
    while not server.started:
        time.sleep(0.05)
    webbrowser.open(address)


def serve(spec: RunSpec, port: int | None, *, opens_browser: bool) -> None:
    with listening(port) as listener:
        port, token = listener.getsockname()[1], os.environ.get("HARNESS_UI_TOKEN") or secrets.token_urlsafe(24)
        server = uvicorn.Server(uvicorn.Config(make_app(spec, int(port), token), log_level="warning", ws="none"))
        address = f"http://127.0.0.1:{port}/?token={quote(token, safe='')}"
        print(f"Open {address}\nKeep the token in it to yourself. Stop with Ctrl-C.", flush=True)
        if opens_browser:
            threading.Thread(target=_open_when_serving, args=(server, address), daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run([listener])
