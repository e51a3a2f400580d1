"""The public data sets, as test cases. The folder that holds them is every benchmark's argument."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from harness.config.schema import ENGLISH_EMBEDDER
from harness.models.encoder import SentenceEncoder
from harness.records import Json, digest
from harness.storage.cache import Cache
from harness.text.words import terms

FOLDS, HELD_BACK_FOLD = 5, 4
CACHE = Path(".harness/cache.sqlite")


def rows(path: Path) -> list[Json]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_rows(path: Path, records: list[Json]) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def fold(group: Any) -> int:
    """Rows of one group share a fold, in every set."""
    return int(digest(str(group)), 16) % FOLDS


def ragtruth_for_fitting(folder: Path) -> list[Json]:
    """RAGTruth's question answering, without the questions of the official test."""
    tested = {row["group"] for row in rows(folder / "ragtruth_official.jsonl")}
    return [row for row in rows(folder / "ragtruth_qa.jsonl") if row["group"] not in tested]


def with_top_five(folder: Path) -> list[Json]:
    """Answerable goldens with BM25's top five passages; `known` marks the one that the answer came from."""
    import bm25s

    catalog = rows(folder / "catalog.jsonl")
    texts = [f"{entry['title']}\n{entry['text']}" for entry in catalog]
    index = bm25s.BM25()
    index.index([terms(text) for text in texts], show_progress=False)
    cases = []
    for golden in rows(folder / "goldens.jsonl"):
        if golden.get("reference") and (query := terms(golden["user_input"])):
            top = np.argsort(-index.get_scores(query), kind="stable")[:5]
            known = [catalog[position]["id"] in golden["reference_context_ids"] for position in top]
            contexts = [texts[position] for position in top]
            cases.append(golden | {"retrieved_contexts": contexts, "known": known, "also_correct": []})
    return cases


def near_topic_answers(folder: Path) -> list[Json]:
    """Each CLAPNQ question with its own answer (label 1) and with that of the nearest other question (label 0)."""
    goldens = [golden for golden in rows(folder / "clapnq/goldens.jsonl") if golden.get("reference")]
    encoder = SentenceEncoder(ENGLISH_EMBEDDER, Cache(CACHE))
    vectors = np.array([encoder.vector(golden["user_input"]) for golden in goldens])
    cases = []
    for golden, nearness in zip(goldens, vectors @ vectors.T, strict=True):
        others = (goldens[index] for index in np.argsort(-nearness))
        near = next(other for other in others if other["reference_context_ids"] != golden["reference_context_ids"])
        for label, answer in ((1, golden), (0, near)):
            shared = {"group": golden["group"], "user_input": golden["user_input"], "label": label}
            cases.append(shared | {"id": f"{golden['id']}-{label}", "response": answer["reference"]})
    return cases


def ragchecker_sides(folder: Path) -> list[Json]:
    """Two cases for each pair, a then b. `preferred` is the annotators' mean preference for b."""
    return [
        {key: pair[key] for key in ("group", "user_input", "reference")}
        | {"id": f"{pair['id']}-{side}", "response": pair[f"response_{side}"]}
        | {"preferred": float(np.mean(pair["b_preferred"]))}
        for pair in rows(folder / "ragchecker_pairs.jsonl")
        for side in "ab"
    ]
