"""Trains the checker's adapter on a CPU: `python -m benchmarks.training.train DATA [multilingual]`.

It resumes where it stopped. The English checker's first stage has seen nothing of RAGTruth, NQ301 and EVOUNA, so it
shows how the checker does on a set that is new to it. The second stage goes on with those too. The last two add
claims as chatbots word them. The multilingual checker has one shorter stage, nearly all of it in English.
"""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import AutoModelForSequenceClassification

from benchmarks import data
from benchmarks.training import chats, labelled, languages, sums, synthetic
from benchmarks.training.examples import Example
from benchmarks.training.manners import Manners
from harness.judges.local.kits import KITS
from harness.judges.local.tasks import LABELS
from harness.models import hub
from harness.models.deberta import Classifier

FOLDER = data.CACHE.parent / "training"
_LAYERS, _RANK, _RATE = 8, 16, 5e-4
_PACE = (1, 1, 1, 0.5)  # each stage's share of the rate
_BATCH_TOKENS, _BATCHES_A_STEP, _MAX_TOKENS = 450, 4, 300
# How many examples of each source each stage takes.
MIX = {
    "facts": (1700, 1900, 900, 200),
    "answers": (300, 350, 120, 40),
    "rewordings": (220, 330, 150, 40),
    "roles": (1300, 1300, 800, 800),
    "replies": (600, 700, 300, 800),
    "squad": (200, 250, 80, 30),
    "clapnq": (120, 60, 40, 0),
    "summedits": (300, 350, 250, 60),
    "finegrained_rlhf": (500, 500, 650, 130),
    "expertqa": (100, 80, 120, 0),
    "wice": (120, 100, 60, 0),
    "begin": (300, 200, 100, 0),
    "ragtruth_summary": (0, 850, 1000, 200),
    "ragtruth_records": (0, 1200, 650, 130),
    "ragtruth_qa": (0, 170, 200, 40),
    "nq301": (0, 500, 400, 90),
    "evouna_nq": (0, 500, 400, 90),
    "chats": (0, 0, 4000, 900),
    "chat_answers": (0, 0, 750, 200),
    "antecedents": (0, 0, 300, 70),
    "workings": (0, 0, 600, 300),
}
MULTILINGUAL_MIX = {
    "scenes": (900,),
    "facts": (1100,),
    "answers": (300,),
    "rival_answers": (400,),
    "rewordings": (250,),
    "roles": (1100,),
    "replies": (550,),
    "squad": (150,),
    "clapnq": (100,),
    "finegrained_rlhf": (300,),
    "ragtruth_summary": (300,),
    "ragtruth_qa": (150,),
    "nq301": (300,),
    "evouna_nq": (250,),
}
Encoded = tuple[list[int], Example]


def sources(folder: Path) -> dict[str, Iterator[Example]]:
    manners = Manners(folder, Random(0))
    found = {
        "facts": synthetic.facts(Random(1)),
        "answers": synthetic.answers(Random(2)),
        "rewordings": synthetic.rewordings(Random(3)),
        "antecedents": synthetic.antecedents(Random(9)),
        "workings": sums.workings(Random(12)),
        "chats": chats.against_evidence(Random(10)),
        "chat_answers": chats.against_answers(Random(11)),
        "scenes": languages.scenes(Random(7)),
        "rival_answers": labelled.rival_answers(folder / "squad2", Random(8)),
        "roles": manners.roles(),
        "replies": manners.replies(),
        "squad": labelled.extracted(folder / "squad2", Random(4)),
        "clapnq": labelled.altered(folder / "clapnq", Random(5)),
        "ragtruth_qa": labelled.claims(data.ragtruth_for_fitting(folder), Random(6)),
    }
    for name in ("nq301", "evouna_nq"):
        found[name] = labelled.short_answers(data.rows(folder / f"{name}.jsonl"), Random(name))
    for path in sorted((folder / "train").glob("*.jsonl")):
        found[path.stem] = labelled.claims(data.rows(path), Random(path.stem))
    return found


def _steps(examples: list[Example], tokenizer: Any) -> list[list[list[Encoded]]]:
    """Batches of like length waste no padding, and a step of several batches still mixes the sources."""
    encoded = [(tokenizer.encode(*example.pair).ids, example) for example in examples]
    batches: list[list[Encoded]] = [[]]
    for item in sorted((item for item in encoded if len(item[0]) <= _MAX_TOKENS), key=lambda item: len(item[0])):
        if len(item[0]) * len(batches[-1]) > _BATCH_TOKENS - len(item[0]) / 2 or len(batches[-1]) == 8:
            batches.append([])
        batches[-1].append(item)
    Random(0).shuffle(batches)
    return [batches[start : start + _BATCHES_A_STEP] for start in range(0, len(batches), _BATCHES_A_STEP)]


def _loss(model: Classifier, batch: list[Encoded]) -> Any:
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids, _ in batch], batch_first=True)
    logits = model(ids, ids > 0).unflatten(-1, (len(LABELS), 3))
    own = logits[range(len(batch)), [list(LABELS).index(example.task) for _, example in batch]].log_softmax(-1)
    right = torch.tensor([[label in example.labels for label in LABELS[example.task]] for _, example in batch])
    return -own.masked_fill(~right, -1e4).logsumexp(-1).sum()


def main(folder: Path, kind: str = "english") -> None:
    torch.manual_seed(0)
    found, tokenizer = sources(folder), hub.tokenizer(KITS[kind].base)
    mix: Mapping[str, Sequence[int]] = MIX if kind == "english" else MULTILINGUAL_MIX
    stages = [
        _steps([example for name, counts in mix.items() for example in islice(found[name], counts[stage])], tokenizer)
        for stage in range(len(mix["facts"]))
    ]
    source = hub.load(KITS[kind].base, AutoModelForSequenceClassification.from_pretrained, dtype=torch.float32)
    model = Classifier(source, 3 * len(LABELS)).adapt(_LAYERS, _RANK)
    optimiser = torch.optim.AdamW(model.adapter().values(), _RATE, weight_decay=0.01)
    FOLDER.mkdir(parents=True, exist_ok=True)
    checkpoint, done = FOLDER / f"{kind}.pt", (0, 0)
    if checkpoint.exists():
        done, adapter, state = torch.load(checkpoint)
        model.load_state_dict(adapter, strict=False)
        optimiser.load_state_dict(state)
    for stage, steps in enumerate(stages, 1):
        print(
            f"stage {stage}: {sum(len(ids) for step in steps for batch in step for ids, _ in batch)} tokens", flush=True
        )
        losses, started = [], time.monotonic()
        for number, step in enumerate(steps, 1):
            if (stage, number) <= done:
                continue
            pace = min(number / 15, 1.0, 0.03 + 1.6 * (1 - number / len(steps)))
            optimiser.param_groups[0]["lr"] = _RATE * _PACE[stage - 1] * pace
            for batch in step:
                (loss := _loss(model, batch)).backward()
                losses.append(loss.item() / len(batch))
            torch.nn.utils.clip_grad_norm_(model.adapter().values(), 20.0)
            optimiser.step()
            optimiser.zero_grad()
            if number % 20 == 0 or number == len(steps):
                torch.save(((stage, number), model.adapter(), optimiser.state_dict()), checkpoint.with_suffix(".new"))
                checkpoint.with_suffix(".new").replace(checkpoint)
                weights = {name: value.detach().half() for name, value in model.adapter().items()}
                save_file(weights, FOLDER / f"{kind}-{stage}.safetensors")
                recent, seconds = losses[-80:], time.monotonic() - started
                print(f"{number}/{len(steps)} loss {sum(recent) / len(recent):.3f} at {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
