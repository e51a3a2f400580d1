import pytest

from harness.text.front_matter import visible
from harness.text.quotations import Quotation

QUOTE = "Refunds take **5 working days** after we [receive the parcel](/help/returns#post) at our `main` ware-house."


@pytest.mark.parametrize(
    "context",
    [
        "Refunds take 5 working days after we receive the parcel at our main warehouse.",
        "<p>Refunds take <b>5&nbsp;working days</b> after we <a href='/x'>receive the parcel</a> at our main "
        "warehouse</p>",
        "REFUNDS take 5 work-\ning days  after we receive the parcel (https://shop.example/r) at our "
        "main ware\u00adhouse.",
        "Returns\n- Refunds take 5 working days after we receive the",
    ],
)
def test_a_quotation_is_matched_by_its_words(context):
    assert Quotation(QUOTE).is_in(context)


@pytest.mark.parametrize(
    ("quote", "context"),
    [
        (QUOTE, QUOTE.replace("**5", "**15")),
        (QUOTE, QUOTE.replace("take", "never take")),
        ("The lowest temperature is -5 degrees.", "The lowest temperature is 5 degrees."),
        ("The monthly fee for members is $1.5", "The monthly fee for members is $15"),
        ("The monthly fee for members is $15", "The monthly fee for members is €15"),
        ("The plug-in is written in C++ today", "The plug-in is written in C today"),
        ("No fee", "The piano feels new."),
        ("***", "Anything."),
    ],
)
def test_other_words_or_figures_are_no_match(quote, context):
    assert not Quotation(quote).is_in(context)


def test_a_quotation_that_is_cut_in_two_is_found_when_both_parts_are():
    quote = Quotation("The lock costs $6 a day.")
    assert quote.rank_in(["Hire\nBikes are $9. The lock costs", "Other.", "Hire\n$6 a day. Helmets are free."]) == 3
    assert quote.rank_in(["Hire\nBikes are $9. The lock costs", "Hire\n$60 a day."]) is None


def test_a_page_is_read_without_what_a_reader_does_not_see():
    script = '<script type="application/ld+json">\n{"answer": "30 days"}\n</script>\n'
    page = f'---\ntitle: "Returns: FAQ"\ndescription: 30 days\n---\n{script}<!-- old -->\nText.\n\n```html\n{script}```'
    assert visible(page) == ("Returns: FAQ", f"Text.\n\n```html\n{script}```")
    assert visible("---\nA rule above, and one below.\n---\nText.")[1].startswith("---\nA rule")
