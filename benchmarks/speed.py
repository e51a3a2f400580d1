"""The local judge's speed: `python -m benchmarks.speed DATA`. With LLAMA_SERVER and LLAMA_MODEL set, also ragas's."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import harness
from benchmarks import data
from benchmarks.calls import FIVE
from benchmarks.common import scratch
from benchmarks.llama import llama_server
from harness.analysis.calibration import auroc
from harness.models import hub
from harness.phase2.judges import statements
from harness.phase2.judges.local.features import ENTAILMENT_MODEL
from harness.phase2.judges.local.judge import LocalJudge
from harness.records import Json
from harness.storage.cache import Cache

_CASES = 30
judge = LocalJudge(Cache())
_ENCODERS = judge.reader.entailment, judge.reader.relevance, judge.reader.sentences


def scored(rows: list[Json], metrics: str, **options: Any) -> tuple[float, harness.Results]:
    """The seconds that phase 2 takes with nothing cached. By default the judge's models are already loaded."""
    for encoder in _ENCODERS:
        encoder.cache, encoder.seconds = Cache(), 0.0
    with scratch() as folder:
        file = data.write_rows(folder / "cases.jsonl", rows)
        start = time.perf_counter()
        results = harness.score(file, workspace=folder, metrics=metrics, **(options or {"judge": f"{__name__}:judge"}))
        return time.perf_counter() - start, results


def plain(rows: list[Json]) -> tuple[float, list[float]]:
    """Faithfulness from fp32 entailment of every claim against every context, in batches of like length."""
    tokenizer = hub.load(ENTAILMENT_MODEL, AutoTokenizer.from_pretrained)
    model = hub.load(ENTAILMENT_MODEL, AutoModelForSequenceClassification.from_pretrained, dtype=torch.float32)
    start, values = time.perf_counter(), []
    for row in rows:
        claims, entailed = [item.text for item in statements.split(row["response"])], []
        for context in row["retrieved_contexts"]:
            inputs = tokenizer(
                [context] * len(claims),
                claims,
                padding=True,
                truncation="only_first",
                max_length=512,
                return_tensors="pt",
            )
            with torch.inference_mode():
                entailed.append(model(**inputs).logits.softmax(1)[:, model.config.label2id["entailment"]].numpy())
        values.append(float((np.max(entailed, axis=0) > 0.5).mean()))
    return time.perf_counter() - start, values


def main(folder: Path) -> None:
    mtrag = data.rows(folder / "mtrag.jsonl")
    scored(mtrag[:1], FIVE)
    seconds, _ = scored(mtrag[::8], FIVE)
    inside = sum(encoder.seconds for encoder in _ENCODERS) / (seconds * judge.concurrency)
    print(
        (
            f"five metrics: {seconds / len(mtrag[::8]):.2f} s an MTRAG case, "
            f"{inside:.0%} of all cores' time inside the models"
        ),
        flush=True,
    )
    rows = data.rows(folder / "ragtruth_qa.jsonl")[::13][:_CASES]
    labels = np.array([bool(row["label"]) for row in rows])
    (ours, results), (theirs, values) = scored(rows, "faithfulness"), plain(rows)
    own = np.array([1.0 if (value := scores.value("faithfulness")) is None else value for scores in results.scores])
    print(f"faithfulness on {len(rows)} RAGTruth cases: {ours:.1f} s, AUROC {auroc(labels, own):.2f}")
    print(
        f"plain fp32: {theirs:.1f} s, AUROC {auroc(labels, np.array(values)):.2f}; {theirs / ours:.1f} times as long",
        flush=True,
    )
    if "LLAMA_MODEL" in os.environ:
        shortest = [min(mtrag, key=lambda row: len(str(row)))]  # ragas needs minutes even for this one
        ours, _ = scored(shortest, FIVE)
        with llama_server() as url:
            limits = {"judge.max_tokens": 250, "requests.timeout_s": 900, "requests.concurrency": 2}
            theirs, results = scored(shortest, FIVE, judge="ragas", judge_model="local", judge_base_url=url, set=limits)
        failed = sum(score.status == "error" for scores in results.scores for score in scores.scores.values())
        print(
            f"the shortest MTRAG case: {ours:.1f} s; ragas {theirs:.0f} s with {failed} errors; "
            f"{theirs / ours:.0f} times as long"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
