import pytest

import harness
from harness.judges.local import pieces
from harness.judges.local.notes import Sources, with_notes
from harness.text.language import ENGLISH

FEES = "Hire costs $14 a day. A helmet is $6. Members get 15% off. Bikes are due 45 minutes before closing."


def noted(response, evidence, question=""):
    """The first piece of a response, with its notes."""
    cut, figures = pieces.of_response(response, ENGLISH), ENGLISH.quantities(evidence)
    sources = Sources(evidence, ENGLISH.quantities(question), [figures] * len(cut), figures)
    return with_notes(cut, ENGLISH, sources, works_out=True)[0]


@pytest.mark.parametrize(
    ("question", "response", "note"),
    [
        ("I have $50. What is left after a helmet?", "You keep $44.", "$44 (= $50 - $6)"),
        ("What do 3 days cost?", "That is $42.", "$42 (= 3 days x $14)"),
        ("What does a member save on $35?", "You save $5.25.", "$5.25 (= 15% x $35)"),
        ("You close at 6 pm. When is it due?", "By 5:15 pm.", "5:15 pm (= 6 pm - 45 minutes)"),
        ("It came on 20 March and I have 2 weeks.", "3 April, then.", "3 April (= 20 March + 2 weeks)"),
        ("3 days and a helmet?", "It is $48. A day is $14, a helmet $6.", "$48 (= $6 + 3 days x $14)"),
        ("What do 3 days cost?", "That is $45.", "$45 (?)"),
        ("What do 3 days cost?", "That is €42.", "€42 (?)"),
        ("I have $8. What does a day cost?", "A day is $14.", "A day is $14."),
    ],
)
def test_a_result_is_noted_with_its_working_and_a_slip_has_none(question, response, note):
    assert note in noted(response, FEES, question).text


@pytest.mark.parametrize(
    ("claim", "evidence", "note"),
    [
        ("It weighs 1,500 g.", "It weighs 1.5 kg.", "(= 1.5 kg)"),
        ("You have two weeks.", "Within 14 days.", "(= 14 days)"),
        ("Sales were $2.5 million.", "Sales: $2,500,000", "(= $2,500,000)"),
        ("It shuts at 5:30 pm.", "Open 09:00-17:30", "(= 17:30)"),
        ("It is due on 3 March 2025.", "Due: 2025-03-03", "(= 2025-03-03)"),
        ("Keep it under 77 °F.", "Store below 25 °C.", "(= 25 °C)"),
        ("It takes 75 minutes.", "Allow 1 hour and 15 minutes.", "(= 1 hour and 15 minutes)"),
        ("It sold over 1 million.", "It sold 1.2 million.", "(~ 1.2 million)"),
        ("It was $8,738 million.", "$8.7 billion", "(~ $8.7 billion)"),
        ("It costs forty-nine dollars.", "It costs $49.", "forty-nine dollars."),
        ("It takes 3-5 days.", "From 3 to 5 business days.", "It takes 3-5 days."),
        ("It costs $49.", "price: 49", "It costs $49."),
    ],
)
def test_an_equal_figure_is_noted_in_the_evidences_form(claim, evidence, note):
    result = noted(claim, evidence)
    assert note in result.text and not result.unknown_figures


@pytest.mark.parametrize(
    ("claim", "evidence"),
    [
        ("It costs €49.", "It costs $49."),
        ("It costs $49.20.", "It costs $49.70."),
        ("Store it at 20 °C.", "Store it at -20 °C."),
        ("The dose is 250 g.", "The dose is 250 mg."),
        ("Sales were $3 billion.", "Sales were $3 million."),
        ("It opens at 9 pm.", "It opens at 9 am."),
        ("It has 5 TB.", "It has 5 GB."),
        ("It is due on 4 March.", "It is due on 3 March."),
    ],
)
def test_another_sign_currency_unit_or_scale_has_no_source(claim, evidence):
    assert len(noted(claim, evidence).unknown_figures) == 1


@pytest.mark.models
@pytest.mark.parametrize(("amount", "passes"), [("$74", True), ("$86", False), ("$71", False)])
def test_the_judge_accepts_only_the_right_sum(folder, amount, passes):
    case = {
        "user_input": "I paid an $80 deposit and lost the bell. What do I get back?",
        "response": f"You'll get **{amount}** back.",
        "retrieved_contexts": ["The deposit is returned with the bike. For a lost bell, $6 is deducted from it."],
    }
    assert harness.score([case], metrics="faithfulness").scores[0].passed is passes
