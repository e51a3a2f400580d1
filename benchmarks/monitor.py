"""The monitor's false alarms and power, its topics, its scale, and a log with three things hidden in it.

`python -m benchmarks.monitor alarms`, `topics DATA`, `scale [TRACES]`, or `trial FOLDER`. The questions and answers in
`benchmarks/traffic` are model-written.
"""

import json
import resource
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import numpy as np

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch, timed_command
from harness.config.schema import ENGLISH_EMBEDDER
from harness.models.encoder import SentenceEncoder
from harness.monitoring import terminal
from harness.monitoring.changes import Observations, find_changes
from harness.monitoring.traffic import COUNTED
from harness.records import Json
from harness.storage.cache import Cache
from harness.storage.files import write_lines

TRAFFIC = Path(__file__).with_name("traffic")
_START = datetime(2026, 11, 2)


def simulated_period(random: np.random.Generator, rate: float, session_size: float) -> dict[str, Observations]:
    """200 traces. A session has a quality of its own, so its messages tend to pass or fail together."""
    sessions = np.repeat(np.arange(200), random.geometric(1 / session_size, 200))[:200]
    passed = random.random(200) < random.beta(2 * rate, 2 * (1 - rate), 200)[sessions]
    values = {
        "pass_rate": passed,
        "faithfulness": np.where(passed, 1, random.uniform(0.3, 1, 200)),
        "answer_relevancy": random.beta(8, 1, 200),
        "context_relevance": random.binomial(3, 0.6, 200)[sessions] / 3,
        "thumbs_down": random.random(200) < np.where(passed, 0.02, 0.2),
        "errors": random.random(200) < 0.01,
        "declines": ~passed & (random.random(200) < 0.3),
        "latency_s": random.lognormal(0, 0.6, 200) * random.lognormal(0, 0.4, 200)[sessions],
        "cost": random.lognormal(-6, 0.5, 200),
    }
    return {name: seen for name, own in values.items() if (seen := Observations.of(own, sessions))}


def alarm_rate(rates: list[float], session_size: float, runs: int, *, last_only: bool) -> float:
    """The share of runs that report a worse last period, or else any change at all."""
    random, keys, alarms = np.random.default_rng(0), [str(number) for number in range(len(rates))], 0
    for _ in range(runs):
        periods = [simulated_period(random, rate, session_size) for rate in rates]
        series = {name: {key: own[name] for key, own in zip(keys, periods, strict=True)} for name in periods[0]}
        changes = find_changes(series, keys, {*COUNTED, "declines"})
        alarms += any(not last_only or (item.verdict, item.period) == ("worse", keys[-1]) for item in changes)
    return alarms / runs


def alarms() -> None:
    def line(periods: int, size: float) -> list[object]:
        steady = alarm_rate([0.83] * periods, size, 1000, last_only=False)
        falls = (alarm_rate([rate] * (periods - 1) + [rate - 0.15], size, 1000, last_only=True) for rate in (0.83, 0.6))
        return [periods, size, *(f"{share:.1%}" for share in (steady, *falls))]

    columns = ["Periods", "Traces a session", "Any change, when steady", "Found: 0.83 to 0.68", "Found: 0.60 to 0.45"]
    print_table(columns, (line(periods, size) for size in (1, 3) for periods in (2, 8, 20)))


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


def main(what: str, given: str = "1000000") -> None:
    if what == "alarms":
        alarms()
    elif what == "topics":
        paths = [Path(given, "topics.jsonl"), *sorted(TRAFFIC.glob("*.jsonl"))]
        print_table(["Questions (topics)", "Ours", "MiniLM, average linkage"], map(topic_agreement, paths))
    elif what == "scale":
        print_table(["Traces", "Time", "Peak memory"], map(scale, (int(given) // 10, int(given))))
    else:
        trial(Path(given))


if __name__ == "__main__":
    main(*sys.argv[1:])
