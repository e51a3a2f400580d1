"""Fits the weights that follow the checker: `python -m benchmarks.training.fit DATA [multilingual] [DECISION...]`.

It uses fold 3, which the checker was not trained on, and claims made by script with new seeds.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from random import Random
from typing import TypeVar

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import data
from benchmarks.training import chats, labelled, synthetic
from benchmarks.training.examples import SUPPORTED
from benchmarks.training.manners import Manners
from harness.judges.base import Brief, Verify
from harness.judges.local import claims
from harness.judges.local.judge import CaseReader, Readers
from harness.judges.local.kits import KITS
from harness.judges.local.passages import Evidence
from harness.judges.local.verdicts import Features
from harness.judges.local.weights import Logistic, Weights
from harness.models import hub
from harness.records import Json
from harness.storage.cache import Cache

_EVEN = 30
_OVERLAP = 2  # how much more word overlap counts than it would be fitted to: unlike the checker, it holds up elsewhere
T = TypeVar("T")
Sample = tuple[Features, bool]
Weighted = tuple[list[Sample], float, float]  # with how much its good samples count in all, and its bad ones


def _each(items: Iterable[T], work: Callable[[T], list[Sample]]) -> list[Sample]:
    with ThreadPoolExecutor(hub.cores()) as pool:
        return [sample for samples in pool.map(work, items) for sample in samples]


def _fold(rows: list[Json], most: int) -> list[Json]:
    own = [row for row in rows if data.fold(row["group"]) == 3]
    return Random(0).sample(own, min(most, len(own)))


def logistic(sources: Sequence[Weighted], *, evenly: bool = False) -> Logistic:
    """A feature may only push the way that its name says; one that the data would turn round is left out.

    With `evenly`, a strong penalty spreads the weight over the features, and a second fit restores its scale. The
    checker is better on text like its training data than elsewhere, so a plain fit would lean on it too much.
    """
    samples = [sample for own, _, _ in sources for sample in own]
    counts = np.array(
        [
            (good if label else bad) / sum(other == label for _, other in own)
            for own, good, bad in sources
            for _, label in own
        ]
    )
    counts *= len(counts) / counts.sum()
    names, labels = list(samples[0][0]), [label for _, label in samples]
    while True:
        rows = np.array([[features[name] for name in names] for features, _ in samples])
        spread = np.maximum(rows.std(axis=0), 0.2) if evenly else 1.0
        model = LogisticRegression(C=_EVEN / len(rows) if evenly else 5, max_iter=1000).fit(
            rows / spread, labels, counts
        )
        found = model.coef_[0] / spread
        if evenly:
            found *= [_OVERLAP if "cover" in name else 1 for name in names]
            model = LogisticRegression(C=100).fit((rows @ found)[:, None], labels, counts)
            found *= model.coef_[0, 0]
        weights = dict(zip(names, found.round(3).tolist(), strict=True))
        against = ("missing", "contradiction")
        wrong = [
            name for name in names if name not in ("size", "full") and (weights[name] > 0) == name.startswith(against)
        ]
        if not wrong:
            return Logistic(bias=round(float(model.intercept_[0]), 3), weights=weights)
        names.remove(max(wrong, key=lambda name: abs(weights[name])))


class Fitting:
    def __init__(self, folder: Path, judge: Readers) -> None:
        self.folder, self.judge = folder, judge
        train = folder / "train"
        self.long = [
            _fold(data.ragtruth_for_fitting(folder), 40) + _fold(data.rows(train / "ragtruth_summary.jsonl"), 70),
            _fold(data.rows(train / "ragtruth_records.jsonl"), 40),
            _fold(data.rows(train / "finegrained_rlhf.jsonl"), 60),
        ]

    def _reader(self, question: str) -> CaseReader:
        return CaseReader(Brief(question, "", (), (), ()), self.judge)

    def _claims(self, question: str, ask: Verify, label: bool) -> list[Sample]:
        measured = self._reader(question).measured(ask)
        return [(item.features, label) for _, item in measured if item.features and (label or len(measured) == 1)]

    def _marked(self, row: Json) -> list[Sample]:
        labels = {item.end: good for item, _, good in labelled.marked(row)}
        measured = self._reader(row["user_input"]).measured(Verify(row["response"], row["retrieved_contexts"]))
        return [(found.features, labels[item.end]) for item, found in measured if found.features and item.end in labels]

    def _chatty(self) -> list[tuple[str, Verify, bool]]:
        """Claims as chatbots word them, each true and false, among the evidence of other scenes."""
        rng, made = Random(14), []
        for scene in chats.scenes(for_fitting=True):
            contexts = rng.sample([scene.evidence, *(other[1] for other in scene.neighbours[:2])], 3)
            for template in rng.sample(scene.said, 2):
                wrong = [(text, False) for text, _ in chats.falsehoods(template)]
                for text, label in [(chats.worded(template), True), *rng.sample(wrong, min(len(wrong), 1))]:
                    made.append((scene.question, Verify(text, contexts, "reference"), label))
        return made

    def evidence(self) -> Logistic:
        rng, made = Random(10), []
        for _ in range(260):
            world, about_rule = synthetic.World(rng), rng.random() < 0.3
            context = world.evidence(about_rule)
            question, claim, labels = world.rule_claim() if about_rule else world.fact_claim()
            made.append((question, Verify(claim, [context], "reference"), labels == SUPPORTED))
        reworded = [
            (question, Verify(claim, [context], "reference"), index < 2)
            for question, context, *said in synthetic.REWORDINGS
            for index, claim in enumerate(said)
        ]
        manners = Manners(self.folder, rng)
        stray = [
            (question, Verify(example.pair[0], [context], "reference"), False)
            for (question, context, *_), example in zip(synthetic.REWORDINGS * 3, manners.roles(), strict=False)
        ]
        return logistic(
            [(_each(stray, lambda item: self._claims(*item)), 0, 0.5)]
            + [
                (_each(rows, self._marked), 0.78 * share, 0.22 * share)
                for rows, share in zip(self.long, (2, 1, 1), strict=True)
            ]
            + [(_each(items, lambda item: self._claims(*item)), 0.7, 0.3) for items in (made, reworded)]
            + [(_each(self._chatty(), lambda item: self._claims(*item)), 1.4, 0.6)],
            evenly=True,
        )

    def answer(self) -> Logistic:
        def real(row: Json) -> list[Sample]:
            references = [row["reference"], *row["also_correct"]]
            found = [
                sample
                for text in references
                for sample in self._claims(
                    row["user_input"], Verify(text, [row["response"]], "reference", "answer"), bool(row["label"])
                )
            ]
            return [max(found, key=lambda sample: sample[0]["support"])] if len(found) == len(references) else []

        reworded = [
            (question, Verify(claim, [context], "reference", "answer"), index < 2)
            for question, context, *said in synthetic.REWORDINGS[::2]
            for index, claim in enumerate(said)
        ]
        rng = Random(15)
        chatty = [
            (scene.question, Verify(reference, [response], "reference", "answer"), gives)
            for scene in chats.scenes(for_fitting=True) * 2
            for reference, response, gives in [chats.two_answers(scene, rng)]
        ]
        sets = [_fold(data.rows(self.folder / f"{name}.jsonl"), 200) for name in ("nq301", "evouna_nq")]
        return logistic(
            [
                *((_each(rows, real), 0.6, 0.4) for rows in sets),
                (_each(reworded, lambda item: self._claims(*item)), 0.3, 0.3),
                (_each(chatty, lambda item: self._claims(*item)), 0.6, 0.4),
            ]
        )

    def whole(self) -> Logistic:
        def sample(row: Json) -> list[Sample]:
            reader, ask = self._reader(row["user_input"]), Verify(row["response"], row["retrieved_contexts"])
            found = reader.finding(ask).claims
            return [(reader.whole(ask, found), bool(row["label"]))] if found else []

        reworded = [
            {"user_input": question, "retrieved_contexts": [context], "response": claim, "label": index < 2}
            for question, context, *said in synthetic.REWORDINGS
            for index, claim in enumerate(said)
        ]
        rng, padded = Random(12), []
        for label in (True, False) * 30:
            parts = rng.sample(synthetic.REWORDINGS, rng.randint(4, 6))
            said = [parts[0][2 if label else rng.choice([4, 5])], *(rng.choice(part[2:4]) for part in parts[1:])]
            contexts, response = [part[1] for part in parts], " ".join(rng.sample(said, len(said)))
            padded.append({"user_input": "", "retrieved_contexts": contexts, "response": response, "label": label})
        shares = (2, 0.5, 0.5, 1, 1)
        return logistic(
            [
                (_each(rows, sample), 0.58 * share, 0.42 * share)
                for rows, share in zip([*self.long, reworded, padded], shares, strict=True)
            ],
            evenly=True,
        )

    def usefulness(self) -> Logistic:
        def samples(row: Json) -> list[Sample]:
            reference = claims.of_reference(row["reference"], row["user_input"])
            return [
                (self.judge.relevance.of_context(reference, Evidence([text]), row["user_input"]), known)
                for text, known in zip(row["retrieved_contexts"], row["known"], strict=True)
            ]

        sets = [_fold(data.with_top_five(self.folder / name), 80) for name in ("squad2", "clapnq")]
        return logistic([(_each(rows, samples), 0.4, 0.6) for rows in sets])

    def bearing(self) -> Logistic:
        def samples(row: Json) -> list[Sample]:
            contexts = zip(row["retrieved_contexts"], row["known"], strict=True)
            return [
                (self.judge.relevance.of_passage(Evidence([text]), row["user_input"]), known)
                for text, known in contexts
            ]

        sets = [_fold(data.with_top_five(self.folder / name), 80) for name in ("squad2", "clapnq")]
        return logistic([(_each(rows, samples), 0.5, 0.5) for rows in sets])

    def relevancy(self) -> Logistic:
        """Off-topic answers count double, so that one which the models doubt gets a low score."""

        def sample(row: Json) -> list[Sample]:
            said = claims.of_reference(row["response"], row["user_input"])
            return [(self.judge.relevance.of_answer(said, row["user_input"], self.judge.checker), bool(row["label"]))]

        rng, strays = Random(13), list[Json]()
        while len(strays) < 160:  # a statement about another thing, whose figure is of the kind that was asked for
            own, other = synthetic.World(rng), synthetic.World(rng)
            if own.fact is not other.fact and own.name != other.name and type(own.value) is type(other.value):
                asked = rng.choice(own.fact["ask"]).format(s=own.name)
                for world in (own, other):
                    said = synthetic.sentence(world.says(world.fact, world.name, world.value))
                    strays.append({"user_input": asked, "response": said, "label": world is own})
        made = [
            {
                "user_input": example.pair[1].partition(": ")[2],
                "response": example.pair[0],
                "label": "answers" in example.labels,
            }
            for example in islice(Manners(self.folder, Random(11)).replies(), 260)
            if "declines" not in example.labels
        ]
        chatty = [
            {"user_input": scene.question, "response": chats.worded(said), "label": label}
            for scene in chats.scenes(for_fitting=True)
            for said, label in (
                (scene.said[1], True),
                (rng.choice(rng.choice(scene.neighbours)[3:]), False),
            )
        ]
        near = _fold(data.near_topic_answers(self.folder), 100)
        return logistic([(_each(rows, sample), 1, 2) for rows in (near, made, strays, chatty)])


def main(folder: Path, names: Sequence[str]) -> None:
    kit = KITS["multilingual" if "multilingual" in names else "english"]
    judge = Readers(Cache(data.CACHE), kit, Weights.load(kit=kit))
    fitting = Fitting(folder, judge)
    for name in [name for name in names if name not in KITS] or (
        "evidence",
        "answer",
        "whole",
        "usefulness",
        "bearing",
        "relevancy",
    ):
        judge.weights = judge.weights.model_copy(update={name: getattr(fitting, name)()})
        kit.weights.write_text(judge.weights.model_dump_json(indent=2, exclude={"leniency"}) + "\n", encoding="utf-8")
        print(name, getattr(judge.weights, name), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
