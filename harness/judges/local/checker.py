"""The model that reads a claim with its evidence: our own, or any other from Hugging Face."""

import re
from functools import cached_property

import numpy as np

from harness.errors import CaseError, HarnessError
from harness.judges.local import tasks
from harness.judges.local.bundles import ENGLISH_BUNDLE, Bundle
from harness.judges.local.tasks import LABELS, Pair, Task
from harness.models import hub
from harness.models.encoder import Encoder
from harness.storage.cache import Cache
from harness.text.scripts import length

Probabilities = dict[str, float]
_SUPPORTS = re.compile(r"entail|support|consistent|faithful|grounded|true$|yes$|(?:label_)?1$")
_FRAGMENT = 6  # words; another checker reads a shorter claim after its question


class Checker:
    def __init__(self, cache: Cache, bundle: Bundle = ENGLISH_BUNDLE) -> None:
        self.model = Encoder(bundle.base, cache, bundle.adapter)

    def _ask(self, task: Task, pair: Pair) -> Probabilities:
        logits = _within_limit(self.model, pair)[tasks.outputs_of(task)]
        return dict(zip(LABELS[task], _softmax(logits), strict=True))

    def verdict(self, pair: Pair, question: str, claim: str) -> Probabilities:
        """`pair` is in the form that our checkers learnt. `claim` is the same claim as it was written."""
        return self._ask("verdict", pair)

    def reply(self, question: str, response: str) -> Probabilities:
        return self._ask("reply", tasks.reply(question, response))


class OtherChecker(Checker):
    """Any entailment or fact-checking model. It knows no asides or declines, so ours still finds those."""

    def __init__(self, name: str, cache: Cache, bundle: Bundle) -> None:
        super().__init__(cache, bundle)
        self.other = Encoder(name, cache)

    def verdict(self, pair: Pair, question: str, claim: str) -> Probabilities:
        roles = self._ask("verdict", tasks.verdict("", "contexts", question, claim))
        is_claim = 1 - roles["aside"] - roles["decline"]
        hypothesis = claim if length(claim) > _FRAGMENT else f"{question} {claim}"
        given = _softmax(_within_limit(self.other, (pair[0], hypothesis)))
        supports, contradicts = self._labels
        supported, contradicted = given[supports], 0.0 if contradicts is None else given[contradicts]
        verdicts = {"supported": supported, "unsupported": 1 - supported - contradicted, "contradicted": contradicted}
        return roles | {label: is_claim * probability for label, probability in verdicts.items()}

    @cached_property
    def _labels(self) -> tuple[int, int | None]:
        """The outputs that mean supported and contradicted."""
        name = self.other.name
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


def _softmax(logits: np.ndarray) -> list[float]:
    weights = np.exp(logits.astype(np.float64) - logits.max())
    return list((weights / weights.sum()).tolist())


def _within_limit(model: Encoder, pair: Pair) -> np.ndarray:
    """Evidence of few words may still be many tokens, as addresses and tables are. Its end is then left unread."""
    evidence, claim = pair
    while True:
        try:
            return model(evidence, claim)
        except CaseError:
            if len(evidence) < 200:
                raise
            evidence = evidence[: len(evidence) * 3 // 4]
