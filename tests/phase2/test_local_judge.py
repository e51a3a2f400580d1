import pytest

import harness
from harness.models.encoder import Encoder
from tests.helpers import FIXTURES, read, write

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
    monkeypatch.setattr(Encoder, "load", lambda self: pytest.fail("a model was loaded"))
    assert not harness.score("a.jsonl", name="again").errors
    changed = write("b.jsonl", [row | {"response": "Something else."} for row in ROWS[28:31]])
    assert not harness.score(changed, metrics="context_recall,context_precision").errors


def test_another_language_is_not_scored_and_the_warning_names_the_remedy(folder, cli):
    text = "Der Wasserkocher kostet heute nur 49 Euro."
    write(
        "de.jsonl",
        [
            {
                "user_input": "Wie viel kostet der Wasserkocher?",
                "response": text,
                "reference": text,
                "retrieved_contexts": [text],
            }
        ],
    )
    assert "--judge llm" in cli("phase2", "de.jsonl").err
    (row,) = read("phase2/de/scores.jsonl")
    assert {score["status"] for score in row["scores"].values()} == {"not_applicable"}


@pytest.mark.parametrize(
    ("response", "declines"),
    [
        ("Our records don't show who supplies the hinges.", True),
        ("Hmm, I really couldn't tell you.", True),
        ("I'm not going to help with that.", True),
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
