import json
from pathlib import Path

import pytest
import yaml

import harness
from harness.config.writing import with_values
from tests.helpers import questions, read, write

APP = """
import json
def plain(question, **given):
    return json.dumps(given)
def typed(question, version: str = "", size: int | None = None, share=0.5, is_fast=True, name="a"):
    return json.dumps([version, size, share, is_fast, name])
def answer(question, depth=1, region=""):
    return "so" if depth == 2 else "no"
def broken(question, depth=1):
    raise OSError
"""
SHARED = """\
# Two suites on one base.
suites:
  first: &base
    top_k: &few 3  # enough
    params: &given {depth: 1, region: EU}
  second: *base
  third:
    <<: *base
    rerank_depth: *few
"""


def given(cli, target, *params):
    write("goldens.json", questions(1))
    write("app.py", APP)
    cli(
        "phase1",
        "--name",
        "r",
        "--target",
        f"app.py:{target}",
        *(part for text in params for part in ("--param", text)),
    )
    return json.loads(read("phase1/r/cases.jsonl")[0]["response"])


def test_only_what_reads_back_the_same_is_changed(folder, cli):
    texts = {"a": "1.10", "b": "NO", "c": "0755", "d": "12:30", "e": "3", "f": "0.5", "g": "true", "h": "[1, NO]"}
    expected = texts | {"e": 3, "f": 0.5, "g": True, "h": [1, "NO"]}
    assert given(cli, "plain", *(f"{name}={text}" for name, text in texts.items())) == expected


def test_annotations_and_defaults_decide_where_there_are_any(folder, cli):
    params = ("version=2", "size=0755", "share=1.10", "is_fast=NO", "name=true")
    assert given(cli, "typed", *params) == ["2", 755, 1.1, False, "true"]
    assert "takes int" in cli("phase1", "--target", "app.py:typed", "--param", "size=large", status=2).err


@pytest.mark.parametrize("suite", ["first", "second", "third"])
@pytest.mark.parametrize("path", [("top_k",), ("params", "region")])
def test_a_written_value_changes_nothing_else(suite, path):
    expected = json.loads(json.dumps(yaml.safe_load(SHARED)))
    (expected["suites"][suite]["params"] if len(path) > 1 else expected["suites"][suite])[path[-1]] = "NO"
    written = with_values(SHARED, {("suites", suite, *path): "NO"})
    assert yaml.safe_load(written) == expected and "# Two suites" in written


def test_the_config_gets_the_winner_with_its_target_and_its_fixed_parameters(folder, cli):
    write("goldens.json", questions(3))
    write("app.py", APP)
    config = write("configs/default.yaml", "suites:\n  own:\n    metrics: [rubric]\n")
    before = config.read_text()
    cli("sweep", "--target", "app.py:broken", "--param", "depth=1,2", "--write", status=None)
    assert config.read_text() == before
    cli("sweep", "--target", "app.py:answer", "--param", "depth=1,2", "--param", "region=NO", "--write")
    assert yaml.safe_load(Path(config).read_text())["suites"]["own"]["params"] == {"depth": 2, "region": "NO"}
    assert harness.gate(harness.run()).passed


@pytest.mark.parametrize(
    "text",
    [
        "# mine\nsuites:\n  shop:\n    top_k: 3  # why\n    catalog: c\nseed: 1\n",
        "# mine\nsuites:\n  shop:\n    catalog: c\nseed: 1\n",
        '# mine\n{"suites": {"shop": {"catalog": "c"}}, "seed": 1}',
        "# mine\nsuites:\n  shop:\nseed: 1\n",
        "# mine\nseed: 1\n",
    ],
)
def test_a_config_keeps_its_comments_when_a_value_is_written(text):
    written = with_values(text, {("suites", "shop", "top_k"): 5})
    values = yaml.safe_load(written)
    assert (values["suites"]["shop"]["top_k"], values["seed"], written.count("#")) == (5, 1, text.count("#"))
