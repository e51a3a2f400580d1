import json
import socket
import subprocess
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from harness.cli import main
from harness.models import export, hub
from harness.models.memory import release_memory
from tests.doubles.server import Server
from tests.helpers import CHROMIUM, SHOP_CATALOG, SHOP_CONFIG, SHOP_GOLDENS, write

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("browser") and not CHROMIUM:
        pytest.skip("needs Chromium on the PATH")


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Fails a test that so much as looks up another host, even if a library swallows the error."""
    elsewhere, resolve = [], socket.getaddrinfo

    def guarded(host, *arguments, **keywords):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost", b"localhost", "::1", None):
            elsewhere.append(host)
            raise OSError(f"tests may not reach {host}")
        return resolve(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for name in ("OPENAI_API_KEY", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    yield
    assert not elsewhere


@pytest.fixture(scope="session")
def downloaded():
    subprocess.run([sys.executable, "-m", "tests.download"], check=True, cwd=__file__.rpartition("tests")[0])


@pytest.fixture(autouse=True, scope="module")
def models_unloaded_after_each_file():
    """A process keeps its last eight encoders, which would be 4 GB in each worker."""
    yield
    if export.session.cache_info().currsize:
        export.session.cache_clear()
        hub._shared_tokenizer.cache_clear()
        release_memory()


@pytest.fixture(autouse=True)
def real_models(request, monkeypatch, tmp_path_factory):
    """A test with no mark finds no model, as on a new machine."""
    if request.node.get_closest_marker("models"):
        request.getfixturevalue("downloaded")
    else:
        monkeypatch.setattr(hub, "own_cache", lambda: tmp_path_factory.getbasetemp())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder, with a space in its path."""
    path = tmp_path / "my work"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def shop(folder):
    """A small workspace whose models are fakes."""
    write("catalog/entries.json", SHOP_CATALOG)
    write("goldens.json", SHOP_GOLDENS)
    write("configs/default.yaml", SHOP_CONFIG)
    return folder


@pytest.fixture
def starter(folder, cli):
    cli("init", ".")
    return folder


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(item) for item in arguments])
        printed = Printed(stop.value.code or 0, *capsys.readouterr())
        assert status is None or printed.status == status, printed.err + printed.out
        return printed

    return run


@pytest.fixture
def server():
    with Server() as running:
        yield running
