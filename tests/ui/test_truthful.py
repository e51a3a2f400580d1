"""What the pages mark, count and confirm."""

from pathlib import Path

import pytest

import harness
from harness.report.answers import rendered
from tests.helpers import read, write

ARABIC = "سعر المثقاب خمسون دولاراً."
CROSSED = {
    "id": "pay",
    "user_input": "Pay them.",
    "response": "Done.",
    "expected_tools": [{"name": "transfer", "arguments": {"to": to, "sum": n}} for to, n in (("A", 10), ("B", 20))],
    "tool_calls": [{"name": "transfer", "arguments": {"to": to, "sum": n}} for to, n in (("A", 20), ("B", 10))],
}


def edit(client, name, fields, run=None):
    opened = client.get("/api/golden", params={"id": name} | ({"run": run} if run else {})).json()
    return client.post("/api/golden", json={"id": name, "run": run, "version": opened["version"], "fields": fields})


def test_a_verdict_after_a_correction_decides_the_next_run(client, cli):
    edit(client, "saw", {"reference": "The Birch saw costs $1."}, "bold").raise_for_status()
    item = client.get("/api/case", params={"runs": "bold", "case": "saw"}).json()["item"]
    verdict = {"id": "saw", "repeat": 0, "hash": item["hash"], "label": True}
    client.post("/api/runs/bold/label", json=verdict).raise_for_status()
    cli("run", "--name", "next", "--target", "app.py:bold")
    assert {case.id: scores.passed for case, scores in harness.load("next").rows}["saw"] is True


def test_a_correction_goes_into_the_set_that_the_run_used(client, cli):
    before = read("goldens.json")
    cli("run", "--name", "other", "--goldens", write("other.json", before))
    edit(client, "saw", {"tags": ["mended"]}, "other").raise_for_status()
    assert read("goldens.json") == before
    assert "mended" in Path("other.json").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "fields",
    [
        {"reference_contexts": ["No document has this."]},
        {"reference_context_ids": ["dril"]},
        {"reference": "Yes.", "turns": [{"user_input": "Hello?", "must_include": ["hi"]}]},
    ],
)
def test_what_could_not_count_is_not_saved(client, fields):
    before = read("goldens.json")
    assert edit(client, "saw", fields).status_code == 400
    assert client.post("/api/golden", json={"fields": {"user_input": "New?"} | fields}).status_code == 400
    assert read("goldens.json") == before


def test_undo_takes_back_a_decision_from_the_terminal_and_keeps_what_was_typed(client, cli):
    write("review.jsonl", [{"id": "new", "user_input": "Is there a sale?"}])
    cli("goldens", "review", "--accept", "new", "--reference", "In May.")
    edit(client, "new", {"must_include": ["May"]}).raise_for_status()
    client.post(f"/api/review/undo/{client.get('/api/review').json()['undo']['key']}").raise_for_status()
    item = client.get("/api/review").json()["item"]
    assert (item["reference"], item["must_include"]) == ("In May.", ["May"])
    assert "new" not in [golden["id"] for golden in read("goldens.json")]


def test_a_sweep_opens_when_its_run_is_gone(client, cli):
    best = cli("sweep", "--name", "s", "--top-k", "1,2", "--retriever", "bm25", "--json").json["recommended"]
    Path("phase2", best).rename("gone")
    assert "is gone, so its cases cannot be shown" in client.get("/sweeps/s").text


def test_bold_text_beside_chinese_punctuation_is_bold():
    assert "<strong>注意：</strong>需要" in rendered("**注意：**需要")


@pytest.mark.browser
def test_each_wrong_step_is_marked_beside_the_call_that_was_expected(visit, cli, client):
    cli("phase2", write("cases.jsonl", [CROSSED]), "--name", "agent")
    page = visit("/runs/agent", "#case=pay")
    page.locator(".calls").wait_for()
    assert page.locator(".calls mark.contradicted").all_inner_texts() == ["sum=20", "sum=10"]
    assert page.locator(".calls mark.supported").all_inner_texts() == ["sum=10", "sum=20"]
    assert client.get("/api/cases", params={"runs": "agent", "q": "transfer"}).json()["matches"] == 1


@pytest.mark.browser
def test_a_count_of_goldens_opens_as_many_rows(visit, cli):
    cli("run", "--name", "thrice", "--target", "app.py:bold", "--repeats", 3)
    page = visit("/runs/thrice")
    page.get_by_label("3 failed").click()
    page.get_by_text("3 goldens, each by its worst case").wait_for()
    assert page.locator("#list .row", has_text="passed 0 of 3").count() == 3


@pytest.mark.browser
def test_our_sentence_runs_left_to_right_around_an_arabic_quotation(visit, cli):
    case = {"id": "ar", "user_input": "كم السعر؟", "response": ARABIC, "retrieved_contexts": ["لا شيء هنا."]}
    cli("phase2", write("cases.jsonl", [case]), "--name", "ar")
    reason = visit("/runs/ar", "#case=ar").locator(".note.bad")
    directions = "node => [node, node.querySelector('bdi')].map((each) => getComputedStyle(each).direction)"
    assert reason.evaluate(directions) == ["ltr", "rtl"]


@pytest.mark.browser
def test_a_triple_clicked_context_is_marked_and_escape_keeps_a_form(visit, cli):
    cli("run", "--name", "plain")
    page = visit("/runs/plain", "#case=saw")
    page.locator("[data-context] .text").first.click(click_count=3)
    page.get_by_role("button", name="Mark selected text as evidence").click()
    page.locator("#said", has_text="Saved as evidence").wait_for()
    page.get_by_role("button", name="Correct the golden").click()
    page.get_by_label("The right answer").fill("Typed.")
    page.keyboard.press("Escape")
    assert page.get_by_label("The right answer").input_value() == "Typed."
    save = page.get_by_role("button", name="Save").bounding_box()
    assert save["y"] + save["height"] <= page.viewport_size["height"]


@pytest.mark.browser
def test_review_opens_a_topic_and_searches_for_evidence(visit):
    write("review.jsonl", [{"user_input": "Why?", "topic": "one", "count": 9}, {"user_input": "When?", "topic": "two"}])
    page = visit("/review", "#topic=two")
    assert page.locator("#queue [aria-current]").inner_text() == "When?"
    page.get_by_label("Search the catalog").fill("drill")
    page.locator("input[name=evidence][value=drill]").wait_for()
