import json
import signal
import subprocess
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.goldens.store import Draft
from tests.browser import TOKEN
from tests.helpers import HARNESS, read, write


def edit(client, name, **fields):
    version = client.get("/api/golden", params={"id": name}).json()["version"]
    return {"id": name, "version": version, "fields": fields}


@pytest.mark.parametrize(
    "headers",
    [{"Host": "evil.example"}, {"Origin": "http://evil.example"}, {"Origin": "null"}, {"Authorization": "Bearer x"}],
)
def test_a_write_from_elsewhere_or_without_the_token_is_refused(client, headers):
    before = read("goldens.json")
    assert client.post("/api/golden", json=edit(client, "saw", reference="No."), headers=headers).status_code == 403
    assert client.get("/", headers=headers).status_code == 403
    assert read("goldens.json") == before


def test_nothing_outside_the_results_is_served(client, cli, tmp_path):
    outside = Path("phase2/bold").rename(tmp_path / "outside")
    Path("phase2/linked").symlink_to(outside)
    for name in ("linked", str(outside), "../../outside"):
        assert client.get("/api/cases", params={"runs": name}).status_code == 400
    assert {client.get(path).status_code for path in ("/goldens.json", "/configs/default.yaml", "/docs")} == {404}


def test_an_edit_to_what_changed_meanwhile_is_refused_and_other_edits_are_all_kept(client, cli):
    first, second, other = (
        edit(client, name, reference=text) for name, text in [("saw", "A."), ("saw", "B."), ("drill", "C.")]
    )
    cli("goldens", "add", "New?", "--reference", "D.")
    assert [client.post("/api/golden", json=body).status_code for body in (first, second, other)] == [200, 409, 200]
    assert [golden["reference"] for golden in read("goldens.json")] == [
        "C.",
        "A.",
        "The Cedar ladder has 9 rungs.",
        "D.",
    ]
    refused = client.post("/api/golden", json=edit(client, "saw", must_include=["x"], must_not_include=["x"]))
    assert "cannot pass" in refused.json()["error"]


def test_a_turn_of_a_conversation_is_edited_in_its_place(client):
    turns = [{"user_input": "Saw?", "reference": "Yes."}, {"user_input": "Price?", "reference": "$4"}]
    write("goldens.json", [{"id": "chat", "user_input": "Saw?", "turns": turns}])
    assert client.post("/api/golden", json=edit(client, "chat#2", reference="$45")).status_code == 200
    assert [turn["reference"] for turn in read("goldens.json")[0]["turns"]] == ["Yes.", "$45"]


def test_a_label_is_refused_for_another_answer_or_over_an_unseen_one(client, cli):
    waiting = client.get("/api/runs/bold/label").json()
    assert not {"outcome", "scores", "reason", "cause", "marks"} & waiting["item"].keys()
    body = {name: waiting["item"][name] for name in ("id", "repeat", "hash")}
    tries = [{"label": True, "hash": "other"}, {"label": True}, {"label": False}, {"label": False, "seen": True}]
    assert [client.post("/api/runs/bold/label", json=body | own).status_code for own in tries] == [409, 200, 409, 200]
    assert [row["label"] for row in read("labels.jsonl")] == [1, 0]


@given(st.lists(st.booleans(), max_size=4), st.booleans(), st.sampled_from(["g.json", "g.jsonl"]))
def test_removing_goldens_leaves_the_others(folder, removed, adds, name):
    rows = [{"id": f"g{number}", "user_input": f"Q{number}?"} for number in range(len(removed))]
    draft = Draft(write(name, rows))
    for position in (position for position, goes in enumerate(removed) if goes):
        draft.remove(position)
    if adds:
        draft.add(Draft(write("new.json", [{"id": "new", "user_input": "N?"}])).goldens[0])
    text = draft.text()
    left = json.loads(text) if name == "g.json" else [json.loads(line) for line in text.split("\n") if line]
    kept = [row["id"] for row, goes in zip(rows, removed, strict=True) if not goes]
    assert [row["id"] for row in left] == kept + (["new"] if adds else [])


def test_the_command_prints_its_address_and_stops_on_ctrl_c(shop):
    with subprocess.Popen(
        [*HARNESS, "ui", "--no-browser", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as process:
        address = process.stdout.readline().split()[1]
        page = httpx.get(address, trust_env=False, timeout=60).text
        process.send_signal(signal.SIGINT)
    assert address.startswith("http://127.0.0.1:") and "No run has been scored yet" in page
    assert process.returncode == 0


@pytest.mark.parametrize("path", ["/", "/goldens", "/api/goldens", "/runs/bold", "/api/cases?runs=bold", "/monitor"])
def test_nothing_is_read_without_the_token_and_its_cookie_changes_nothing(app, path):
    with httpx.Client(base_url=app, trust_env=False, timeout=60) as other:
        assert other.get(path).status_code == other.get("/", params={"token": "wrong"}).status_code == 403
        assert other.get("/", params={"token": TOKEN}).status_code == other.get(path).status_code == 200
        assert other.post("/api/golden/remove", json=edit(other, "saw")).status_code == 403


def test_a_team_with_no_catalog_can_check_review_and_edit(client, cli):
    Path("catalog/entries.json").unlink()
    assert "There is no catalog" in cli("goldens", "check", "--pin").out
    cli("goldens", "mine", write("log.jsonl", [{"question": "Glue?", "answer": "No.", "thumbs_down": True}]))
    assert client.get("/api/review").json()["item"]["question"] == "Glue?"
    assert client.get("/api/problems").json() == []
    assert client.post("/api/golden", json=edit(client, "saw", reference="It is $45.")).status_code == 200
    cli("goldens", "add", "Rope?", "--reference", "Yes.", "--evidence", "rope.md")
