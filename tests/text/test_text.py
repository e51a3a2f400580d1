import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.text.detection import is_foreign
from harness.text.phrases import has_phrase
from harness.text.quotations import Quotation
from harness.text.sentences import sentences


@pytest.mark.parametrize(
    ("text", "phrase", "found"),
    [
        ("Use a reranker", "rerank", True),
        ("Use a prereranker", "rerank", False),
        ("within 130 days", "30 days", False),
        ("within 30  DAYS.", "30 days", True),
        ("it costs $899.", "899", True),
        ("it costs $899.00", "$899", True),
        ("it costs $899.99", "$899", False),
        ("it costs $1,899", "899", False),
        ("about 1.5 hours", "5 hours", False),
        ("has 16 GB", "16GB", True),
        ("don’t", "don't", True),
        ("a C++ tool", "c++", True),
        ("价格是899美元", "美元", True),
        ("anything", " ", False),
    ],
)
def test_a_phrase_matches_from_a_words_start_and_numbers_match_whole(text, phrase, found):
    assert has_phrase(text, phrase) is found


@given(st.text(st.sampled_from('ab. ?!"(A1,;'), max_size=600))
def test_splitting_sentences_drops_no_text(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


def test_a_quotation_is_found_wherever_the_chunks_cut_it():
    words = [
        "the",
        "north",
        "gate",
        "opens",
        "at",
        "dawn",
        "on",
        "market",
        "days",
        "and",
        "closes",
        "when",
        "the",
        "last",
        "cart",
        "has",
        "left",
    ]
    quotation = Quotation(" ".join(words))
    for cut in range(1, len(words)):
        chunks = "Gates\nIn summer " + " ".join(words[:cut]), "Gates\n" + " ".join(words[cut:]) + " for home"
        assert any(map(quotation.is_in, chunks))
    assert not quotation.is_in("the south gate opens at dawn on market days and closes when the last cart has left")


@pytest.mark.parametrize(
    "text", ["Der Kocher kostet heute 49 Euro.", "La bouilloire coûte 49 euros.", "水壶的价格是49美元。"]
)
def test_other_languages_are_noticed(text):
    assert is_foreign(text)


@pytest.mark.parametrize(
    "text", ["$49.99", "Ludwig van Beethoven", "hw much ram dose the probok air hav", "It is a café."]
)
def test_names_figures_and_typos_are_not_foreign(text):
    assert not is_foreign(text)
