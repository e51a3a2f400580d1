"""Starts a real llama-server on loopback, from the program in LLAMA_SERVER and the model in LLAMA_MODEL."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def serving(command: list[str], health_url: str) -> Iterator[None]:
    """Runs a server until the block ends, once it answers."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(300):
                with suppress(httpx.TransportError):
                    if httpx.get(health_url).is_success:
                        break
                time.sleep(0.2)
            else:
                raise TimeoutError(f"{command[0]} did not start")
            yield
        finally:
            process.kill()


@contextmanager
def llama_server() -> Iterator[str]:
    port = free_port()
    command = [
        os.environ["LLAMA_SERVER"],
        "-m",
        os.environ["LLAMA_MODEL"],
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-c",
        "16384",
    ]
    with serving(command, f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1"
