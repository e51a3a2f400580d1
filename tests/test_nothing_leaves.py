"""Traces every system call that opens a connection or writes a file, in compiled libraries and child processes too."""

import ipaddress
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.models import hub
from tests.helpers import HARNESS, SHOP_CATALOG, SHOP_GOLDENS, write

CALLS = "connect,sendto,sendmsg,sendmmsg,open,openat,creat,mkdir,mkdirat"
OFF_SWITCHES = re.compile(r"TELEMETRY|TRACK|USAGE_STATS|^XDG_|^HF_")


def traced(folder, *arguments):
    """The addresses that a command tried, and the paths that it wrote outside its workspace and the model caches."""
    from huggingface_hub.constants import HF_HOME

    home, log = folder.parent / "home", folder.parent / "trace"
    (home / ".cache").mkdir(parents=True)
    (home / ".cache/golden-harness").symlink_to(hub.own_cache())
    environment = {name: value for name, value in os.environ.items() if not OFF_SWITCHES.search(name)}
    environment |= {"HOME": str(home), "HF_HOME": HF_HOME, "PYTHONDONTWRITEBYTECODE": "1"}
    command = ["strace", "-f", "-qq", "--seccomp-bpf", "-y", "-e", f"trace={CALLS}", "-o", log, *HARNESS, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    trace = log.read_text(errors="replace")
    addresses = set(re.findall(r'sin6?_port=htons\((\d+)\).{0,60}?(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace))
    written = re.findall(
        r'^\d+ +(?:mkdir\w*|creat|open\w*(?=.*O_(?:CREAT|WRONLY|RDWR)))\((?:\w+<([^>]*)>, )?"([^"]+)"', trace, re.M
    )
    assert written, "the trace is not read"
    paths = {(folder / base / name).resolve() for base, name in written}
    allowed = folder, hub.own_cache(), Path(HF_HOME), Path("/dev"), Path("/proc")
    # A scratch file that is gone again was no trace left behind.
    left = {
        path for path in paths if path.exists() and not any(path.is_relative_to(root.resolve()) for root in allowed)
    }
    return {(host, int(port)) for port, host in addresses}, {path for path in left if path.is_file()}


@pytest.fixture(autouse=True)
def needs_strace():
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")


@pytest.mark.models
def test_the_main_job_contacts_nobody_and_writes_only_its_workspace(folder):
    write("catalog/entries.json", SHOP_CATALOG)
    write("goldens.json", SHOP_GOLDENS[:1])
    flags = "--catalog", "catalog", "--retriever", "rerank", "--model", "google/flan-t5-small"
    assert traced(folder, "run", *flags) == (set(), set())


@pytest.mark.models
@pytest.mark.parametrize("judge", ["llm", "ragas", "deepeval"])
def test_a_chat_judge_contacts_only_its_server(folder, server, judge):
    write("c.jsonl", [SHOP_GOLDENS[0] | {"response": "The drill is $80.", "retrieved_contexts": ["It costs $80."]}])
    flags = "--judge", judge, "--judge-model", "m", "--judge-base-url", server.url
    assert traced(folder, "phase2", "c.jsonl", *flags) == ({("127.0.0.1", server.server_port)}, set())


def test_ray_stays_on_this_machine_and_leaves_no_files(folder):
    write("goldens.json", SHOP_GOLDENS[:1])
    write("app.py", "def answer(question):\n    return 'So.'\n")
    flags = "--target", "app.py:answer", "--executor", "ray", "--set", "executor.workers=1"
    addresses, files = traced(folder, "phase1", *flags)
    assert [host for host, _ in addresses if not ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback] == []
    assert not files
