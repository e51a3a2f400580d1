"""When the app says that something is saved, it is, and nothing is decided twice or unseen."""

import json
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser import needs_chromium, serving
from tests.helpers import read, replace, write
from tests.ui.test_guard import edit

ASKED = ("Does the Cedar ladder fold?", "Who won the cup?", "Is there a car park?")


@pytest.fixture
def mined(shop, cli):
    rows = [{"question": text, "answer": "No.", "thumbs_down": True} for text in ASKED]
    cli("goldens", "mine", write("log.jsonl", rows))


def decide(client, choice, **fields):
    item = client.get("/api/review").json()["item"]
    return client.post("/api/review", json=item | {"choice": choice, "fields": fields, "anyway": True})


def held(page, path):
    """Holds the page's requests to a path, until the test lets them go on."""
    waiting = []
    page.route(f"**{path}", lambda route: waiting.append(route) if route.request.method == "POST" else route.fallback())
    return waiting


@needs_chromium
def test_a_double_click_and_a_click_during_a_slow_save_decide_once(mined, visit):
    page = visit("/review")
    page.get_by_role("button", name="Reject (r)").dblclick(delay=150)
    expect(page.locator("#count")).to_contain_text("2 questions")
    waiting = held(page, "/api/review")
    page.get_by_label("The right answer").fill("Nobody knows.")
    for _ in range(2):
        page.get_by_role("button", name="Accept (a)").click()
    page.keyboard.press("r")
    expect(page.locator("#said")).to_contain_text(f'Accepting "{ASKED[1]}"')
    waiting.pop().fallback()
    expect(page.locator("#count")).to_contain_text("1 question waits")
    assert (waiting, len(read("rejected.jsonl")), len(read("goldens.json"))) == ([], 1, 4)


@needs_chromium
def test_typed_text_stays_and_keys_work_after_a_field_or_a_tick(mined, visit):
    page = visit("/review")
    page.get_by_label("The right answer").fill("The Cedar ladder folds flat.")
    page.keyboard.press("Escape")
    expect(page.get_by_label("The right answer")).not_to_be_focused()
    for question in (ASKED[1], ASKED[0]):
        page.locator("#queue a", has_text=question).click()
        expect(page.locator(".asked")).to_have_text(question)
    page.locator(".passage input").first.check()
    page.keyboard.press("a")
    expect(page.locator("#said")).to_contain_text("Added the golden")
    assert read("goldens.json")[-1]["reference"] == "The Cedar ladder folds flat."


@needs_chromium
def test_an_undo_that_failed_can_be_tried_again(mined, visit, client):
    decide(client, "reject"), decide(client, "reject")
    page = visit("/review")
    expect(page.locator("#undo")).to_contain_text(ASKED[1])
    page.route("**/undo/*", lambda route: route.abort(), times=1)
    page.locator("#undo").click()
    expect(page.locator("#said")).to_contain_text("does not answer")
    page.keyboard.press("u")
    expect(page.locator(".asked")).to_have_text(ASKED[1])


def test_undo_outlives_a_restart_and_an_edited_question_is_not_queued_again(mined, client, shop, cli):
    decide(client, "accept", user_input="How does one store it?", reference="Flat.").raise_for_status()
    assert cli("goldens", "mine", "log.jsonl", "--json").json["added"] == 0
    with serving(shop) as address, httpx.Client(base_url=address, headers=client.headers, trust_env=False) as other:
        path = f"/api/review/undo/{other.get('/api/review').json()['undo']['key']}"
        assert [other.post(path).status_code for _ in range(2)] == [
            200,
            409,
        ]
    assert (len(read("goldens.json")), len(read("review.jsonl"))) == (3, 3)


def test_a_warning_reaches_the_page(shop, cli, client):
    cli("goldens", "mine", write("log.jsonl", [{"question": "Mail?", "answer": "No.", "correction": "a@example.org"}]))
    assert "masked" in decide(client, "accept").json()["warnings"][0]


@needs_chromium
def test_the_form_edits_every_field_cannot_be_cancelled_in_vain_and_removes(visit, client):
    page = visit("/goldens", "#id=saw")
    page.get_by_text("More fields").click()
    page.get_by_label("Expected facts").fill("45")
    page.get_by_label("Expected tools").fill('search\n{"name": "price", "arguments": {"item": "saw"}}')
    page.get_by_label("History").fill("[{")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("History: that is not JSON")
    page.get_by_label("History").fill('[{"role": "user", "content": "Hello."}]')
    client.post("/api/golden", json=edit(client, "saw", tags=["theirs"])).raise_for_status()
    waiting = held(page, "/api/golden")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_disabled()
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_visible()
    waiting.pop().fallback()
    expect(page.locator("#said")).to_have_text("Saved saw.")
    saved = read("goldens.json")[1]
    assert (saved["tags"], saved["expected_facts"], saved["history"][0]["content"]) == (["theirs"], ["45"], "Hello.")
    assert saved["expected_tools"] == ["search", {"name": "price", "arguments": {"item": "saw"}}]
    page.locator("#list .row", has_text="drill").click()
    page.get_by_role("button", name="Remove the golden").click()
    page.get_by_role("button", name="Yes, remove it").click()
    expect(page.locator("#count")).to_have_text("2 of 2 goldens")


@pytest.mark.parametrize(
    ("name", "fields", "why"),
    [
        (
            None,
            {"user_input": "Hi?", "must_include": ["x"], "turns": [{"user_input": "Hi?", "min_score": 7}]},
            "min_score",
        ),
        ("saw", {"turns": [{"user_input": "Hi?", "min_score": 7}]}, "min_score"),
        ("saw", {"history": 5}, "history"),
        (None, {"user_input": "the birch saw costs what", "reference": "$45"}, "already asks"),
        ("drill", {"user_input": "The Birch saw costs what?"}, "already asks"),
        ("saw", {"expect": "abstain", "reference": "It costs $45."}, "would not be used"),
    ],
)
def test_what_is_refused_is_not_written(client, name, fields, why):
    before = Path("goldens.json").read_text()
    refused = client.post("/api/golden", json=edit(client, name, **fields) if name else {"fields": fields})
    assert (refused.status_code, Path("goldens.json").read_text()) == (400, before) and why in refused.json()["error"]


@pytest.mark.parametrize(("size", "status"), [(10, 200), (2_100_000, 413)])
def test_a_chunked_body_is_held_to_the_limit(client, size, status):
    body = json.dumps(edit(client, "saw", reference="x" * size)).encode()
    sent = client.post("/api/golden", content=iter([body[:5], body[5:]]), headers={"Content-Type": "application/json"})
    assert sent.status_code == status


def test_saving_follows_a_renamed_entry_and_says_what_is_still_stale(client):
    replace("catalog/entries.json", '"id": "saw"', '"id": "birch"')
    replace("catalog/entries.json", "9 rungs", "12 rungs")
    opened = client.get("/api/golden", params={"id": "saw"}).json()
    assert (opened["stale"], opened["lost_entries"]) == ([], {"gone": ["saw"], "now": ["birch"]})
    assert client.post("/api/golden", json=edit(client, "saw")).json()["changed"]
    unchanged = client.post("/api/golden", json=edit(client, "ladder")).json()
    assert not unchanged["changed"] and "still stale" in unchanged["warnings"][0]
    assert [problem["id"] for problem in client.get("/api/problems").json()] == ["ladder"]


def test_a_tunnel_on_another_port_is_answered(client):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.post("/api/golden", json=edit(client, "saw", tags=["a"]), headers=headers).status_code == 200
