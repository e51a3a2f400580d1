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


def votes(number, down, count=60, **fields):
    return [row | {"thumbs_down": at < down} for at, row in enumerate(week(number, 0, count, **fields))]


def counted(cli, rows, status):
    return cli("monitor", write("log.jsonl", rows), "--metrics", "none", "--json", status=status).json


@pytest.mark.parametrize("later", [votes(2, 0, 3), votes(2, 0, 1, timestamp="2099-01-01T00:00:00Z")])
def test_a_young_week_or_a_stray_date_does_not_silence_the_alarm(shop, cli, later):
    assert counted(cli, votes(0, 3) + votes(1, 30) + later, 1)["is_worse"]
    assert counted(cli, votes(0, 3) + votes(1, 3) + later, 0)["tested"] == "2026-W46"


def test_one_session_id_for_everybody_does_not_hide_a_fall(shop, cli):
    counted(cli, votes(0, 3, session_id="anonymous") + votes(1, 30, session_id="anonymous"), 1)


def test_errors_on_a_new_topic_are_no_change_of_mix(shop, cli):
    failing = [row | {"question": REFUND[0], "error": "HTTP 500"} for row in votes(1, 0, 30)]
    report = counted(cli, votes(0, 3) + votes(1, 3) + failing, 1)
    assert report["topics"][0]["name"] == REFUND[0]


def test_what_could_not_be_tested_is_no_all_clear(shop, cli):
    assert "no earlier period" in counted(cli, votes(0, 3), 3)["not_tested"][0]
    unreadable = [{"prompt_v2": "Is it?"}] * 60
    assert "could not be read" in counted(cli, votes(0, 3) + votes(1, 3) + unreadable, 3)["not_tested"][0]


def test_a_line_that_is_repeated_counts_once(shop, cli):
    rows = [row | {"trace_id": str(at)} for at, row in enumerate(votes(0, 3) + votes(1, 3))]
    assert counted(cli, rows + rows[60:63] * 10, 0)["traces"] == 120


def test_a_figure_with_no_column_is_absent(shop, cli):
    assert counted(cli, week(0, 0) + week(1, 0), 3)["periods"][0]["metrics"] == {}


def test_the_topic_that_got_worse_this_week_leads_with_its_newest_failures(shop, cli):
    def weekly(number, saw_down, refunds_down):
        about_refunds = {"question": REFUND[0], "answer": f"Week {number}."}
        return votes(number, saw_down) + votes(number, refunds_down, **about_refunds)

    log = write("log.jsonl", weekly(0, 2, 2) + weekly(1, 50, 2) + weekly(2, 2, 35))
    report = harness.monitor(log, metrics="none")
    topic = report.topics[0]
    assert (topic.name, topic.worse_in, topic.conversations[0].exchange.response) == (REFUND[0], "2026-W47", "Week 2.")
    printed = " ".join(cli("monitor", log, "--metrics", "none", status=1).out.split())
    assert f"--queue {topic.id}" in printed and printed.index(REFUND[0]) < printed.index("Birch saw")


def test_names_addresses_and_an_email_as_session_are_in_no_stored_file(shop, cli):
    asked = "I am Marisol Quintero of 12 Larkspur Drive, Dayton. Where is my Birch saw?"
    row = {"question": asked, "answer": "It is late, Marisol.", "session_id": "mq@example.org", "thumbs_down": True}
    masking = "--set", "mask_people=true"
    cli("monitor", write("../log.jsonl", [row | {"timestamp": MONDAYS[0]}]), *masking, status=3)
    cli("goldens", "mine", "../log.jsonl", *masking)
    stored = b"".join(path.read_bytes() for path in shop.rglob("*") if path.is_file())
    assert not [word for word in (b"Marisol", b"Quintero", b"Larkspur", b"mq@") if word in stored]
    assert read("review.jsonl")[0]["user_input"] == "I am [person 1] of [address 1]. Where is my Birch saw?"
