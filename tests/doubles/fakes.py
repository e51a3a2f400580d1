"""An embedder, a generator and a judge that cost next to nothing, so that the harness's own work shows."""

import re
import zlib
from typing import Any

import numpy as np

from harness import RelevantPassages
from harness.judges.base import Answers, Ask, Declines, Finding, JudgeInput, Relevance, Similarity, Usefulness, Verify
from harness.records import Claim

_DECLINE = "I don't know."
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

    async def answer(self, case: JudgeInput) -> Answers:
        findings = case.findings({ask: self.finding(ask) for ask in case.asks})
        return Answers(findings=findings, declined=case.response == _DECLINE)

    def finding(self, ask: Ask) -> Finding:
        if isinstance(ask, Verify):
            source = "\n".join(ask.passages)
            claims = [
                Claim(text=sentence, verdict="supported" if sentence in source else "unsupported")
                for sentence in _sentences(ask.text)
            ]
            return Finding(claims=claims)
        if isinstance(ask, Usefulness):
            return Finding(useful=[ask.reference in passage for passage in ask.passages])
        if isinstance(ask, RelevantPassages):
            return Finding(useful=[True] * len(ask.passages))
        if isinstance(ask, Declines):
            return Finding(declined=ask.text == _DECLINE)
        if isinstance(ask, Relevance):
            return Finding(value=1.0)
        if isinstance(ask, Similarity):
            return Finding(value=0.5)
        return Finding(error="This judge knows only the built-in metrics.")


embeddings, model, judge = Embeddings(), Model(), Judge()
SETTINGS = {
    "embedding.model": f"{__file__}:embeddings",
    "generator.model": f"{__file__}:model",
    "judge.name": f"{__file__}:judge",
}
