"""Runs each page's examples in order, in a starter workspace whose generator is a fake.

A block whose fence names a file is written to it, other Python is executed, and each `harness` line is run. A line
that ends in `# exits N` must give that status. Each line of a `text` block must be in what the block before it printed,
where … stands for anything. Addresses on localhost lead to a stand-in server. The tutorial runs on the real generator.
"""

import io
import re
import runpy
import shlex
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.doubles import fakes
from tests.doubles.server import Raw
from tests.helpers import ROOT, read, write

PAGES = [
    page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))) if "\nharness " in page.read_text()
]
# Clusters and Chroma servers have tests of their own, so these lines are only parsed.
ELSEWHERE = re.compile(r"--executor|--address|chroma\.url|anthropic:|^harness ui")


def run_line(line, cli, monkeypatch):
    command, *arguments = shlex.split(line, comments=True)
    if command == "cd":
        monkeypatch.chdir(*arguments)
        return ""
    status = re.search(r"# exits (\d)", line)
    printed = cli(*arguments, *(["--help"] if ELSEWHERE.search(line) else []), status=int(status[1]) if status else 0)
    return printed.out + printed.err


@pytest.mark.models
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(starter, cli, server, monkeypatch, page):
    config = Path("configs/default.yaml")
    config.write_text(
        re.sub(r"model: HuggingFace\S+", f"model: {fakes.SETTINGS['generator.model']}", config.read_text())
    )
    server.reply = lambda request: Raw(200, {"answer": "So."}) if "question" in request else None
    monkeypatch.setattr("sys.stdin", io.StringIO())
    text = re.sub(r"http://localhost:\d+[\w/]*", server.url, page.read_text())
    printed = ""
    for language, name, block in re.findall(r"^```(\w*) ?([^\n]*)\n(.*?)^```", text, re.M | re.S):
        if name:
            write(name, block)
        elif language == "python":
            exec(block, {"__name__": "example"})
        elif language == "sh":
            lines = re.findall(r"^(?:harness|cd) .*", block.replace("\\\n", ""), re.M)
            printed = " ".join(" ".join(run_line(line, cli, monkeypatch) for line in lines).split())
        for line in block.splitlines() if language == "text" else ():
            assert re.search(".*".join(re.escape(" ".join(part.split())) for part in line.split("…")), printed)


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
