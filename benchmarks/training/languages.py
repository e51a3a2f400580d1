"""Examples in other languages than English, and in several at once."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import yaml

from benchmarks.training.examples import CONTRADICTED, SUPPORTED, UNSUPPORTED, Example
from harness.judges.local import tasks

_LANGUAGES = list(yaml.safe_load(Path(__file__).with_name("languages.yaml").read_bytes()).values())
_YES_OR_NO = 2  # the first so many scenes


def scenes(rng: Random) -> Iterator[Example]:
    while True:
        asker = rng.choice(_LANGUAGES)
        source, speaker = (asker if rng.random() < 0.75 else rng.choice(_LANGUAGES) for _ in range(2))
        scene, other = rng.sample(range(len(asker["scenes"])), 2)
        question, side, said_side = asker["scenes"][scene][0], rng.randrange(2), rng.randrange(2)
        forms = speaker["scenes"][scene][1 + 2 * said_side :][:2]
        if scene < _YES_OR_NO:
            forms += [word := speaker["yes_no"][said_side], f"{word}, {forms[1].lower()}"]
        said, aside = rng.choice(forms), rng.choice(speaker["scenes"][other][1::2])
        full, bare = source["scenes"][scene][1 + 2 * side :][:2]
        decline, polite = rng.choice(speaker["decline"]), rng.choice(speaker["courtesy"])
        agrees = SUPPORTED if side == said_side else CONTRADICTED
        role, sentence = rng.choice([("claim", rng.choice(forms[:2])), ("courtesy", polite), ("decline", decline)])
        reply, text = rng.choice(
            [("answers", said), ("answers", f"{forms[0]} {polite}"), ("off_topic", aside), ("declines", decline)]
        )
        answer = tasks.answer_as_evidence(question, rng.choice([full, bare]))
        yield rng.choice(
            [
                Example("verdict", tasks.verdict(full, question, said), agrees),
                Example("verdict", tasks.verdict(answer, question, said), agrees),
                Example("verdict", tasks.verdict(rng.choice([full, answer]), question, aside), UNSUPPORTED),
                Example("role", tasks.role(sentence), frozenset({role})),
                Example("role", tasks.role(sentence), frozenset({role})),
                Example("reply", tasks.reply(question, text), frozenset({reply})),
            ]
        )
