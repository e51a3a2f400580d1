from statistics import fmean

import pytest
from scipy.stats import binomtest

from benchmarks import intervals
from harness.analysis import statistics


def test_intervals_cover_the_truth_as_often_as_they_claim():
    for name, found in intervals.coverages(trials=800).items():
        assert 0.94 <= fmean(found) <= 0.98, name
        assert min(found) >= 0.9, name


@pytest.mark.parametrize("goldens", [14, 50])
def test_equal_systems_raise_few_false_alarms(goldens):
    assert intervals.false_alarms(goldens, trials=600) <= 0.05


@pytest.mark.parametrize(("passes", "total"), [(5, 5), (0, 3), (12, 14)])
def test_a_pass_rate_gets_wilsons_interval(passes, total):
    ours, wilson = (
        statistics.mean_interval([1] * passes + [0] * (total - passes)),
        binomtest(passes, total).proportion_ci(method="wilson"),
    )
    assert (ours.low, ours.high) == pytest.approx((wilson.low, wilson.high))
    assert ours.high > ours.low


def test_the_paired_test_and_its_correction():
    assert statistics.paired_p([1] * 9 + [-1] + [0] * 30) == pytest.approx(binomtest(9, 10).pvalue)
    assert statistics.paired_p([0.1, 0.2, 0.3]) == 0.25
    assert statistics.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
