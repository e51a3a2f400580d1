"""The monitor's false alarms and power, its topics, its scale, and a log with three things hidden in it.

`python -m benchmarks.monitor alarms`, `topics DATA`, `scale [TRACES]`, or `trial FOLDER`. The questions and answers in
`benchmarks/traffic` are model-written.
"""

import json
import resource
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from random import Random

import numpy as np

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch, timed_command
from harness.config.schema import ENGLISH_EMBEDDER
from harness.models.encoder import SentenceEncoder
from harness.monitoring import terminal
from harness.monitoring.changes import Change, Observations, find_changes
from harness.monitoring.traffic import COUNTED
from harness.records import Json
from harness.storage.cache import Cache
from harness.storage.files import write_lines

TRAFFIC = Path(__file__).with_name("traffic")
_START = datetime(2026, 11, 2)


def simulated_period(
    random: np.random.Generator, rate: float, session_size: float, traces: int = 200, complaints: float = 1.0
) -> dict[str, Observations]:
    """Up to 200 of the traces are scored. A session has a quality of its own, so its messages tend to fail together.

    `complaints` multiplies the chance of a thumbs-down.
    """
    sessions = np.repeat(np.arange(traces), random.geometric(1 / session_size, traces))[:traces]
    passed = random.random(traces) < random.beta(2 * rate, 2 * (1 - rate), traces)[sessions]
    judged = {
        "pass_rate": passed,
        "faithfulness": np.where(passed, 1, random.uniform(0.3, 1, traces)),
        "answer_relevancy": random.beta(8, 1, traces),
        "context_relevance": random.binomial(3, 0.6, traces)[sessions] / 3,
        "declines": ~passed & (random.random(traces) < 0.3),
    }
    counted = {
        "thumbs_down": random.random(traces) < complaints * np.where(passed, 0.02, 0.2),
        "errors": random.random(traces) < 0.01,
        "latency_s": random.lognormal(0, 0.6, traces) * random.lognormal(0, 0.4, traces)[sessions],
        "cost": random.lognormal(-6, 0.5, traces),
    }
    scored = random.permutation(traces)[:200]
    observed = {name: Observations.of(own[scored], sessions[scored]) for name, own in judged.items()}
    observed |= {name: Observations.of(own, sessions) for name, own in counted.items()}
    return {name: seen for name, seen in observed.items() if seen}


def changes_in(periods: list[dict[str, Observations]]) -> list[Change]:
    keys = [str(number) for number in range(len(periods))]
    series = {name: {key: own[name] for key, own in zip(keys, periods, strict=True)} for name in periods[0]}
    return find_changes(series, keys, {*COUNTED, "declines"})


def alarm_rate(
    rates: list[float], session_size: float, runs: int, *, hours: float = 168, complaints: float = 1.0, week: int = 200
) -> float:
    """The share of jobs that exit with 1, `hours` after the last of some whole weeks began a new one.

    The new week goes as the last whole one did. With 168 hours there is none. `complaints` is for those two weeks.
    """
    random, alarms = np.random.default_rng(0), 0
    for _ in range(runs):
        periods = [simulated_period(random, rate, session_size, week) for rate in rates[:-1]]
        periods.append(simulated_period(random, rates[-1], session_size, week, complaints))
        if young := round(week * (hours % 168) / 168):
            periods.append(simulated_period(random, rates[-1], session_size, young, complaints))
        alarms += any(change.lasts for change in changes_in(periods))
    return alarms / runs


def alarms(runs: int = 300) -> None:
    def line(weeks: int, when: str, hours: float) -> list[object]:
        rate = partial(alarm_rate, session_size=3, runs=runs, hours=hours, week=2000)
        steady = [0.83] * weeks
        shares = rate(steady), rate(steady, complaints=2), rate([*steady[1:], 0.68])
        return [weeks, when, *(f"{share:.1%}" for share in shares)]

    jobs = {"Monday 06:00": 6, "Thursday noon": 84, "Sunday night": 168}
    columns = ["Whole weeks", "The job runs", "Alarms, when steady", "Thumbs-down doubles", "0.83 falls to 0.68"]
    print_table(columns, (line(weeks, *job) for weeks in (2, 8, 20) for job in jobs.items()))


def topic_agreement(path: Path) -> list[str]:
    from scipy.cluster.hierarchy import fcluster, linkage
    from sklearn.metrics import adjusted_rand_score

    rows = [{"user_input": row.get("question", "")} | row for row in data.rows(path)]
    with scratch(shared_cache=True) as folder:
        write_lines(folder / "log.jsonl", [{"question": row["user_input"], "answer": "Yes."} for row in rows])
        topics = harness.monitor("log.jsonl", workspace=folder, metrics="none")["topics"]
    topic_of = {question.strip(): topic["id"] for topic in topics for question in topic["questions"]}
    ours = [topic_of.get(row["user_input"].strip(), row["user_input"]) for row in rows]
    encoder = SentenceEncoder(ENGLISH_EMBEDDER, Cache(data.CACHE))
    plain = fcluster(linkage([encoder.vector(row["user_input"]) for row in rows], "average", "cosine"), 0.6, "distance")
    truth = [row["topic"] for row in rows]
    figures = (f"{adjusted_rand_score(truth, labels):.2f} ({len(set(labels))})" for labels in (ours, plain))
    return [f"{path.stem} ({len(set(truth))})", *figures]


def traffic(weeks: int, per_week: int, *, hides: bool, seed: int = 0) -> Iterator[Json]:
    """A bike-hire assistant's log. With `hides`, a topic is new in week 3, and the last week's release invents."""
    material, random = json.loads((TRAFFIC / "bikes.json").read_bytes()), Random(seed)
    pages = material["pages"]
    for week in range(weeks):
        is_bad = hides and week == weeks - 1
        topics = [topic for topic in material["topics"] if topic["role"] != "new" or week >= 2 or not hides]
        for number in range(per_week):
            topic = random.choice(topics)
            exchange, is_wrong = random.choice(topic["exchanges"]), random.random() < (0.35 if is_bad else 0.04)
            is_wrong = is_wrong and bool(topic["page"])
            beside = Random(exchange["question"]).sample(sorted(pages.keys() - {topic["page"]}), 2)
            yield {
                "timestamp": (_START + timedelta(weeks=week + number / per_week)).isoformat(),
                "session_id": f"{week}-{number * 3 // 4}",
                "version": "1.5" if is_bad else "1.4",
                "question": exchange["question"],
                "answer": exchange["bad" if is_wrong else "good"],
                "contexts": [pages[name] for name in (topic["page"] or beside[1], beside[0])],
                "thumbs_down": random.random() < (0.3 if is_wrong or not topic["page"] else 0.02),
                "latency_s": round(random.lognormvariate(0.3, 0.4), 2),
            }


def trial(folder: Path) -> None:
    pages = json.loads((TRAFFIC / "bikes.json").read_bytes())["pages"]
    entries = [
        {"id": name, "title": text.partition("\n")[0], "text": text.partition("\n")[2]} for name, text in pages.items()
    ]
    write_lines(folder / "catalog.jsonl", entries)
    write_lines(folder / "log.jsonl", traffic(6, 600, hides=True))
    terminal.summary(harness.monitor("log.jsonl", workspace=folder, catalog="catalog.jsonl"))


def scale(traces: int) -> list[str]:
    """Every question differs, as in a real log."""
    with scratch() as folder:
        rows = enumerate(traffic(10, traces // 10, hides=False))
        with (folder / "log.jsonl").open("w", encoding="utf-8") as log:
            for number, row in rows:
                different = {name: f"{row[name]} (#{number})" for name in ("question", "answer")}
                log.write(json.dumps(row | different) + "\n")
        seconds = timed_command(folder, "monitor", "log.jsonl", "--metrics", "none")
    return [f"{traces:,}", f"{seconds:.0f} s", f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB"]


def main(what: str, given: str = "100000") -> None:
    if what == "alarms":
        alarms()
    elif what == "topics":
        paths = [Path(given, "topics.jsonl"), *sorted(TRAFFIC.glob("*.jsonl"))]
        print_table(["Questions (topics)", "Ours", "MiniLM, average linkage"], map(topic_agreement, paths))
    elif what == "scale":
        print_table(["Traces", "Time", "Peak memory"], [scale(int(given))])
    else:
        trial(Path(given))


if __name__ == "__main__":
    main(*sys.argv[1:])
