import os
import subprocess
import sys

import pytest

from tests.doubles import fakes
from tests.helpers import ROOT, read

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_writes_the_starter_and_runs_it_outside_the_checkout(folder, source):
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, ROOT], check=True)
    elif not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    package = next(folder.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", "site", package], check=True)
    (folder / "site/harness/starter/catalog/mark.txt").write_text("from the installed copy")
    environment = os.environ | {"PYTHONPATH": str(folder / "site")}
    command = [sys.executable, folder / "site/bin/harness"]
    subprocess.run([*command, "init", "work"], check=True, env=environment)
    assert (folder / "work/catalog/mark.txt").exists()
    changes = [part for key, value in fakes.SETTINGS.items() for part in ("--set", f"{key}={value}")]
    subprocess.run(
        [*command, "run", "--name", "r", *changes], check=True, env=environment, cwd="work", capture_output=True
    )
    assert list(read("work/phase2/r/summary.json")["suites"]) == ["support", "triage", "credit"]
