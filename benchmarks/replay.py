"""Measures the chat judges on a model that has no API here: `python -m benchmarks.replay FILE FOLDER [JUDGE...]`.

Prompts that have no reply yet are written to FOLDER/prompts.jsonl, without any label. Have a model answer them in
files named FOLDER/replies*.jsonl, each line with the prompt's `id` and its `reply`, and run the command again. That
takes two rounds, since one prompt is made from the reply to another. FILE's rows have `passes` or `label`.
"""

import json
import sys
import uuid
from pathlib import Path

from benchmarks import cases, data
from benchmarks.common import print_table
from harness.records import Json, digest
from tests.doubles.server import Raw, Server, completion, prompt_of

_STAND_IN = "It is so."  # what the server writes where it has no reply


class Replay:
    def __init__(self, folder: Path) -> None:
        recorded = (row for path in sorted(folder.glob("replies*.jsonl")) for row in data.rows(path))
        self.replies = {row["id"]: row["reply"] for row in recorded}
        self.unanswered: dict[str, Json] = {}

    def __call__(self, request: Json) -> Raw | None:
        instructions, content = (message["content"] for message in request["messages"][:2])
        name = digest(instructions, content, length=8)
        if name in self.replies:
            return completion(json.dumps(self.replies[name]))
        if _STAND_IN not in prompt_of(request):
            self.unanswered[name] = {"id": name, "instructions": instructions, "data": json.loads(content)}
        return None


def main(file: Path, folder: Path, judges: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    replay = Replay(folder)
    with Server(replay) as server:
        # A new name for each try keeps the stand-in replies of an earlier one out of the cache.
        chat = {"judge_model": uuid.uuid4().hex, "judge_base_url": server.url}
        lines = [cases.line(file, judge=judge, **chat) for judge in judges]
    prompts = data.write_rows(folder / "prompts.jsonl", [replay.unanswered[name] for name in sorted(replay.unanswered)])
    if replay.unanswered:
        print(f"{len(replay.unanswered)} prompts in {prompts} need a reply.")
    else:
        print_table(cases.COLUMNS, lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or ["llm", "cascade"])
