import pytest

from tests.browser import TOKEN
from tests.firefox import FIREFOX, firefox
from tests.helpers import read, write

pytestmark = [pytest.mark.browser, pytest.mark.skipif(not FIREFOX, reason="needs Firefox on the PATH")]


def test_right_to_left_text_and_a_triple_click(app, cli, tmp_path_factory):
    response = "سعر المثقاب `price(1)` خمسون دولاراً.\n\nIt is in stock."
    case = {"id": "ar", "user_input": "كم السعر؟", "response": response, "retrieved_contexts": ["لا شيء هنا."]}
    cli("phase2", write("cases.jsonl", [case]), "--name", "ar")
    write("goldens.json", [{"id": "saw", "user_input": "What does the Birch saw cost?", "must_include": ["$45"]}])
    cli("run", "--name", "plain")
    with firefox(tmp_path_factory.mktemp("profile")) as tab:
        tab.open(f"{app}/runs/ar?token={TOKEN}#case=ar")
        parts = [".note.bad", ".note.bad bdi", ".answer p", ".answer code", ".answer p + p"]
        directions = tab.wait_for(f"{parts}.map((part) => getComputedStyle(document.querySelector(part)).direction)")
        assert directions == ["ltr", "rtl", "rtl", "ltr", "ltr"]
        tab.open(f"{app}/runs/plain#case=saw")
        tab.click("document.querySelector('[data-context] .text')", times=3)
        tab.click("[...document.querySelectorAll('button')].find((one) => one.textContent.startsWith('Mark selected'))")
        tab.wait_for("document.querySelector('#said').textContent.startsWith('Saved as evidence')")
    assert "Birch saw" in read("goldens.json")[0]["reference_contexts"][0]
