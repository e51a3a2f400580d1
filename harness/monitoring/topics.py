"""The topics of a log's questions, with ids and names that stay the same from one run to the next."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.config.schema import MULTILINGUAL_EMBEDDER
from harness.formats.traces import Trace
from harness.models import hub
from harness.models.encoder import SentenceEncoder
from harness.monitoring import clustering, naming
from harness.monitoring.clustering import Vectors
from harness.records import Json, digest
from harness.runtime.context import Context
from harness.runtime.events import progress
from harness.storage import files
from harness.text import detection

ENGLISH_EMBEDDER = "sentence-transformers/all-mpnet-base-v2"
_READ_CHARACTERS = 600
_REMEMBERED_QUESTIONS, _REMEMBERED_TOPICS = 7, 500


@dataclass
class Topic:
    """`questions` has each wording once, the most typical first. `goldens` are the ids of those that ask about it."""

    questions: list[str]
    goldens: list[str]
    id: str = ""
    name: str = ""


def wording_of(trace: Trace) -> str:
    """A trace's question. A follow-up with no subject of its own, such as `And how much?`, follows the one before."""
    question = " ".join((trace.question or "").split())
    asked = [str(message["content"]) for message in trace.history if message["role"] == "user"]
    if asked and len(question) < 40 and len(detection.of_text(question).terms(question)) < 2:
        return f"{' '.join(asked[-1].split())} {question}"
    return question


class Topics:
    """Groups some wordings. `memory` is the file that has the topics of earlier runs."""

    def __init__(self, wordings: Sequence[str], goldens: dict[str, str], memory: Path, context: Context) -> None:
        self._wordings = sorted(set(wordings) - {""}, key=digest)
        self._language = detection.of_catalog(self._wordings)
        model = ENGLISH_EMBEDDER if self._language.is_english else MULTILINGUAL_EMBEDDER
        self._encoder = context.lasting.get(("topics", model), lambda: SentenceEncoder(model, context.cache))
        self._vectors = self._embed(self._wordings)
        self._labels = clustering.cluster(self._vectors).tolist()
        members: dict[int, list[int]] = defaultdict(list)
        for position, label in enumerate(self._labels):
            members[label].append(position)
        self._centres = {label: self._vectors[own].mean(axis=0) for label, own in members.items()}
        self._by_label = {label: Topic(self._typical_first(label, own), []) for label, own in members.items()}
        for name, label in zip(goldens, self._labels_of(list(goldens.values())), strict=True):
            if label is not None:
                self._by_label[label].goldens.append(name)
        self._name(memory)
        self.all = list(self._by_label.values())
        self.by_wording = {wording: topic for topic in self.all for wording in topic.questions}

    def _embed(self, texts: list[str]) -> Vectors:
        vectors = []
        with (
            ThreadPoolExecutor(hub.cores()) as pool,
            progress("Grouping questions", len(texts) if len(texts) > 200 else 0) as advance,
        ):
            for vector in pool.map(self._encoder.vector, (text[:_READ_CHARACTERS] for text in texts)):
                vectors.append(vector)
                advance(1)
        return np.array(vectors, dtype=np.float32)

    def _typical_first(self, label: int, positions: list[int]) -> list[str]:
        cosines = self._vectors[positions] @ self._centres[label]
        return [self._wordings[positions[rank]] for rank in np.argsort(-cosines, kind="stable")]

    def _labels_of(self, questions: list[str]) -> list[int | None]:
        if not self._wordings:
            return [None] * len(questions)
        positions = clustering.nearest(self._embed(questions), self._vectors)
        return [None if position < 0 else self._labels[position] for position in positions]

    def _name(self, memory: Path) -> None:
        """An earlier topic lives on in the one that has most of its typical questions."""
        earlier = list(files.read_lines(memory))
        for old, label in self._successors(earlier):
            topic = self._by_label[label]
            topic.id, topic.name = old["id"], old["name"]
        ids = {old["id"] for old in earlier}
        names = {topic.name for topic in self._by_label.values()}
        largest_first = sorted(self._by_label.items(), key=lambda item: -len(item[1].questions))
        for label, topic in largest_first:
            if topic.id:
                continue
            topic.id = f"t-{digest(topic.questions[0], length=6)}"
            while topic.id in ids:
                topic.id = f"t-{digest(topic.id, length=6)}"
            name = naming.name_of(topic.questions, self._centres[label], self._language, self._embed)
            topic.name = naming.shortened(topic.questions[0]) if name in names else name
            ids.add(topic.id)
            names.add(topic.name)
        current = {
            topic.id: {"id": topic.id, "name": topic.name, "questions": topic.questions[:_REMEMBERED_QUESTIONS]}
            for _, topic in largest_first[: _REMEMBERED_TOPICS // 2]
        }
        absent = [old for old in earlier if old["id"] not in current]
        files.write_lines(memory, [*current.values(), *absent][:_REMEMBERED_TOPICS])

    def _successors(self, earlier: list[Json]) -> list[tuple[Json, int]]:
        labels = iter(self._labels_of([question for old in earlier for question in old["questions"]]))
        claims = []
        for old in earlier:
            votes = Counter(next(labels) for _ in old["questions"])
            del votes[None]
            for label, count in votes.most_common(1):
                if label is not None and 3 * count > len(old["questions"]):
                    claims.append((count, old, label))
        successors: dict[int, Json] = {}
        for _, old, label in sorted(claims, key=lambda claim: -claim[0]):
            successors.setdefault(label, old)
        return [(old, label) for label, old in successors.items()]
