import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import harness
from benchmarks.monitor import TRAFFIC, traffic
from tests.browser import ATTACK, NARROW, TOKEN, is_as_wide_as_the_window, needs_chromium, pages, serving
from tests.helpers import FAKE_JUDGE, read, write

pytestmark = pytest.mark.models
MONDAYS = ("2026-11-02", "2026-11-09", "2026-11-16")
PRICE, REFUND = "The Birch saw costs $45.", ("Can I get a refund?", "I want my money back", "Refund my order please")


def week(number, wrong, count=60, **fields):
    return [
        {
            "timestamp": f"{MONDAYS[number]}T10:{at:02}:00Z",
            "question": "What does the Birch saw cost?",
            "answer": f"It is {number}-{at}." if at < wrong else PRICE,
            "contexts": [PRICE],
        }
        | fields
        for at in range(count)
    ]


def refunds(number=0):
    return [
        {"timestamp": MONDAYS[number], "question": text, "answer": "I don't know.", "thumbs_down": True}
        for text in REFUND
    ]


def test_a_worse_last_period_exits_with_1(shop, cli):
    first = cli("monitor", write("log.jsonl", week(0, 3) + week(1, 2)), "--judge", FAKE_JUDGE, "--json").json
    assert [(item["key"], item["traces"], item["scored"]) for item in first["periods"]] == [
        ("2026-W45", 60, 60),
        ("2026-W46", 60, 60),
    ]
    assert (first["changes"], first["periods"][0]["metrics"]["faithfulness"]["mean"]) == ([], 0.95)
    write("log.jsonl", week(0, 3) + week(1, 2) + week(2, 30))
    second = cli("monitor", "log.jsonl", "--judge", FAKE_JUDGE, "--json", status=1).json
    assert {(item["period"], item["verdict"]) for item in second["changes"]} == {("2026-W47", "worse")}
    printed = cli("monitor", "log.jsonl", "--judge", FAKE_JUDGE, status=1).out
    assert "2026-W47 is worse" in printed and len(printed.splitlines()) <= 30


def test_periods_by_a_field_with_no_judge_and_what_cannot_be_placed_is_counted(shop, cli):
    rows = week(1, 0, metadata={"build": "10"}, thumbs_down=True) + week(0, 0, metadata={"build": "9"})
    write("log.jsonl", [*rows, {"question": "Mail me at ann@example.org", "answer": "No."}])
    with Path("log.jsonl").open("a") as log:
        log.write('{"question": "cut sho\n')
    report = cli("monitor", "log.jsonl", "--by", "build", "--metrics", "none", "--json", status=1).json
    assert [item["key"] for item in report["periods"]] == ["9", "10"]
    assert (report["undated"], report["unreadable"], report["changes"][0]["metric"]) == (1, 1, "thumbs_down")
    assert not any("ann@" in path.read_text() for path in Path("monitor/production").iterdir())


def test_topics_keep_their_ids_and_one_answer_makes_goldens_of_several_wordings(shop, cli):
    def topics(rows):
        return harness.monitor(write("log.jsonl", rows), metrics="none")["topics"]

    refund, saw = topics(refunds() + week(0, 0, 5))
    assert (sorted(refund["questions"]), refund["goldens"]) == (sorted(REFUND), 0) and "saw" in saw["golden_ids"]
    other = [row | {"question": f"How do I get refunded{end}"} for row in refunds(1)[:1] for end in ("?", " now?")]
    assert topics(other + week(1, 0, 5))[0]["id"] == refund["id"]

    topics(refunds() + week(0, 0, 5))
    assert "Queued 3" in cli("monitor", "--queue", refund["id"]).out
    first = read("review.jsonl")[0]
    assert first["topic"] == refund["name"] in REFUND
    cli("goldens", "review", "--accept", first["id"], "--also", "topic", "--reference", "Within 30 days.")
    assert [golden["reference"] for golden in read("goldens.json")[3:]] == ["Within 30 days."] * 3
    assert topics(refunds() + week(0, 0, 5))[0]["goldens"] == 3


def test_a_missing_page_is_told_from_one_that_retrieval_misses(folder):
    material = json.loads((TRAFFIC / "bikes.json").read_text())
    pages_by_id, usual = material["pages"], material["topics"][0]
    missing = next(topic for topic in material["topics"] if topic["role"] == "missing_page")
    write("catalog.jsonl", [{"id": name, "text": text} for name, text in pages_by_id.items()])
    rows = [
        {"question": exchange["question"], "answer": "I don't know.", "contexts": ["Our logo is green."]}
        for topic in (usual, missing)
        for exchange in topic["exchanges"]
    ]
    topics = harness.monitor(write("log.jsonl", rows), catalog="catalog.jsonl", sample=5)["topics"]
    for topic, cause in ((usual, "not_retrieved"), (missing, "not_in_catalog")):
        asked = {exchange["question"] for exchange in topic["exchanges"]}
        assert max(topics, key=lambda found: len(asked & set(found["questions"])))["cause"] == cause


def test_a_judge_that_fails_is_no_fall_and_a_metric_that_needs_a_reference_is_refused(shop, cli, server):
    server.reply = lambda request: "not JSON"
    chat = ["--judge", "llm", "--judge-model", "m", "--judge-base-url", server.url, "--sample", 2]
    report = cli("monitor", write("log.jsonl", week(0, 0, 3)), *chat, "--json", status=3).json
    assert (report["judge_errors"]["count"], "pass_rate" in report["periods"][0]["metrics"]) == (2, False)
    assert "needs a reference" in cli("monitor", "log.jsonl", "--metrics", "context_recall", status=2).err


def test_a_new_topic_is_named_and_steady_traffic_has_none(folder):
    def new(hides):
        report = harness.monitor(write("log.jsonl", list(traffic(5, 400, hides=hides))), metrics="none")
        return {topic["new_in"] for topic in report["topics"]}

    assert (new(True), new(False)) == ({None, "2026-W47"}, {None})


@needs_chromium
def test_the_page_keeps_text_as_text_and_queues_a_topic(shop):
    report = harness.monitor(write("log.jsonl", [row | {"answer": ATTACK} for row in refunds()]), metrics="none")
    with serving(shop) as address, pages() as opened:
        static = opened(Path(report["page"]).resolve().as_uri(), **NARROW)
        static.locator(".topic > summary").first.click()
        expect(static.locator(".assistant").first).to_have_text(ATTACK)
        assert is_as_wide_as_the_window(static)
        page = opened(f"{address}/monitor?token={TOKEN}")
        page.locator(".topic > summary").first.click()
        page.get_by_role("button", name="Queue for review").first.click()
        expect(page.locator(".topic").first).to_contain_text("Queued")
    assert read("review.jsonl")


@pytest.mark.parametrize(("column", "value"), [("latency", "1,5"), ("latency_ms", "1,500"), ("latency_ms", "1500,0")])
def test_a_latency_with_a_comma_is_counted(folder, column, value):
    write("log.csv", f"timestamp;question;answer;{column}\n2026-11-02T10:00:00Z;Is it red?;Yes.;{value}\n")
    (period,) = harness.monitor("log.csv", metrics="none")["periods"]
    assert period["metrics"]["latency_s"]["mean"] == 1.5


def test_a_grown_log_costs_only_what_is_new(shop):
    def newly_judged(rows):
        return harness.monitor(write("log.jsonl", rows), judge="local", metrics="answer_relevancy").newly_judged

    first = [row | {"answer": PRICE} for row in week(0, 0, 6)]
    assert newly_judged(first) == 1
    assert newly_judged(first + [row | {"answer": "The Birch saw is $45."} for row in week(1, 0, 6)]) == 1


def test_a_metric_function_that_has_changed_is_asked_again(shop):
    log = write("log.jsonl", week(0, 0, 3))
    for value in (0.25, 0.75):
        write("own.py", f"def rating(case):\n    return {value}\n")
        assert harness.monitor(log, metrics="own.py:rating").periods[0].metrics["rating"].mean == value
