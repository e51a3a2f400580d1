"""The topics of a log's questions, with ids that stay the same from one run to the next."""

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
from harness.monitoring import clustering
from harness.monitoring.clustering import Vectors
from harness.records import Golden, Json, digest
from harness.report.figures import shorten
from harness.runtime.context import Context
from harness.runtime.events import progress
from harness.storage import files
from harness.text import detection

ENGLISH_EMBEDDER = "sentence-transformers/all-mpnet-base-v2"
_READ_CHARACTERS, _LONGEST_NAME = 600, 100
_REMEMBERED_QUESTIONS, _REMEMBERED_TOPICS = 7, 500


@dataclass
class Topic:
    """`questions` has each wording once, the most typical first."""

    questions: list[str]
    id: str = ""

    @property
    def name(self) -> str:
        return shorten(self.questions[0], _LONGEST_NAME)


def wording_of(trace: Trace) -> str:
    """A trace's question. A follow-up with no subject of its own, such as `And how much?`, follows the one before."""
    question = " ".join((trace.question or "").split())
    asked = [str(message["content"]) for message in trace.history if message["role"] == "user"]
    if asked and len(question) < 40 and len(detection.of_text(question).terms(question)) < 2:
        return f"{' '.join(asked[-1].split())} {question}"
    return question


class Embedder:
    """Embeds questions with the model that suits the language of some wordings."""

    def __init__(self, wordings: Sequence[str], context: Context) -> None:
        model = ENGLISH_EMBEDDER if detection.of_catalog(wordings).is_english else MULTILINGUAL_EMBEDDER
        self._encoder = context.engine_pool.get(("topics", model), lambda: SentenceEncoder(model, context.cache))

    def __call__(self, texts: Sequence[str]) -> Vectors:
        vectors = []
        with (
            ThreadPoolExecutor(hub.cores()) as pool,
            progress("Grouping questions", len(texts) if len(texts) > 200 else 0) as advance,
        ):
            for vector in pool.map(self._encoder.vector, (text[:_READ_CHARACTERS] for text in texts)):
                vectors.append(vector)
                advance(1)
        return np.array(vectors, dtype=np.float32)


def covering(questions: Sequence[Sequence[str]], goldens: Sequence[Golden], context: Context) -> list[list[str]]:
    """For each topic's questions, the ids of the goldens whose own question is nearest to one of them."""
    topic_of = {wording: position for position, own in enumerate(questions) for wording in own}
    wordings, ids = sorted(topic_of, key=digest), [list[str]() for _ in questions]
    if wordings and goldens:
        embed = Embedder(wordings, context)
        nearest = clustering.nearest(embed([golden.user_input for golden in goldens]), embed(wordings))
        for golden, position in zip(goldens, nearest, strict=True):
            if position >= 0:
                ids[topic_of[wordings[position]]].append(golden.id)
    return ids


class Topics:
    """Groups some wordings. `memory` is the file that has the topics of earlier runs."""

    def __init__(self, wordings: Sequence[str], memory: Path, context: Context) -> None:
        self._wordings = sorted(set(wordings) - {""}, key=digest)
        self._embed = Embedder(self._wordings, context)
        self._vectors = self._embed(self._wordings)
        self._labels = clustering.cluster(self._vectors).tolist()
        members: dict[int, list[int]] = defaultdict(list)
        for position, label in enumerate(self._labels):
            members[label].append(position)
        self._centres = {label: self._vectors[own].mean(axis=0) for label, own in members.items()}
        self._by_label = {label: Topic(self._typical_first(label, own)) for label, own in members.items()}
        self._give_ids(memory)
        self.all = list(self._by_label.values())
        self.by_wording = {wording: topic for topic in self.all for wording in topic.questions}

    def _typical_first(self, label: int, positions: list[int]) -> list[str]:
        cosines = self._vectors[positions] @ self._centres[label]
        return [self._wordings[positions[rank]] for rank in np.argsort(-cosines, kind="stable")]

    def _labels_of(self, questions: list[str]) -> list[int | None]:
        if not self._wordings:
            return [None] * len(questions)
        positions = clustering.nearest(self._embed(questions), self._vectors)
        return [None if position < 0 else self._labels[position] for position in positions]

    def _give_ids(self, memory: Path) -> None:
        """An earlier topic lives on in the one that has most of its typical questions."""
        earlier = list(files.read_lines(memory))
        for old, label in self._successors(earlier):
            self._by_label[label].id = old["id"]
        ids = {old["id"] for old in earlier}
        largest_first = sorted(self._by_label.items(), key=lambda item: -len(item[1].questions))
        for _, topic in largest_first:
            if topic.id:
                continue
            topic.id = f"t-{digest(topic.questions[0], length=6)}"
            while topic.id in ids:
                topic.id = f"t-{digest(topic.id, length=6)}"
            ids.add(topic.id)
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
