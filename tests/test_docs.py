"""Runs each page's examples in order, in a starter workspace whose generator is a fake.

A block whose fence names a file is written to it, other Python is executed, and each `harness` line is run. A line
that ends in `# exits N` must give that status. Addresses on localhost lead to a stand-in server.
"""

import io
import re
import runpy
import shlex
from pathlib import Path

import jsonschema
import pytest
import yaml

from benchmarks import fakes
from benchmarks.server import Raw
from tests.helpers import ROOT, read, write

PAGES = [
    page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))) if "\nharness " in page.read_text()
]
# Clusters and Chroma servers have tests of their own, so these lines are only parsed.
ELSEWHERE = re.compile(r"--executor|--address|chroma\.url|anthropic:")


@pytest.mark.models
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(starter, cli, server, monkeypatch, page):
    config = Path("configs/default.yaml")
    config.write_text(re.sub(r"model: \S+", f"model: {fakes.SETTINGS['generator.model']}", config.read_text()))
    server.reply = lambda request: Raw(200, {"answer": "So."}) if "question" in request else None
    monkeypatch.setattr("sys.stdin", io.StringIO())
    text = re.sub(r"http://localhost:\d+[\w/]*", server.url, page.read_text())
    for language, name, block in re.findall(r"^```(\w*) ?([^\n]*)\n(.*?)^```", text, re.M | re.S):
        if name:
            write(name, block)
        elif language == "python":
            exec(block, {"__name__": "example"})
        for line in re.findall(r"^harness .*", block.replace("\\\n", ""), re.M) if language == "sh" else ():
            status = re.search(r"# exits (\d)", line)
            cli(
                *shlex.split(line, comments=True)[1:],
                *["--help"] * bool(ELSEWHERE.search(line)),
                status=int(status[1]) if status else 0,
            )


def test_the_reference_and_schemas_are_up_to_date():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["files"]().items():
        assert (ROOT / name).read_text() == text, "run `make docs`"


def test_the_schemas_accept_the_starter_and_refuse_mistakes():
    goldens, config = (read(ROOT / f"schemas/{name}.schema.json") for name in ("goldens", "config"))
    jsonschema.validate(read(ROOT / "goldens.json"), goldens)
    for path in (ROOT / "configs").rglob("*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), config)
    for value, schema in (
        ([{"user_input": "q", "split": "train"}], goldens),
        ({"suites": {"s": {"top_k": 0}}}, config),
    ):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(value, schema)


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
