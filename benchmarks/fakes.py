"""An embedder, a generator and a judge that cost next to nothing, so that the harness's own work shows."""

import re
import zlib
from typing import Any

import numpy as np

from harness.phase2.judges.base import Assessment, Finding, Question
from harness.records import Claim

_DIMENSIONS = 384
_DIRECTIONS = np.random.default_rng(0).standard_normal((4096, _DIMENSIONS), dtype=np.float32)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?!])\s+|\n+", text.strip())


class Embeddings:
    """The sum of a fixed random direction for each word."""

    def __init__(self) -> None:
        self.embedded: list[str] = []

    def embed_query(self, text: str) -> Any:
        return _DIRECTIONS[[zlib.crc32(word.encode()) % 4096 for word in set(_words(text))] or [0]].sum(0)

    def embed_documents(self, texts: list[str]) -> Any:
        self.embedded += texts
        return [self.embed_query(text) for text in texts]


class Model:
    """Answers with the prompt's sentence that is most like its last line."""

    async def ainvoke(self, messages: list[tuple[str, str]]) -> str:
        text, _, question = messages[-1][1].rpartition("\n")
        asked = set(_words(question))
        return max(
            _sentences(text), key=lambda sentence: len(asked.intersection(_words(sentence))) * sentence.endswith(".")
        )


class Judge:
    """A claim is supported if the source holds it word for word."""

    concurrency = 1

    async def assess(self, question: Question) -> Assessment:
        def claims(text: str, source: str) -> list[Claim]:
            return [
                Claim(text=part, verdict="supported" if part in source else "unsupported") for part in _sentences(text)
            ]

        response, contexts, reference = (
            question.response,
            "\n".join(question.contexts),
            "".join(question.references[:1]),
        )
        stated = claims(reference, response)
        findings = {
            "faithfulness": Finding(claims=claims(response, contexts)),
            "answer_relevancy": Finding(value=1.0),
            "context_recall": Finding(reference_claims=claims(reference, contexts)),
            "context_precision": Finding(useful=[reference in text for text in question.contexts]),
            "answer_completeness": Finding(reference_claims=stated),
            "answer_correctness": Finding(claims=claims(response, reference), reference_claims=stated, similarity=0.5),
            "abstention": Finding(),
        }
        return Assessment(
            declined=response == "I don't know.", findings={name: [findings[name]] for name in question.metrics}
        )


embeddings, model, judge = Embeddings(), Model(), Judge()
SETTINGS = {
    "embedding.model": f"{__file__}:embeddings",
    "generator.model": f"{__file__}:model",
    "judge.name": f"{__file__}:judge",
}
