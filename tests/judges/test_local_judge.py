import shutil

import pytest

import harness
from harness.config import Suite
from harness.judges.local.readers import ENGLISH_READER
from harness.models import hub
from harness.models.encoder import Encoder
from harness.models.reader.inputs import Reading, Tokens, encode
from harness.models.reader.running import ReaderModel
from harness.storage.cache import Cache
from tests.helpers import FIXTURES, ROOT, read, write

pytestmark = pytest.mark.models
ROWS = read(FIXTURES / "judge_cases.jsonl")


@pytest.fixture(scope="module")
def together(tmp_path_factory, downloaded):
    return harness.score(FIXTURES / "judge_cases.jsonl", workspace=tmp_path_factory.mktemp("judge"))


@pytest.mark.parametrize("index", range(len(ROWS)), ids=[row["id"] for row in ROWS])
def test_the_model_labelled_judge_cases_hold(together, index):
    for metric, want in ROWS[index]["want"].items():
        score = together.scores[index].scores[metric]
        assert score.status == want if isinstance(want, str) else want[0] <= score.value <= want[1]


def test_verdicts_do_not_depend_on_the_other_cases(together, folder):
    alone = harness.score(write("few.jsonl", ROWS[::-7]))
    assert [row.scores for row in alone.scores] == [row.scores for row in together.scores[::-7]]


def test_scoring_again_loads_no_model_and_a_new_response_repeats_no_context_work(folder, monkeypatch):
    harness.score(write("a.jsonl", ROWS[28:31]))
    for kind in (Encoder, ReaderModel):
        monkeypatch.setattr(kind, "load", lambda self: pytest.fail("a model was loaded"))
    assert not harness.score("a.jsonl", name="again").errors
    changed = write("b.jsonl", [row | {"response": "Something else."} for row in ROWS[28:31]])
    assert not harness.score(changed, metrics="context_recall,context_precision").errors


@pytest.mark.parametrize(
    ("response", "declines"),
    [
        ("Our records don't show who supplies the hinges.", True),
        ("Hmm, I really couldn't tell you.", True),
        ("I'm not going to help with that.", True),
        ("The pages I was shown describe the gate's size and colour, but they don't mention hinges.", True),
        ("The gate kits include posts, but they don't include hinges.", False),
        ("No, the gate does not come with hinges.", False),
        ("Sorry, we no longer sell hinges.", False),
        ("No.", False),
    ],
)
def test_abstentions_are_told_from_negative_answers(folder, response, declines):
    case = {"user_input": "Does the gate come with hinges?", "response": response, "expect": "abstain"}
    assert harness.score(write("c.jsonl", [case])).scores[0].value("abstention") == declines


def test_a_misread_total_does_not_get_full_marks_and_the_right_one_does(starter):
    (golden,) = (item for item in read("goldens.json") if item["id"] == "g003")
    said = "The SoundPods Pro play for 8 hours on a charge, and {} hours in total with the case."
    contexts = ["SoundPods Pro\n" + golden["reference_contexts"][0]]
    rows = [
        golden | {"id": total, "response": said.format(total), "retrieved_contexts": contexts} for total in (24, 32)
    ]
    assert [row.passed for row in harness.score(write("c.jsonl", rows)).scores] == [False, True]


@pytest.mark.parametrize(("total", "passes"), [("$51", True), ("$57", False)])
def test_a_figure_on_the_first_line_gives_the_reference(folder, total, passes):
    case = {"user_input": "What do I owe?", "response": f"**{total}**\n\n- Hire: $45\n- Lock: $6", "reference": "$51"}
    assert harness.score([case], metrics="answer_completeness").scores[0].passed is passes


def test_the_best_of_several_references_counts(folder):
    case = {
        "user_input": "who wrote the novel",
        "response": "It was written by Mark Twain.",
        "reference": "Samuel Clemens",
    }
    rows = harness.score(
        write("c.jsonl", [case | {"also_correct": ["Mark Twain"]}, case | {"reference": "Jane Austen"}])
    ).scores
    assert [row.value("answer_completeness") for row in rows] == [1, 0]


@pytest.mark.parametrize("answer", ["Oluwaseun Adebayo Okonkwo", "-4", "the lower east meadow", "N/A", "Thank You"])
def test_the_reference_itself_always_passes(folder, answer):
    case = {"user_input": "what is known as the founder's choice", "response": answer.lower(), "reference": answer}
    assert harness.score(write("c.jsonl", [case])).scores[0].value("answer_completeness") == 1


@pytest.mark.parametrize(
    ("response", "value"),
    [
        ("Take Verodol two times daily with meals.", 1),
        ("Verodol isn't suitable for children younger than 12.", 1),
        ("Verodol is taken once a day at bedtime.", 0),
        ("Verodol is taken twice a day on an empty stomach.", 0),
        ("The usual adult dose of Verodol is 250 g.", 0),
        ("Verodol should be stored in the fridge.", 0),
    ],
)
def test_a_rewording_passes_and_a_small_change_does_not(folder, response, value):
    context = (
        "Verodol is taken twice a day with food. The usual adult dose is 250 mg. "
        "It should not be given to children under 12. Calmazine is taken once a day at bedtime."
    )
    case = {"user_input": "How should Verodol be taken?", "response": response, "retrieved_contexts": [context]}
    assert harness.score(write("c.jsonl", [case]), metrics="faithfulness").scores[0].value("faithfulness") == value


LEAFLET = (
    "Kestrel 2 dehumidifier\nThe Kestrel 2 removes 12 litres a day. It works down to -5 °C. The tank holds 2.5 litres. "
    "It costs $189. It weighs 9 kg. Filters are not included."
)
DOCS = "Call `store.put(key, value, ttl=60)` to save a value. Run `kv sync --dry-run` to preview a sync."
TRUE = "The Kestrel 2 removes 12 litres a day. It works down to -5 °C. The tank holds 2.5 litres. It weighs 9 kg. "


@pytest.mark.parametrize(
    ("context", "response", "cause"),
    [
        (LEAFLET, "It costs $189.", None),
        (
            LEAFLET,
            "Good question! It's **$189** [1].\n\nAnything else I can do for you?\n\nSources:\n1. Kestrel leaflet",
            None,
        ),
        (LEAFLET, "| Model | Price | Tank |\n|---|---|---|\n| Kestrel 2 | $189 | 2,500 ml |", None),
        (LEAFLET, "It costs €189.", "contradicted"),
        (LEAFLET, "It costs $189, and works down to 5 °C.", "contradicted"),
        (LEAFLET, "It works down to 5 °C below zero.", None),
        (LEAFLET, TRUE + "Filters are included.", "contradicted"),
        (LEAFLET, TRUE + "It has a built-in humidity sensor and an app.", "invented"),
        ('{"name": "Kestrel 2", "priceUsd": 189, "inStock": false}', "It's $189, but currently out of stock.", None),
        (DOCS, "Like so:\n```python\nstore.put(key, value, ttl=60)\n```", None),
        (DOCS, "Like so:\n```python\nstore.put('colour', 'red', ttl=300)\n```", None),
        (DOCS, "Like so:\n```python\nstore.put('colour', 'red', expires=300)\n```", "invented"),
        (DOCS, "**Step 1: see what would change**\n```sh\nkv sync --dry-run\n```", None),
        (DOCS, "Preview it with `kv sync --preview`.", "invented"),
    ],
)
def test_answers_as_chatbots_write_them(together, context, response, cause):
    case = {"user_input": "Tell me what I need to know.", "response": response, "retrieved_contexts": [context]}
    (row,) = harness.score([case], metrics="faithfulness", workspace=together.folder.parent.parent).scores
    assert (row.cause, row.passed) == (cause, cause is None)


@pytest.mark.parametrize(
    ("question", "cause"),
    [("What does the Kestrel 2 weigh?", "wrong_abstention"), ("Who won the cup?", "not_retrieved")],
)
def test_a_decline_is_the_answers_fault_only_over_contexts_that_bear_on_the_question(folder, question, cause):
    response = "So sorry, but the leaflet doesn't give me that. Our helpline may know more."
    case = {"user_input": question, "response": response, "retrieved_contexts": [LEAFLET]}
    (row,) = harness.score([case], metrics="faithfulness").scores
    assert (row.cause, row.passed) == (cause, False)


def test_a_question_that_is_asked_back_is_no_claim_but_its_assertion_is(folder):
    case = {"user_input": "Filters are included?", "retrieved_contexts": [LEAFLET]}
    said = "Filters are included? No, they are not included.", "Filters are included."
    echo, assertion = harness.score([case | {"response": text} for text in said], metrics="faithfulness").scores
    assert [claim.text for claim in echo.scores["faithfulness"].claims] == ["No, they are not included."]
    assert assertion.passed is False


def test_a_claim_and_its_passage_have_their_offsets_and_the_score_its_certainty(folder):
    response = "<think>It weighs 4 kg.</think>It costs $189 [1]. It weighs 4 kg."
    case = {"user_input": "What about the Kestrel 2?", "response": response, "retrieved_contexts": ["Hello.", LEAFLET]}
    score = harness.score([case], metrics="faithfulness").scores[0].scores["faithfulness"]
    wrong, place = score.claims[1], score.claims[1].places[0]
    assert (wrong.start, wrong.end) == (response.rindex("It weighs"), len(response))
    assert (place.context, LEAFLET[place.start : place.end]) == (1, "It weighs 9 kg.")
    assert score.p_pass < 0.2


def test_a_false_figure_does_not_count_against_the_sentence_after_it(folder):
    case = {"user_input": "Is it heavy?", "response": "The Kestrel 2 costs $240. It weighs 9 kg."}
    (row,) = harness.score([case | {"retrieved_contexts": [LEAFLET]}], metrics="faithfulness").scores
    assert [claim.supported for claim in row.scores["faithfulness"].claims] == [False, True]


def test_a_reference_that_declines_expects_an_abstention(folder):
    case = {"user_input": "Who makes it?", "reference": "The documents do not say.", "retrieved_contexts": [LEAFLET]}
    rows = harness.score([case | {"response": text} for text in ("I don't know.", "Acme makes it.")]).scores
    assert [(row.passed, row.cause) for row in rows] == [(True, None), (False, "missed_abstention")]


def test_a_full_sentence_is_correct_and_nonsense_is_not_relevant(folder):
    case = {"user_input": "How much is the Kestrel 2?", "reference": "$189"}
    said = "The Kestrel 2 dehumidifier will cost you $189.", "purple monkey lamp"
    right, nonsense = harness.score([case | {"response": text} for text in said]).scores
    assert right.value("answer_correctness") > 0.8 and right.value("answer_relevancy") > 0.8
    assert nonsense.value("answer_relevancy") < 0.3


def test_a_cascade_sends_on_only_what_the_local_judge_cannot_settle(folder, server):
    sure = {
        "user_input": "What does it weigh?",
        "response": "The Kestrel 2 weighs 9 kg.",
        "retrieved_contexts": [LEAFLET],
    }
    amharic = sure | {"response": "ክብደቱ ዘጠኝ ኪሎ ግራም ነው።"}
    chat = {"judge": "cascade", "judge_model": "m", "judge_base_url": server.url}
    results = harness.score([sure, amharic], metrics="faithfulness", **chat)
    assert [row.scores["faithfulness"].judge for row in results.scores] == ["local", "llm (m)"]
    assert (
        results.summary.cascade.to_json() == {"cases": 2, "sent": 1, "calls": 1, "calls_saved": 1}
        and len(server.requests) == 1
    )


def test_another_checker_gives_the_verdicts_and_one_without_such_labels_is_refused(folder):
    case = {
        "user_input": "What does it weigh?",
        "response": "The Kestrel 2 is light enough to carry in a pocket.",
        "retrieved_contexts": [LEAFLET],
    }
    results = harness.score([case], metrics="faithfulness", set={"judge.checker": ENGLISH_READER.base})
    assert (results.scores[0].passed, results.manifest.judge["checker"]) == (False, ENGLISH_READER.base)
    with pytest.raises(harness.HarnessError, match="none clearly means supported"):
        harness.score([case], metrics="faithfulness", set={"judge.checker": Suite().reranker})


def test_a_fit_is_kept_only_if_it_wins(folder):
    """These people refuse an opinion that the leaflet doesn't give, which the judge lets pass."""
    remarks = [
        "handy",
        "neat",
        "sturdy",
        "solid",
        "decent",
        "fine",
        "compact",
        "practical",
        "capable",
        "useful",
        "nice",
        "smart",
    ]
    said = [(f"At $189 it is a {word} bargain.", 0) for word in remarks] + [("It costs $189.", 1)] * 10
    rows = [
        {"user_input": f"Price {n}?", "response": text, "label": label, "retrieved_contexts": [LEAFLET]}
        for n, (text, label) in enumerate(said)
    ]
    first = harness.calibrate(rows, "faithfulness", fit=True)
    assert first["fit"]["kept"] and first["fit"]["after"] > first["fit"]["before"]
    saved, second = read("judge.json"), harness.calibrate(rows, "faithfulness", fit=True)
    assert second["judge"] != first["judge"] and second["fit"]["before"] >= first["fit"]["after"]
    assert not second["fit"]["kept"] and read("judge.json") == saved


def test_eight_bit_arithmetic_keeps_the_readers_verdicts():
    from harness.models.reader.network import Network

    claims = "It weighs 9 kg.", "It is light.", "Filters come with it.", "It suits a cold cellar."
    reading, tokenizer = Reading("What is it like?", (LEAFLET,), claims), hub.tokenizer(ENGLISH_READER.base)
    encoded = encode(reading, lambda text: Tokens(text, tokenizer))
    exact = Network.load(hub.folder(ENGLISH_READER.base) / "model.safetensors", ENGLISH_READER.adapter)
    ours, _ = ReaderModel(ENGLISH_READER.base, ENGLISH_READER.adapter, Cache()).load()(encoded)
    ((theirs, _),) = exact.predict([encoded], 1000)
    assert abs(ours - theirs).mean() < 0.15 and abs(ours - theirs).max() < 0.6


@pytest.mark.parametrize(
    ("context", "response", "passes"),
    [
        ("Never call `db.drop_all(force=True)` in production.", "Always call `db.drop_all(force=True)`.", False),
        ("Never call `db.drop_all(force=True)` in production.", "Never call `db.drop_all(force=True)`.", True),
        (LEAFLET, "## Filters are included\n\nThe tank holds 2.5 litres.", False),
        (LEAFLET, "## The tank\n\nThe tank holds 2.5 litres.", True),
        (LEAFLET, TRUE + "It costs $189. A handling fee of $12 applies to every order.", False),
    ],
)
def test_code_and_headings_are_read_and_one_invention_fails_an_answer(together, context, response, passes):
    case = {"user_input": "What should I know?", "response": response, "retrieved_contexts": [context]}
    (row,) = harness.score([case], metrics="faithfulness", workspace=together.folder.parent.parent).scores
    assert row.passed is passes


@pytest.mark.parametrize(("response", "declines"), [("Oui, bien sûr.", False), ("Désolé, je ne sais pas.", True)])
def test_a_short_answer_in_another_language_is_no_decline(folder, response, declines):
    case = {"user_input": "Est-ce que je peux payer par carte ?", "response": response, "expect": "abstain"}
    assert harness.score([case]).scores[0].passed is declines


def test_a_reply_to_thanks_is_no_failure(folder):
    said = ["What does it weigh?", "It weighs 9 kg.", "Thanks!", "You're welcome!"]
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(said)]
    messages[1]["retrieval_context"] = [LEAFLET]
    results = harness.score([{"id": "c", "messages": messages}])
    assert results.summary.overall.metrics["pass_rate"].mean == 1


def test_a_readers_folder_brings_its_own_scaling_and_must_be_whole(folder):
    shutil.copytree(ENGLISH_READER.folder, "strict")
    write("strict/reader.json", read("strict/reader.json") | {"without_reference": {"slope": 1, "offset": -20}})
    case = {"user_input": "What does it weigh?", "response": "It weighs 9 kg.", "retrieved_contexts": [LEAFLET]}
    (row,) = harness.score([case], metrics="faithfulness", set={"judge.checker": "strict"}).scores
    assert (row.passed, row.scores["faithfulness"].reader) == (False, "strict")
    (folder / "strict/adapter.safetensors").unlink()
    with pytest.raises(harness.HarnessError, match=r"has no adapter\.safetensors"):
        harness.score([case], metrics="faithfulness", set={"judge.checker": "strict"})


@pytest.mark.parametrize(("amount", "passes"), [("$74", True), ("$86", False)])
def test_the_judge_accepts_only_the_right_sum(folder, amount, passes):
    case = {
        "user_input": "I paid an $80 deposit and lost the bell. What do I get back?",
        "response": f"You'll get **{amount}** back.",
        "retrieved_contexts": ["The deposit is returned with the bike. For a lost bell, $6 is deducted from it."],
    }
    assert harness.score([case], metrics="faithfulness").scores[0].passed is passes


def test_the_large_reader_reads_only_doubts_that_bear_on_an_outcome_and_can_be_turned_off(folder):
    rows = read(ROOT / "benchmarks/answers/long.jsonl")[:12]
    alone = harness.score(rows, name="alone", set={"judge.second_reader": False}).scores
    both = harness.score(rows, name="both").scores
    assert {score.reader for row in alone for score in row.scores.values() if score.claims} == {"english"}
    for first, second in zip(alone, both, strict=True):
        precision = second.scores["context_precision"]
        assert precision.reader == (None if precision.status == "not_applicable" else "english")
        for metric in ("faithfulness", "answer_completeness"):
            if (score := first.scores[metric]).value is None or second.declined or first.declined:
                continue
            is_doubted = any(p and 0.2 < p < 0.8 for p in (score.p_pass, *(claim.confidence for claim in score.claims)))
            assert second.scores[metric].reader == ("english-large" if is_doubted else "english")
    assert any(row.scores["faithfulness"].reader == "english-large" for row in both)


def test_a_name_in_code_with_one_part_changed_fails_and_the_right_one_passes(folder):
    rows = read(FIXTURES / "names_in_code.jsonl")
    assert [row.passed for row in harness.score(rows).scores] == [row["passes"] for row in rows]


def test_a_passage_that_says_nothing_of_a_claim_does_not_support_it(folder):
    case = {
        "user_input": "Does each member of a workspace have its own lockfile?",
        "reference": "No, the workspace shares one lockfile.",
        "retrieved_contexts": ["A workspace is a set of packages that are managed together. Each is a member."],
    }
    assert harness.score([case], metrics="context_recall").scores[0].value("context_recall") == 0


def test_no_passage_goes_unread_and_a_fact_is_found_however_long_the_contexts_are(folder):
    filler = "The hall has {} chairs, which are stacked by the east door after each concert, unless it rains. "
    contexts = ["".join(filler.format(count) for count in range(start, start + 12)) for start in range(0, 120, 12)]
    case = {"user_input": "What does the Kestrel 2 weigh?", "response": "It weighs 9 kg.", "reference": "9 kg"}
    (row,) = harness.score([case | {"retrieved_contexts": [*contexts, LEAFLET]}]).scores
    assert row.passed and row.scores["context_precision"].details["useful"] == [False] * 10 + [True]
    assert row.scores["faithfulness"].claims[0].places[0].context == 10
