"""Measures `goldens generate` by replay: `python -m benchmarks.drafts DOCUMENTS FOLDER [COUNT]`.

Prompts are answered in FOLDER as for `benchmarks.replay`. Once all are, the queued drafts are written to
FOLDER/drafts.jsonl. Have another model review them, and write `id` and `keep` to FOLDER/review.jsonl.
"""

import json
import sys
from pathlib import Path

from benchmarks import data
from benchmarks.common import scratch
from benchmarks.replay import Replay
from harness.planning.engine import working
from harness.planning.plan import plan_of
from harness.planning.spec import RunSpec
from harness.review.service import Review
from tests.doubles.server import Server, prompt_of

_SEED = 1  # the prompts were revised on the sections that the seed 0 picks


def main(documents: Path, folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    replay = Replay(folder)
    with Server(replay) as server, scratch() as workspace:
        writer = {"model": "replay", "base_url": server.url, "set": {"seed": _SEED}}
        plan = plan_of(RunSpec.of({"workspace": workspace, "catalog": documents.resolve()} | writer))
        with working(plan) as context:
            review = Review(plan, context)
            result = review.generate(count)
            drafts = [candidate.to_json() for candidate in review.candidates()]
    if replay.unanswered:
        prompts = data.write_rows(folder / "prompts.jsonl", list(replay.unanswered.values()))
        print(f"{len(replay.unanswered)} prompts in {prompts} need a reply.")
        return
    data.write_rows(folder / "drafts.jsonl", drafts)
    characters = sum(len(prompt_of(request)) for request in server.requests)
    print(json.dumps(result), f"{len(server.requests)} calls, {characters} characters of prompts.", sep="\n")
    if (reviewed := folder / "review.jsonl").exists():
        kept = {row["id"] for row in data.rows(reviewed) if row["keep"]}
        print(f"The review keeps {sum(draft['id'] in kept for draft in drafts)} of {len(drafts)}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 24)
