"""Measures `compare --prefer` by replay: `python -m benchmarks.preference PAIRS FOLDER [COUNT]`.

PAIRS is RAGChecker's set, in which two annotators each rate `response_b` against `response_a`. Prompts are answered in
FOLDER as for `benchmarks.replay`. A verdict agrees with an annotator if both prefer the same answer, or both neither.
"""

import sys
from pathlib import Path
from statistics import fmean

from benchmarks import data
from benchmarks.common import print_table, scratch
from benchmarks.replay import Replay
from harness.comparing.preference import Pair, judge
from harness.planning.engine import working
from harness.planning.plan import plan_of
from harness.planning.spec import RunSpec
from harness.records import Json, TestCase, digest
from tests.doubles.server import Server


def pair_of(row: Json) -> Pair:
    asked = {name: row[name] for name in ("id", "user_input", "reference")}
    first, second = (TestCase.model_validate(asked | {"response": row[side]}) for side in ("response_a", "response_b"))
    return Pair(first, second)


def line(name: str, compared: list[tuple[int, int]]) -> list[str]:
    decided = [given == person for given, person in compared if given and person]
    return [name, f"{fmean(given == person for given, person in compared):.2f}", f"{sum(decided)} of {len(decided)}"]


def main(file: Path, folder: Path, count: int) -> None:
    rows = sorted(data.rows(file), key=lambda row: digest(row["id"]))[:count]
    pairs, replay = list(map(pair_of, rows)), Replay(folder)
    with Server(replay) as server, scratch() as workspace:
        spec = RunSpec(workspace=workspace, judge="llm", judge_model="replay", judge_base_url=server.url)
        with working(plan_of(spec)) as context:
            judge(pairs, context)
    if replay.unanswered:
        folder.mkdir(parents=True, exist_ok=True)
        prompts = data.write_rows(
            folder / "prompts.jsonl", [replay.unanswered[name] for name in sorted(replay.unanswered)]
        )
        print(f"{len(replay.unanswered)} prompts in {prompts} need a reply.")
        return
    people = [[(rating > 0) - (rating < 0) for rating in row["b_preferred"]] for row in rows]
    rated = [(pair, person) for pair, own in zip(pairs, people, strict=True) for person in own]
    lines = [
        line("`--prefer`", [(pair.gain or 0, person) for pair, person in rated]),
        line("The longer wins", [(pair.longer, person) for pair, person in rated]),
        line("The other annotator", [(own[0], own[1]) for own in people]),
    ]
    print_table(["Verdict of", "Agrees with an annotator", "Where both prefer one"], lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 60)
