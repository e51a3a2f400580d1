"""The manual's own metric and retriever, through every command."""

import re
from pathlib import Path

import pytest

import harness
from harness.metrics import BUILT_IN
from tests.helpers import ROOT, read, write
from tests.judges.test_chat_judges import altered

APP = """
def good(question):
    return "Refunds are given as store credit only."
def bad(question):
    return "Refunds are never given as store credit."
"""


@pytest.fixture
def examples(shop):
    page = (ROOT / "docs/extending.md").read_text()
    for name, block in re.findall(r"^```python (\S+)\n(.*?)^```", page, re.M | re.S):
        write(name, block)


@pytest.mark.parametrize("judge", ["llm", pytest.param("local", marks=pytest.mark.models)])
def test_a_judged_metric_works_in_run_sweep_compare_gate_and_report(examples, cli, server, judge):
    write("app.py", APP)
    write("goldens.json", [{"id": n, "user_input": f"How is order {n} refunded?", "reference": "-"} for n in range(9)])
    server.reply = lambda request: (
        altered("grounding", verdicts=["contradicted"])(request) if "never" in str(request) else None
    )
    chat = ["--judge-model", "m", "--judge-base-url", server.url] if judge == "llm" else []
    flags = ["--metrics", "policy.py:AgainstPolicy", "--judge", judge, *chat]
    for name in ("good", "bad"):
        cli("run", "--name", name, "--target", f"app.py:{name}", *flags)
    assert harness.load("bad").summary.suites["shop"].causes == {"failed_check": 9}
    change = harness.compare("bad", "good").suites["shop"].metrics["against_policy"]
    assert (change.delta, change.verdict) == (-1, "better")
    ceiling = ["--set", "gate.thresholds=[{metric: against_policy, max: 0.1}]"]
    cli("gate", "good", "--baseline", "bad", *ceiling)
    cli("gate", "bad", *ceiling, status=1)
    swept = cli("sweep", "--set", "target=app.py:bad,app.py:good", "--metric", "against_policy", *flags, "--json").json
    assert "good" in swept["recommended"]
    assert "against_policy (lower is better)" in Path("phase2/bad/report.html").read_text()


def test_a_retriever_owns_its_settings_and_a_sweep_varies_them(examples, cli):
    flags = ["--retriever", "titles.py:TitleFirst", "--top-k", 1]
    swept = cli(
        "sweep", "--name", "s", "--retrieval-only", *flags, "--set", "retriever_options.bonus=-99,1", "--json"
    ).json
    assert [run["score"]["value"] for run in swept["runs"]] == [0, 1]
    cli("run", "--name", "a", *flags)
    cli("run", "--name", "b", *flags, "--set", "retriever_options.bonus=-99")
    assert read("phase1/a/run.json")["settings"]["suites"]["shop"]["retriever_options"] == {"bonus": 1.0}
    assert len(harness.compare("a", "b").broke) == 3
    cli("gate", "b", "--baseline", "a", status=1)
    assert "Did you mean 'bonus'" in cli("run", *flags, "--set", "retriever_options.bonsu=1", status=2).err


def test_a_metric_whose_asks_raise_breaks_no_other(shop):
    class Broken(harness.Metric):
        def asks(self, case):
            return ["what?"]

    row = harness.run(metrics=["faithfulness", Broken()]).scores[0]
    assert (row.value("faithfulness"), row.scores["broken"].status) == (1, "error")


def test_no_judge_but_the_two_adapters_names_a_metric():
    names = re.compile("|".join(name for name in BUILT_IN if "_" in name or name == "faithfulness"))
    naming = [path.name for path in (ROOT / "harness").glob("**/judges/**/*.py") if names.search(path.read_text())]
    assert sorted(naming) == ["deepeval_judge.py", "ragas_judge.py"]
