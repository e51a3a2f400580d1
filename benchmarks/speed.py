"""The local judge's speed: `python -m benchmarks.speed DATA`, after `benchmarks.fitting`.

With LLAMA_SERVER and LLAMA_MODEL set, it also times ragas.
"""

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
from benchmarks.judge import held_out
from benchmarks.llama import llama_server
from harness.analysis.calibration import auroc, with_interval
from harness.models import hub
from harness.phase2.judges import statements
from harness.phase2.judges.local.features import ENTAILMENT_MODEL
from harness.phase2.judges.local.judge import LocalJudge
from harness.records import Json
from harness.storage.cache import Cache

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


def against_plain(rows: list[Json]) -> None:
    """Our accuracy is taken with weights that were fitted without each row, since the plain method has seen none."""
    (ours, _), (theirs, values) = scored(rows, "faithfulness"), plain(rows)
    print(f"faithfulness of {len(rows)} RAGTruth cases: {ours:.0f} s; plain fp32 {theirs:.0f} s, {theirs / ours:.1f}x")
    own = [1.0 if score.value is None else score.value for score in held_out(rows, "faithfulness")]
    labels, both = np.array([bool(row["label"]) for row in rows]), np.column_stack([own, values])
    gain = with_interval(
        lambda truth, given: auroc(truth, given[:, 0]) - auroc(truth, given[:, 1]),
        labels,
        both,
        [row["group"] for row in rows],
    )
    print(f"AUROC {auroc(labels, both[:, 0]):.3f}; plain fp32 {auroc(labels, both[:, 1]):.3f}")
    print("difference {value:+.3f} [{low:+.3f}, {high:+.3f}]".format(**gain), flush=True)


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
    against_plain(data.rows(folder / "ragtruth_qa.jsonl")[::2])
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
