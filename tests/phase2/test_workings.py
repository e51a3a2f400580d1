import pytest

import harness
from harness.judges.local.workings import spelt_out

FEES = "Hire costs $14 a day. A helmet is $6. Members get 15% off. Bikes are due 45 minutes before closing."


@pytest.mark.parametrize(
    ("question", "claims", "read"),
    [
        ("I have $50. What is left after a helmet?", ["You keep $44."], "You keep $50 minus $6."),
        ("What do 3 days cost?", ["That is $42."], "That is 3 days times $14."),
        ("What does a member save on $35?", ["You save $5.25."], "You save 15% of $35."),
        ("You close at 6 pm. When is it due?", ["By 5:15 pm."], "By 45 minutes before 6 pm."),
        ("It came on 20 March and I have 2 weeks.", ["3 April, then."], "2 weeks after 20 March, then."),
        ("3 days and a helmet?", ["It is $48.", "A day is $14, a helmet $6."], "It is $6 plus 3 days times $14."),
        ("3 days and a helmet?", ["It is $48.", "Hire: $42", "Helmet: $6"], "It is $6 plus 3 days times $14."),
    ],
)
def test_a_result_is_read_as_its_working(question, claims, read):
    assert spelt_out(claims, question, [FEES] * len(claims))[0] == read


@pytest.mark.parametrize(
    ("question", "claim"),
    [
        ("What do 3 days cost?", "That is $45."),
        ("What do 3 days cost?", "That is €42."),
        ("What does a lock cost?", "A lock is $20."),
        ("I have $8. What does a day cost?", "A day is $14."),
    ],
)
def test_a_slip_a_chance_sum_and_a_given_figure_stay_as_written(question, claim):
    assert spelt_out([claim], question, [FEES]) == [claim]


@pytest.mark.models
@pytest.mark.parametrize(("amount", "passes"), [("$74", True), ("$86", False), ("$71", False)])
def test_the_judge_accepts_only_the_right_sum(folder, amount, passes):
    case = {
        "user_input": "I paid an $80 deposit and lost the bell. What do I get back?",
        "response": f"You'll get **{amount}** back.",
        "retrieved_contexts": ["The deposit is returned with the bike. For a lost bell, $6 is deducted from it."],
    }
    assert harness.score([case], metrics="faithfulness").scores[0].passed is passes
