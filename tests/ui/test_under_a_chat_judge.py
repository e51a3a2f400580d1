"""The case pages and Review where a chat model judges, and the queue comes from a real library's trace."""

import json

import pytest

from tests.doubles.server import completion, example, schema_of
from tests.helpers import ROOT, SHOP_CONFIG, read, write

pytestmark = pytest.mark.browser
TRACE = ROOT / "tests/fixtures/emitted/openinference-trace-langchain.json"


@pytest.fixture
def judged_by_chat(shop, server):
    def naming_the_first_context(request):
        reply = example(schema_of(request), {})
        return completion(json.dumps(reply | ({"sources": [1] * len(reply["sources"])} if "sources" in reply else {})))

    server.reply = naming_the_first_context
    suites = {"shop": SHOP_CONFIG["suites"]["shop"] | {"metrics": ["faithfulness", "answer_completeness"]}}
    write(
        "configs/default.yaml",
        SHOP_CONFIG | {"suites": suites, "judge": {"name": "llm", "model": "m", "base_url": server.url}},
    )


def test_a_case_shows_the_chat_judges_verdicts_and_a_claim_leads_to_its_passage(visit, cli, judged_by_chat):
    cli("run", "--name", "chat")
    page = visit("/runs/chat", "#case=saw")
    page.locator("mark[data-claim]").first.click()
    assert page.locator("[data-context] mark.chosen").count() > 0
    assert page.get_by_text("Judge: llm (m)").count() == 2


@pytest.mark.models
def test_a_mined_trace_becomes_a_golden_with_its_call_and_with_evidence_that_is_shown(visit, cli, judged_by_chat):
    cli("goldens", "mine", TRACE, "--all")
    page = visit("/review")
    page.get_by_role("button", name="Expect these calls").click()
    page.get_by_label("The right answer").fill("The Birch saw costs $45.")
    page.get_by_label("Search the catalog").fill("Birch saw")
    page.locator("input[name=evidence][value=saw]").check()
    page.get_by_role("button", name="Accept (a)").click()
    page.get_by_role("button", name="Accept anyway").click()  # the stand-in judge passes every answer
    page.locator("#said", has_text='Evidence: "The Birch saw costs $45."').wait_for()
    assert read("goldens.json")[-1]["expected_tools"] == [{"name": "cancel", "arguments": {"room": 12}}]
