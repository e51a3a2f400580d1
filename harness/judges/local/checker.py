"""The model that reads a claim with its evidence: our own, or any other from Hugging Face."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.errors import CaseError, HarnessError
from harness.judges.local import tasks
from harness.judges.local.kits import ENGLISH_KIT, Kit
from harness.judges.local.tasks import LABELS, Pair, Task
from harness.models import hub
from harness.models.encoder import Encoder
from harness.storage.cache import Cache
from harness.text.scripts import length

_SUPPORTS = re.compile(r"entail|support|consistent|faithful|grounded|true$|yes$|(?:label_)?1$")
_FRAGMENT = 6  # words; another checker reads a shorter claim after its question


@dataclass(frozen=True)
class Check:
    """`support` is in log-odds. `contradiction` is the probability of one."""

    support: float
    contradiction: float


def _probabilities(logits: np.ndarray) -> list[float]:
    weights = np.exp(logits.astype(np.float64) - logits.max())
    return list((weights / weights.sum()).tolist())


def log_odds(probability: float) -> float:
    bounded = min(max(probability, 1e-3), 1 - 1e-3)
    return math.log(bounded / (1 - bounded))


class Checker:
    """`other` names a model that gives the verdicts. Ours still tells claims from courtesies and declines."""

    def __init__(self, cache: Cache, other: str | None = None, kit: Kit = ENGLISH_KIT) -> None:
        self.model = Encoder(kit.base, cache, kit.adapter)
        self.other = Encoder(other, cache) if other else None

    def _ask(self, task: Task, pair: Pair) -> dict[str, float]:
        logits = _within_limit(self.model, pair).reshape(len(LABELS), -1)[list(LABELS).index(task)]
        return dict(zip(LABELS[task], _probabilities(logits), strict=True))

    def role(self, sentence: str) -> dict[str, float]:
        return self._ask("role", tasks.role(sentence))

    def reply(self, question: str, response: str) -> dict[str, float]:
        return self._ask("reply", tasks.reply(question, response))

    def check(self, evidence: str, topic: str, claim: str) -> Check:
        if self.other is None:
            found = self._ask("verdict", tasks.verdict(evidence, topic, claim))
            return Check(log_odds(found["supported"]), found["contradicted"])
        said = claim if length(claim) > _FRAGMENT else f"{topic} {claim}"
        given = _probabilities(_within_limit(self.other, (evidence, said)))
        supports, contradicts = self._other_labels
        return Check(log_odds(given[supports]), 0.0 if contradicts is None else given[contradicts])

    @cached_property
    def _other_labels(self) -> tuple[int, int | None]:
        name = self.other.name if self.other else ""
        hub.require_head(name)
        labels = {
            int(index): label.lower() for index, label in hub.config(name).get("id2label", {"0": "0", "1": "1"}).items()
        }
        supporting = [index for index, label in labels.items() if _SUPPORTS.match(label)]
        if len(supporting) != 1 or len(labels) < 2 or (len(labels) > 2 and labels[supporting[0]].endswith("1")):
            raise HarnessError(
                f"The checker '{name}' has the labels {', '.join(labels.values())}, and none clearly means supported. "
                "Give an entailment or fact-checking model."
            )
        return supporting[0], next((index for index, label in labels.items() if label.startswith("contradict")), None)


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
