import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from harness.retrieval.ranking import best


@given(st.lists(st.integers(-3, 40), min_size=1, max_size=200), st.integers(1, 12))
def test_the_best_few_are_the_head_of_a_full_stable_sort(scores, count):
    expected = sorted(enumerate(scores), key=lambda item: -item[1])[:count]
    assert list(best(np.array(scores, dtype=np.float32), count).items()) == expected
