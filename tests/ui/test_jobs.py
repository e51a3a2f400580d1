"""Whole jobs, in a real browser."""

import subprocess
from pathlib import Path

from playwright.sync_api import expect

from tests.browser import NARROW, is_as_wide_as_the_window, needs_chromium
from tests.helpers import HARNESS, read, replace, scored_file, write

pytestmark = needs_chromium
expect.set_options(timeout=20_000)
SLOW_APP = """
import os, time
def answer(question):
    while "saw" in question and not os.path.exists("go"):
        time.sleep(0.05)
    return "It costs $80.", ["It costs $80."]
"""


def test_a_run_is_seen_in_progress_and_then_compared(visit, cli):
    cli("sweep", "--name", "grid", "--retrieval-only", "--top-k", "1,2")
    page = visit("/")
    expect(page.locator(".run:visible")).to_have_count(1)
    write("slow.py", SLOW_APP)
    with subprocess.Popen([*HARNESS, "run", "--name", "slow", "--target", "slow.py:answer"], stdout=subprocess.DEVNULL):
        try:
            expect(page.locator("#unfinished")).to_contain_text("answering2 of 3 cases")
        finally:
            Path("go").touch()
    for name in ("slow", "bold"):
        page.get_by_label(f"Compare {name}").check()
    page.get_by_label("Baseline").select_option("slow")
    page.get_by_role("button", name="Compare 2 runs").click()
    expect(page.locator("h1")).to_have_text("bold against slow")
    page.get_by_role("link", name="Swap").click()
    expect(page.locator("h1")).to_have_text("slow against bold")
    page.locator(".row", has_text="ladder").click()
    expect(page.locator(".answer")).to_have_text(["It costs $80.", "Nobody sells rungs."])


def test_from_a_failed_case_to_an_overruled_verdict_and_a_corrected_golden(visit, cli):
    page = visit("/runs/bold", "#case=saw")
    assert "token" not in page.url
    page.get_by_role("button", name="Overrule: it passes").click()
    expect(page.locator(".actions")).to_contain_text("A person passed this answer.")
    expect(page.locator(".case h2")).to_contain_text("overruled: passes")
    cli("run", "--name", "again", "--target", "app.py:bold")
    assert [row["passed"] for row in read("phase2/again/scores.jsonl") if row["id"] == "saw"] == [True]

    page.get_by_role("button", name="Correct the golden").click()
    page.get_by_label("The right answer").fill("It costs $80.")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#said")).to_contain_text("Saved saw.")
    expect(page.locator(".corrected")).to_contain_text("corrected since this run")
    page.locator("[data-context] .text").select_text()
    page.get_by_role("button", name="Mark selected text").click()
    expect(page.locator("#said")).to_contain_text("The catalog does not hold")
    replace("catalog/entries.json", "weighs 2 kg.", "weighs 2 kg. It costs $80.")
    page.get_by_role("button", name="Mark selected text").click()
    expect(page.locator("#said")).to_contain_text("Saved as evidence")
    saved = read("goldens.json")[1]
    assert (saved["reference"], saved["reference_context_ids"]) == ("It costs $80.", ["saw", "drill"])
    assert saved["reference_contexts"] == ["The Birch saw costs $45.", "It costs $80."]


def test_labelling_by_keyboard_corrects_the_rate_and_chosen_cases_do_not(visit, client, cli):
    scored_file("many", [True] * 12, cli=cli)
    page = visit("/runs/many/label")
    expect(page.locator("#agreement")).to_contain_text("No labels yet")
    for following, key in enumerate("pppppppffs", 2):
        page.keyboard.press(key)
        expect(page.locator("#actions")).to_contain_text(f"{following} of 12")
    last = client.get("/api/runs/many/label", params={"at": 11}).json()["item"]
    client.post("/api/runs/many/label", json=last | {"label": False}).raise_for_status()
    page.reload()
    expect(page.locator("#agreement")).to_have_text(
        "The judge agrees with 7 of 9 labels. A corrected pass rate needs 10."
    )
    page.keyboard.press("p")
    expect(page.locator("#agreement")).to_contain_text("8 of 10 labels. Corrected pass rate 0.8")
    assert len(read("labels.jsonl")) == 11


def test_review_accepts_rejects_and_undoes(visit, cli):
    asked = ("Does the Cedar ladder fold?", "Who won the cup?")
    cli(
        "goldens",
        "mine",
        write("log.jsonl", [{"question": text, "answer": "No.", "thumbs_down": True} for text in asked]),
    )
    before = Path("goldens.json").read_text()
    page = visit("/review")
    page.get_by_label("The right answer").fill("The Cedar ladder folds flat.")
    page.locator(".passage input").first.check()
    page.get_by_role("button", name="Accept (a)").click()
    expect(page.locator(".asked")).to_have_text(asked[1])
    assert read("goldens.json")[-1]["reference_contexts"] == ["The Cedar ladder folds flat."]
    page.keyboard.press("r")
    expect(page.locator("#item")).to_contain_text("Nothing waits")
    for left in ("1 question waits", "2 questions wait"):
        page.keyboard.press("u")
        expect(page.locator("#count")).to_contain_text(left)
    assert (Path("goldens.json").read_text(), read("rejected.jsonl")) == (before, [])


def test_stale_evidence_is_mended_from_its_diff_and_a_second_tab_is_refused(visit):
    replace("catalog/entries.json", "$45", "$50")
    page, other = visit("/goldens", **NARROW), visit("/goldens", "#id=saw")
    other.get_by_label("The right answer").fill("Typed meanwhile.")
    page.locator(".problem", has_text="stale").click()
    expect(page.locator("ins")).to_have_text("$50.")
    page.get_by_role("button", name="Take the new text").click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text('"The right answer" still has "The Birch saw costs $45."')
    page.get_by_label("The right answer").fill("The Birch saw costs $50.")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#problems")).to_contain_text("no problem")
    assert is_as_wide_as_the_window(page)
    other.get_by_role("button", name="Save").click()
    expect(other.get_by_role("alert")).to_contain_text("changed meanwhile")
    expect(other.get_by_label("The right answer")).to_have_value("Typed meanwhile.")

    page.get_by_role("button", name="Add a golden").click()
    page.get_by_label("Question").fill("Is there a warranty?")
    page.get_by_label("The right behaviour").select_option("abstain")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#count")).to_have_text("4 of 4 goldens")
    page.locator("#search").fill("warranty")
    expect(page.locator("#list .row")).to_have_count(1)
