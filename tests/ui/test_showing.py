"""What the app shows is what happened."""

import shlex
from pathlib import Path

import pytest
from playwright.sync_api import expect

import harness
from harness.report import answers, figures
from harness.text.statements import of_answer
from tests.browser import NARROW, needs_chromium
from tests.doubles import fakes
from tests.helpers import FIXTURES, read, scored_file, write

FLAKY_APP = """
import os
def answer(question):
    if os.path.exists("down") and (os.path.getsize("down") or "saw" in question):
        raise (KeyboardInterrupt if os.path.getsize("down") > 3 and "saw" in question else ValueError)("down")
    return "It costs $80.", ["It costs $80."]
"""


def test_a_retried_run_keeps_its_place_and_only_like_runs_make_a_trend(client, cli):
    flaky = ["--target", f"{write('flaky.py', FLAKY_APP)}:answer"]
    write("down", "")
    cli("run", "--name", "first", *flaky, status=3)
    write("down", "all")
    cli("run", "--name", "lost", *flaky, status=3)
    Path("down").unlink()
    cli("run", "--name", "few", "--limit", 1, *flaky)
    cli("run", "--name", "first", *flaky)
    assert [run["name"] for run in cli("history", "--json").json["runs"]] == ["bold", "first", "lost", "few"]
    page = client.get("/").text
    assert "every case ended in an error" in page
    assert [name for name in ("bold", "first", "lost", "few") if f"<title>{name}:" in page] == ["bold", "first"]


def test_a_damaged_run_hides_no_other_and_a_stopped_one_says_how_to_go_on(client, cli):
    for name in ("broken", "cut"):
        cli("run", "--name", name, "--tag", "price", "--target", "app.py:shy")
    write("phase2/broken/summary.json", "{")
    write("phase2/cut/run.json", read("phase2/cut/run.json") | {"complete": False})
    Path("phase2/cut/summary.json").unlink()
    page = client.get("/").text
    assert "broken is left out" in page and "/runs/bold" in page
    assert "is being scored, or was stopped" in client.get("/runs/cut").text
    (stopped,) = client.get("/api/state").json()["unfinished"]
    cli(*shlex.split(stopped["command"])[1:])
    assert len(harness.load("cut").cases) == 2


def test_the_headline_has_the_corrected_rate(client, cli):
    scored_file("many", [True] * 12, cli=cli)
    for at in range(10):
        item = client.get("/api/runs/many/label").json()["item"]
        client.post("/api/runs/many/label", json=item | {"label": at > 4, "chosen": False}).raise_for_status()
    cli("phase2", "many.jsonl", "--metrics", "rubric", "--name", "again")
    assert "Corrected by 10 labels" in client.get("/runs/again").text


@pytest.mark.parametrize(
    ("text", "kept"),
    [("It is 5*3*2 cm.", "5*3*2"), ("Call __init__ first.", "__init__"), ("| a |\n|---|\n| one | extra |", "extra")],
)
def test_no_text_is_lost_to_markdown_on_a_page_or_for_the_judge(text, kept):
    assert kept in answers.rendered(text) and kept in " ".join(statement.alone for statement in of_answer(text))


def test_small_words_are_right():
    assert figures.with_code("Run `a<b`.") == "Run <code>a&lt;b</code>."
    assert figures.count({"scored": 1, "total": 2, "errors": 1}) == "1/2, 1 error"
    assert answers.rendered("**It** is *so*") == "<p><strong>It</strong> is <em>so</em></p>\n"


@needs_chromium
def test_search_direction_and_the_written_view(visit, cli):
    said = {"bold": "It is **very** light.", "arabic": "iPhone 15 بسعر 1299 ريال وبسعة 256GB"}
    rows = [{"id": name, "user_input": "Q?", "must_include": ["so"], "response": text} for name, text in said.items()]
    cli("phase2", write("texts.jsonl", rows), "--metrics", "rubric")
    page = visit("/runs/texts")
    for page_address in (page.url, Path("phase2/texts/report.html").resolve().as_uri()):
        page.goto(page_address)
        for sought in ("is very light", " arabic "):
            page.locator("#search").fill(sought)
            expect(page.locator("#count")).to_have_text("1 of 2 cases")
    page.locator("#list .row").click()
    expect(page.locator(".answer")).to_have_attribute("dir", "rtl")
    page.goto(f"{page_address}#case=bold")
    page.get_by_role("button", name="Show as written").click()
    expect(page.locator(".answer")).to_have_text(said["bold"])


@needs_chromium
def test_on_a_phone_verdicts_are_in_view_and_a_cause_leads_to_its_cases(visit, cli):
    cli("run", "--name", "shy", "--target", "app.py:shy")
    page = visit("/compare", "&runs=bold&runs=shy", **NARROW)
    expect(page.get_by_text("Broke (")).to_be_in_viewport()
    expect(page.locator("td.c .pill").first).to_be_in_viewport(ratio=1)
    page.locator(".causes a").first.click()
    expect(page.locator("#list .row").first).to_be_in_viewport()


@needs_chromium
@pytest.mark.models
@pytest.mark.parametrize("judge", ["llm", "ragas", "deepeval"])
def test_a_chat_judges_case_is_shown_and_labelled(visit, cli, server, judge):
    chat = ["--judge", judge, "--judge-model", "m", "--judge-base-url", server.url]
    cli("phase2", "bold", "--name", judge, *chat, "--metrics", "faithfulness,answer_completeness")
    page = visit(f"/runs/{judge}", "#case=drill")
    expect(page.locator(".case")).to_contain_text(f"Judge: {judge} (m)")
    expect(page.locator(".case .pill.supported").first).to_be_visible()
    page.get_by_role("link", name="Label answers").click()
    page.get_by_role("button", name="Fail (f)").click()
    expect(page.locator("#agreement")).to_contain_text("0 of 1")


@needs_chromium
def test_a_real_trace_export_is_reviewed_with_a_chat_judge(visit, cli, server):
    config = read("configs/default.yaml")
    judge = {"name": "llm", "model": "m", "base_url": server.url}
    write(
        "configs/default.yaml", config | {"judge": judge | {"embedding": {"model": fakes.SETTINGS["embedding.model"]}}}
    )
    cli("goldens", "mine", FIXTURES / "files" / "openllmetry-rag.jsonl", "--all")
    page = visit("/review")
    page.get_by_label("The right answer").fill("Something else.")
    page.get_by_role("button", name="Accept (a)").click()
    page.get_by_role("button", name="Accept anyway").click()
    expect(page.locator("#said")).to_contain_text("Added the golden")
    assert server.requests and read("goldens.json")[-1]["reference"] == "Something else."
