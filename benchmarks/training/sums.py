"""Claims with a working in place of its result: the right sum, the wrong operation, or the wrong figure."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import yaml

from benchmarks.training.examples import NOT_SUPPORTED, SUPPORTED, Example
from benchmarks.training.synthetic import Value, World
from harness.judges.local import tasks
from harness.text.sentences import all_sentences

_SCENES = yaml.safe_load(Path(__file__).with_name("sums.yaml").read_bytes())
_OPPOSITE = {"plus": "minus", "minus": "plus", "before": "after", "after": "before"}


def workings(rng: Random) -> Iterator[Example]:
    while True:
        question, evidence, working, (own, given), *claims = rng.choice(_SCENES)
        ranges = {"x": own, "y": given, "z": given}
        values = {name: Value(pattern, rng.getrandbits(30)).spelt(rng) for name, pattern in ranges.items()}
        turned = " ".join(_OPPOSITE.get(word, word) for word in working.split())
        wrong = [text for text in (turned, working.replace("{y}", "{z}")) if text != working]
        shown = working if rng.random() < 0.6 else rng.choice(wrong)
        if values["y"] != values["z"]:
            parts = all_sentences(evidence.format(**values))
            parts += rng.sample(all_sentences(World(rng).evidence(about_rule=False)), rng.choice([0, 1]))
            claim = rng.choice(claims).format(r=shown.format(**values), **values)
            pair = tasks.verdict(" ".join(rng.sample(parts, len(parts))), question.format(**values), claim)
            yield Example("verdict", pair, SUPPORTED if shown == working else NOT_SUPPORTED)
