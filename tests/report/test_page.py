import pytest
from playwright.sync_api import expect

from harness.report.answers import rendered
from tests.browser import ATTACK, NARROW, is_as_wide_as_the_window, needs_chromium, pages
from tests.helpers import FAKE_JUDGE, FIXTURES, questions, read, write

pytestmark = needs_chromium


@pytest.fixture
def open_page(folder):
    with pages() as opened:
        yield lambda path, fragment="", **options: opened((folder / path).as_uri() + fragment, **options)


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
    page.locator(".row").focus()
    page.keyboard.press("Enter")
    expect(page.locator("mark.unsupported")).to_have_text("It flies.")
    expect(page.locator("mark.evidence")).to_contain_text("The saw is red")
    expect(page.locator(".case")).to_contain_text(ATTACK)
    assert "owned" not in page.title()
    assert page.locator("img").count() == 0


def test_five_thousand_cases_are_searched_and_filtered_a_page_at_a_time(cli, open_page):
    rows = [row | {"response": "so" if n % 10 else "no"} for n, row in enumerate(questions(5000))]
    cli("phase2", write("r.jsonl", rows), "--metrics", "rubric")
    page = open_page("phase2/r/report.html")
    expect(page.locator(".row")).to_have_count(50)
    page.get_by_role("link", name="wrong_answer", exact=True).click()
    expect(page.locator("#count")).to_have_text("500 of 5000 cases")
    page.keyboard.press("/")
    page.keyboard.type("question 4990")
    page.locator(".row", has_text="Question 4990?").click()
    page.reload()
    expect(page.locator(".case h2")).to_contain_text("q4990")
    page.go_back()
    expect(page.locator("#count")).to_have_text("1 of 5000 cases")
    expect(page.locator("#search")).to_have_value("question 4990")
    expect(page.locator("[data-field=cause]")).to_have_value("wrong_answer")


def test_sweeps_and_comparisons_render_in_light_and_dark(shop, cli, open_page):
    cli("sweep", "--name", "s", "--retriever", "dense,bm25", "--top-k", "1,2")
    cli("compare", "s-dense-k1", "s-bm25-k2")
    light = open_page("phase2/s/report.html")
    expect(light.locator("svg polyline")).to_have_count(2)
    expect(light.locator("tr.good")).to_contain_text("recommended")
    dark = open_page("phase2/s-bm25-k2/against-s-dense-k1.html", color_scheme="dark")
    expect(dark.get_by_text("The same on every golden: pass_rate 1.00")).to_be_visible()
    assert len({page.evaluate("getComputedStyle(document.body).backgroundColor") for page in (light, dark)}) == 2


def test_a_sweeps_table_gets_the_room_that_its_columns_need(shop, cli, open_page):
    grid = "--retriever", "dense,bm25", "--top-k", "1,2", "--set", "chunk_size=64,250"
    cli("sweep", "--name", "s", "--retrieval-only", *grid)
    for width in (1000, 1280):
        page = open_page("phase2/s/report.html", viewport={"width": width, "height": 800})
        box = page.locator(".scroll", has_text="Context tokens")
        assert box.evaluate("box => box.scrollWidth - box.clientWidth") == 0


def test_markdown_is_rendered_and_runs_nothing():
    text = "- **Red** [saw](https://a.example/saw) saw [x](javascript:alert(1)) ![logo](https://a.example/l.png) <b>"
    start = text.index(" saw [")
    page = rendered(text, [(start + 1, start + 4, "unsupported", 0)])
    assert "<li><strong>Red</strong>" in page and '</a> <mark class="unsupported"' in page
    assert not any(part in page for part in ("<img", "<b>", 'href="javascript'))


@pytest.mark.models
def test_the_false_sentence_and_its_passage_are_marked(cli, open_page):
    cli("phase2", FIXTURES / "marks.jsonl", "--metrics", "faithfulness")
    wanted = {
        "link": "voucher",
        "cite-doc": "$19.99",
        "cite-multi": "$29.99",
        "cite-source": "5 years",
        "think": "The warranty lasts 5 years.",
        "prefix": "costs $1.",
        "same": "16GB",
        "bullets": "512GB",
        "ctxlink": "24 hours",
    }
    passages = {"same": "8GB of LPDDR5", "bullets": "256GB", "ctxlink": "30 minutes", "prefix": "$1,299"}
    page = open_page("phase2/marks/report.html")
    for name, words in wanted.items():
        page.goto(f"{page.url.partition('#')[0]}#case={name}")
        expect(page.locator(".case h2")).to_contain_text(name)
        wrong = page.locator(".answer mark:not(.supported)", has_text=words)
        expect(wrong).to_have_count(1)
        wrong.click()
        if name in passages:
            expect(page.locator("[data-context] .chosen", has_text=passages[name])).to_have_count(1)
        if name in ("same", "bullets"):  # the same words stand earlier, where they are true
            expect(page.locator(".answer mark", has_text=words).first).to_have_class("supported")


@pytest.mark.models
@pytest.mark.parametrize("judge", ["llm", "ragas", "deepeval"])
def test_a_chat_judges_page_shows_its_verdicts_on_a_phone(cli, server, open_page, judge):
    case = {"id": "a", "user_input": "Colour?", "response": "The saw is red.", "retrieved_contexts": ["It is red."]}
    flags = "--judge", judge, "--judge-model", "m", "--judge-base-url", server.url, "--metrics", "faithfulness"
    cli("phase2", write("r.jsonl", [case]), *flags)
    page = open_page("phase2/r/report.html", "#case=a", color_scheme="dark", **NARROW)
    expect(page.locator(".answer mark")).to_have_count(1)
    expect(page.locator(".case")).to_contain_text(f"Judge: {judge}")
    assert is_as_wide_as_the_window(page)


def test_a_retrieval_only_run_says_which_evidence_was_missed(shop, cli, open_page):
    goldens = read("goldens.json")
    write("goldens.json", [goldens[0] | {"user_input": "Birch saw or drill?"}, *goldens[1:]])
    cli("run", "--name", "r", "--retrieval-only", "--retriever", "bm25", "--top-k", 1)
    page = open_page("phase2/r/report.html")
    expect(page.locator(".result")).to_have_text("2 of 3 goldens found all of their evidence, 1 missed some.")
    expect(page.locator(".row").first).to_contain_text('"The Alder drill costs $80." is at rank 2.')


def test_a_comparison_shows_each_runs_answer_to_the_same_question_and_says_when_it_is_outdated(cli, open_page):
    def score(name, response, *flags, asked="Question 1?", repeats=1):
        first, second = questions(2, response=response)
        rows = [row | {"repeat": n} for row in (first, second | {"user_input": asked}) for n in range(repeats)]
        cli("phase2", write(f"{name}.jsonl", rows), "--metrics", "rubric", "--name", name, *flags)

    score("a", "so, says a")
    score("b", "no, says b", repeats=2)
    score("c", "so, says c", asked="Another?")
    cli("compare", "a", "b", "c")
    page = open_page("phase2/c/against-a.html", "#case=q0&repeat=1&of=b")
    expect(page.locator(".answer")).to_have_text(["no, says b", "so, says a", "so, says c"])
    page = open_page("phase2/c/against-a.html", "#case=q1&of=c")
    expect(page.locator(".answer")).to_have_text(["so, says c"])
    expect(page.get_by_role("alert")).to_have_count(0)
    score("b", "so, now", "--overwrite")
    expect(open_page("phase2/c/against-a.html").get_by_role("alert")).to_contain_text("b was scored again")


def test_a_sweep_keeps_a_setting_whose_cases_all_ended_in_errors(shop, cli, open_page):
    write("app.py", "def good(question):\n    return 'So.'\ndef bad(question):\n    raise ValueError\n")
    cli("sweep", "--name", "s", "--set", "target=app.py:good,app.py:bad", status=3)
    expect(open_page("phase2/s/report.html").locator("tr", has_text="app.py:bad")).to_contain_text("3 errors")


def test_long_and_right_to_left_text_fits_a_phone_and_data_is_searched(cli, open_page):
    address = "https://example.com/" + "a" * 300
    row = {"id": "x" * 120, "user_input": "ما هو السعر؟", "response": address, "must_include": [address + "b"]}
    cli(
        "phase2",
        write("r.jsonl", [row | {"data": {"plan": "gold"}}, *questions(1, response="so")]),
        "--metrics",
        "rubric",
    )
    page = open_page("phase2/r/report.html", "#q=gold", **NARROW)
    expect(page.locator("#count")).to_have_text("1 of 2 cases")
    question = page.locator(".what div").first
    assert question.bounding_box()["width"] > 250 and question.evaluate("node => node.matches(':dir(rtl)')")
    assert is_as_wide_as_the_window(page)
    page.locator(".row").click()
    expect(page.locator(".case h2")).to_contain_text("x" * 120)
    assert is_as_wide_as_the_window(page)
