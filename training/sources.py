"""The rows that the readers learn from, and those that are held back from them."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from harness.records import Json, digest

CORPUS = Path(__file__).with_name("corpus")
WRITTEN = "written"
_HELD_BACK_SUBJECTS = 7  # one in so many
_PUBLIC = ("ragtruth_summary", "ragtruth_records", "finegrained_rlhf", "expertqa", "wice", "summedits", "begin")
_ALSO_MEASURED = ("ragtruth_records", "nq301", "evouna_nq", "squad2", "clapnq")


def is_held_back(source: str, row: Json) -> bool:
    """No reader sees these subjects of the corpus, or the last fold of a public set that is also measured."""
    if source == WRITTEN:
        return int(digest(row["group"]), 16) % _HELD_BACK_SUBJECTS == 0
    return source in _ALSO_MEASURED and data.fold(row["group"]) == data.HELD_BACK_FOLD


def written_rows(folder: Path) -> list[Json]:
    """The model-written corpus. One of its files quotes other people's passages, so it is kept with the public data."""
    paths = [*sorted(CORPUS.rglob("*.jsonl")), *folder.glob("train/written_more_real_passages.jsonl")]
    rows = [row for path in paths for row in data.rows(path)]
    return [row | {"retrieved_contexts": [row["context"]]} if "context" in row else row for row in rows]


def sources(folder: Path) -> Iterator[tuple[str, list[Json]]]:
    """Each source's name and rows. MTRAG, LFQA, MEMERAG, FinanceBench, RAGChecker and RAGTruth's test are in none."""
    yield WRITTEN, written_rows(folder)
    paths = [folder / f"train/{name}.jsonl" for name in _PUBLIC] + sorted(folder.glob("train/more/*.jsonl"))
    for path in (*paths, folder / "nq301.jsonl", folder / "evouna_nq.jsonl"):
        yield path.stem, data.rows(path)
    for name in ("squad2", "clapnq"):
        yield name, data.with_top_five(folder / name)
    yield "ragtruth_qa", data.ragtruth_for_fitting(folder)
    yield "declines", [row for row in data.rows(folder / "conversations/goldens.jsonl") if "sample_reply" in row]
