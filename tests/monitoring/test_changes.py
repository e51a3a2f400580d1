import numpy as np
import pytest

from benchmarks.monitor import alarm_rate
from harness.monitoring import mix
from harness.monitoring.changes import Observations, find_changes


def period(passed, total=200, sessions=None):
    return Observations.of(np.arange(total) < passed, np.arange(total) if sessions is None else sessions)


def verdicts(*periods, metric="pass_rate"):
    keys = [str(number) for number in range(len(periods))]
    changes = find_changes({metric: dict(zip(keys, periods, strict=True))}, keys, {"thumbs_down"})
    return [(change.period, change.verdict) for change in changes]


def test_steady_traffic_seldom_raises_an_alarm_and_a_fall_is_found():
    assert alarm_rate([0.83] * 4, 3, 200) <= 0.07
    assert alarm_rate([0.83, 0.83, 0.68], 1, 100) >= 0.8
    assert alarm_rate([0.83] * 4, 1, 50, hours=6, complaints=2, week=2000) >= 0.95


def test_a_fall_stays_an_alarm_until_it_is_mended():
    good, bad = period(170), period(110)
    assert verdicts(good, good, bad, bad, good, good) == [("2", "worse"), ("3", "worse"), ("4", "better")]
    assert verdicts(bad, good, bad) == [("1", "better"), ("2", "worse")]


def test_one_angry_session_is_no_change():
    one_user = np.where(np.arange(200) < 60, -1, np.arange(200))
    assert verdicts(period(4), period(64, sessions=one_user), metric="thumbs_down") == []
    assert verdicts(period(4), period(64), metric="thumbs_down") == [("1", "worse")]


def test_a_tiny_drift_in_a_huge_log_is_no_change():
    assert verdicts(period(400_000, 500_000), period(396_000, 500_000)) == []


def readings(**topics):
    """For each topic, how many traces passed and how many there were."""
    return [
        mix.TopicValue(name, number, float(number < passed))
        for name, (passed, total) in topics.items()
        for number in range(total)
    ]


@pytest.mark.parametrize(
    ("after", "is_mix", "topic"),
    [
        ({"easy": (90, 100), "hard": (30, 100)}, True, "hard"),
        ({"easy": (117, 130), "hard": (6, 20), "new": (0, 50)}, True, "new"),
        ({"easy": (114, 180), "hard": (6, 20)}, False, "easy"),
    ],
)
def test_a_changed_mix_is_told_from_a_worse_application(after, is_mix, topic):
    explanation = mix.explain(readings(easy=(162, 180), hard=(6, 20)), readings(**after), -0.24)
    assert (explanation.is_mix, explanation.topics[0]) == (is_mix, topic)


def test_a_fall_lasts_through_a_period_too_small_to_tell():
    def lasts(*periods):
        keys = [str(number) for number in range(len(periods))]
        return any(
            change.lasts for change in find_changes({"pass_rate": dict(zip(keys, periods, strict=True))}, keys, set())
        )

    good, bad = period(170), period(110)
    assert lasts(good, good, bad, period(4, 6)) and not lasts(good, good, bad, good)
