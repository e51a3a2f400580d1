"""Labels a message with a classifier that is fitted to labelled examples, and needs no language model."""

import time
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.config import Embedding, Suite
from harness.errors import HarnessError
from harness.formats.importing.goldens import read_goldens
from harness.models.encoder import SentenceEncoder
from harness.phase1.outputs import Output, TargetInput
from harness.runtime.loop import in_thread
from harness.storage.cache import Cache
from harness.text import detection
from harness.text.phrases import bare_label


def examples_of(suite: Suite, root: Path) -> list[tuple[str, str]]:
    """Each message with its label. The file is read as a golden set is."""
    path, known = root / suite.generator.model, {bare_label(label): label for label in suite.labels}
    examples = []
    for example in read_goldens(path, allow_duplicates=True):
        if (label := known.get(bare_label(example.reference or ""))) is None:
            raise HarnessError(f"{path}: give {example.user_input[:60]!r} a `label`, one of {', '.join(suite.labels)}.")
        examples.append((example.user_input, label))
    if len({label for _, label in examples}) < 2:
        raise HarnessError(f"{path} has examples of fewer than two labels. Add some.")
    return examples


class Classifier:
    """Logistic regression on sentence embeddings."""

    concurrency = 1
    batch_size = 1

    def __init__(self, examples: list[tuple[str, str]], suite: Suite) -> None:
        self.examples = examples
        is_english = (
            suite.language == "en"
            if suite.language
            else detection.of_catalog([text for text, _ in examples]).is_english
        )
        self.embedder = Embedding().for_english(is_english).model

    @cached_property
    def _fitted(self) -> tuple[SentenceEncoder, Any]:
        from sklearn.linear_model import LogisticRegression

        encoder, (texts, labels) = SentenceEncoder(self.embedder, Cache()), zip(*self.examples, strict=True)
        return encoder, LogisticRegression(C=10, max_iter=1000).fit([encoder.vector(text) for text in texts], labels)

    async def __call__(self, batch: list[TargetInput]) -> list[Output]:
        return await in_thread(lambda: [self._label(request.user_input) for request in batch])

    def _label(self, message: str) -> Output:
        (encoder, model), start = self._fitted, time.perf_counter()
        label = model.predict([encoder.vector(message)])[0]
        return Output(response=str(label), latency_s=time.perf_counter() - start)
