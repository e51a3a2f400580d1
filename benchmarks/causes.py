"""Whether the monitor's causes are right: `python -m benchmarks.causes FOLDER`.

FOLDER has the unpacked source archives of Click 8.1.7 and Flask 3.0.3, as `click` and `flask`. Their documentation is
the catalog. The questions and answers in `benchmarks/traffic` are model-written, with a cause planted in each topic.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import harness
from benchmarks.common import print_table, scratch
from benchmarks.monitor import TRAFFIC
from harness.records import Json
from harness.retrieval.keywords import Keywords
from harness.storage.files import write_lines

_PASSAGE = 900  # characters


def traces(topics: list[Json], docs: Path) -> Iterator[Json]:
    """Each trace has the passages of other pages that match it best, after its own where that was retrieved."""
    pages = {path.relative_to(docs).as_posix(): path.read_text() for path in sorted(docs.rglob("*.rst"))}
    passages = [
        (name, text[at : at + _PASSAGE]) for name, text in pages.items() for at in range(0, len(text), _PASSAGE)
    ]
    keywords = Keywords(text for _, text in passages)
    for topic in topics:
        for exchange in topic["exchanges"]:
            ranked = [passages[position] for position in keywords.search(exchange["question"], 60)]
            others = [text for name, text in ranked if name != topic["page"]]
            contexts = others[20:22] if topic["cause"] == "not_retrieved" else others[:2]
            if topic["cause"] not in ("not_retrieved", "not_in_catalog"):
                at = max(0, pages[topic["page"]].index(exchange["find"]) - _PASSAGE // 3)
                contexts[0] = pages[topic["page"]][at : at + _PASSAGE]
            shown = {"question": exchange["question"], "answer": exchange["answer"], "contexts": contexts}
            yield shown | {"thumbs_down": True}


def measured(name: str, docs: Path) -> list[object]:
    """A planted topic gets the cause of the monitor's topic that has most of its questions."""
    topics = json.loads((TRAFFIC / f"{name}.json").read_bytes())["topics"]
    with scratch(shared_cache=True) as folder:
        write_lines(folder / "log.jsonl", traces(topics, docs))
        found = harness.monitor("log.jsonl", workspace=folder, catalog=docs, sample=1).topics
    given = []
    for topic in topics:
        asked = {exchange["question"] for exchange in topic["exchanges"]}
        own = max(found, key=lambda other: len(asked.intersection(other.questions)))
        given += [own.cause == topic["cause"]] if own.cause not in (None, "unclear") else []
    commonest = Counter(topic["cause"] for topic in topics).most_common(1)[0][1]
    return [name, f"{len(given)} of {len(topics)}", f"{sum(given)} of {len(given)}", f"{commonest} of {len(topics)}"]


def main(folder: str, *names: str) -> None:
    lines = (measured(name, Path(folder, name, "docs").resolve()) for name in names or ("click", "flask"))
    print_table(["Documentation", "Topics given a cause", "Right", "Always the commonest cause"], lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
