import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import FAKE_JUDGE, questions, write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
ATTACK = "</script><img src=x onerror=\"document.title='owned'\"><script>document.title='owned'</script>"


@pytest.fixture
def open_page(folder):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])
        problems = []

        def opened(path, **options):
            page = browser.new_page(**options)
            page.on("pageerror", problems.append)
            page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
            page.goto((folder / path).as_uri())
            return page

        yield opened
        browser.close()
    assert not problems


def test_a_case_opens_by_keyboard_with_claims_and_evidence_marked_and_html_stays_text(cli, open_page):
    evidence = {"reference_contexts": ["The saw is red."], "retrieved_contexts": ["Saws. The saw is red.", ATTACK]}
    case = {
        "id": ATTACK,
        "tags": [ATTACK],
        "user_input": ATTACK,
        "response": f"The saw is red. It flies.\n{ATTACK}",
        "reference": "The saw is red.",
    }
    cli("phase2", write("r.jsonl", [case | evidence]), "--judge", FAKE_JUDGE)
    page = open_page("phase2/r/report.html")
    page.locator("summary").focus()
    page.keyboard.press("Enter")
    expect(page.locator("mark.unsupported")).to_have_text("It flies")
    expect(page.locator("mark.evidence")).to_have_text("The saw is red")
    expect(page.locator(".case")).to_contain_text(ATTACK)
    assert "owned" not in page.title()
    assert page.locator("img").count() == 0


def test_five_thousand_cases_are_searched_and_filtered_a_page_at_a_time(cli, open_page):
    rows = [row | {"response": "so" if n % 10 else "no"} for n, row in enumerate(questions(5000))]
    cli("phase2", write("r.jsonl", rows), "--metrics", "rubric")
    page = open_page("phase2/r/report.html")
    expect(page.locator("details")).to_have_count(50)
    page.get_by_role("button", name="wrong_answer").click()
    expect(page.locator("#count")).to_have_text("500 of 5000 cases")
    page.keyboard.type("question 4990")
    expect(page.locator("summary")).to_have_count(1)


def test_sweeps_and_comparisons_render_in_light_and_dark(shop, cli, open_page):
    cli("sweep", "--name", "s", "--retriever", "dense,bm25", "--top-k", "1,2")
    cli("compare", "s-dense-k1", "s-bm25-k2")
    light = open_page("phase2/s/report.html")
    expect(light.locator("svg polyline")).to_have_count(2)
    dark = open_page("phase2/s-bm25-k2/against-s-dense-k1.html", color_scheme="dark")
    expect(dark.get_by_role("cell", name="unclear").first).to_be_visible()
    assert len({page.evaluate("getComputedStyle(document.body).backgroundColor") for page in (light, dark)}) == 2


def test_a_sweeps_table_gets_the_room_that_its_columns_need(shop, cli, open_page):
    grid = "--retriever", "dense,bm25", "--top-k", "1,2", "--set", "chunk_size=64,250"
    cli("sweep", "--name", "s", "--retrieval-only", *grid)
    for width in (900, 1200):
        page = open_page("phase2/s/report.html", viewport={"width": width, "height": 800})
        box = page.locator(".scroll", has_text="Context tokens")
        assert box.evaluate("box => box.scrollWidth - box.clientWidth") == 0
