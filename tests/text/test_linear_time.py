"""The growth of each parser's time is a benchmark. These are the inputs that once took a minute or overflowed."""

import pytest

from benchmarks.parsers import PARSERS, hostile
from harness.metrics.replies import Result
from harness.text.code import Term, terms_of


@pytest.mark.parametrize("unit", ["\n", " ", "*", "```\n"])
def test_a_result_is_read_across_a_long_run_of_filler(unit):
    assert PARSERS["structured replies"](f"Denied. {unit * 200_000} R2 failed.") == Result(False, ("R2",))


def test_code_is_read_across_a_long_run_of_empty_lines():
    assert terms_of("kv.put(1)\n" + " \n" * 100_000 + "kv.drop(1)", "python") == [Term("put"), Term("drop")]


def test_a_long_run_of_spaces_loses_no_sentence():
    assert [item.text for item in PARSERS["statements"](hostile(" ", 320_000))] == [
        "It is approved.",
        "R2 failed twice.",
        "The end.",
    ]
