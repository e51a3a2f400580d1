"""Any entailment or fact-checking model from Hugging Face, in the reader's place."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from harness.errors import CaseError, HarnessError
from harness.models import hub
from harness.models.encoder import Encoder
from harness.models.reader.cutting import within
from harness.models.reader.running import Probabilities, softmax
from harness.storage.cache import Cache
from harness.text.scripts import length

_SUPPORTS = re.compile(r"entail|support|consistent|faithful|grounded|true$|yes$|(?:label_)?1$")
_FRAGMENT = 6  # words; a shorter claim is read after its question
_EVIDENCE_WORDS = (200, 100, 30)  # the first that fits the model, since few words may still be many tokens


class Checker:
    """It reads one claim at a time. It knows no asides or declines, so the reader still finds those."""

    def __init__(self, name: str, cache: Cache) -> None:
        self.model = Encoder(name, cache)

    def verdict(self, claim: str, passages: Sequence[str], question: str, by_reader: Probabilities) -> Probabilities:
        supports, contradicts = self._labels
        given = softmax(self._logits(claim if length(claim) > _FRAGMENT else f"{question} {claim}", passages))
        supported, contradicted = given[supports], 0.0 if contradicts is None else given[contradicts]
        verdicts = {"supported": supported, "unsupported": 1 - supported - contradicted, "contradicted": contradicted}
        is_claim = 1 - by_reader["aside"] - by_reader["decline"]
        return by_reader | {label: is_claim * float(probability) for label, probability in verdicts.items()}

    def _logits(self, claim: str, passages: Sequence[str], budgets: Sequence[int] = _EVIDENCE_WORDS) -> np.ndarray:
        try:
            return self.model(" ".join(within(budgets[0], passages, [claim])).strip(), claim)
        except CaseError:
            if not budgets[1:]:
                raise
            return self._logits(claim, passages, budgets[1:])

    @cached_property
    def _labels(self) -> tuple[int, int | None]:
        """The outputs that mean supported and contradicted."""
        name = self.model.name
        hub.require_head(name)
        listed = hub.config(name).get("id2label", {"0": "0", "1": "1"})
        labels = {int(index): label.lower() for index, label in listed.items()}
        supporting = [index for index, label in labels.items() if _SUPPORTS.match(label)]
        if len(supporting) != 1 or len(labels) < 2 or (len(labels) > 2 and labels[supporting[0]].endswith("1")):
            raise HarnessError(
                f"The checker '{name}' has the labels {', '.join(labels.values())}, and none clearly means supported. "
                "Give an entailment or fact-checking model."
            )
        return supporting[0], next((index for index, label in labels.items() if label.startswith("contradict")), None)
