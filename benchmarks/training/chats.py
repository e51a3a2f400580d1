"""Claims as chatbots word them, from the model-written scenes in `chats/`.

A scene is a question, its evidence, a terse answer, the same answer as a chatbot gives it, and further claims.
In `<a|b>` the first wording is true to the evidence and the second contradicts it. In `<a~b>` the second
is not borne out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import yaml

from benchmarks import data
from benchmarks.training.examples import CONTRADICTED, NOT_SUPPORTED, SUPPORTED, UNSUPPORTED, Example
from harness.judges.local import claims, tasks
from harness.judges.local.passages import Evidence, premise

_CHOICE = re.compile(r"<([^<>|~]*)([|~])([^<>|~]*)>")
_YES_OR_NO = re.compile(r"^(Yes|No)[,.] ?")
_OPENINGS = {
    "Yes": ("Yes.", "Yes, indeed.", "Happily, yes.", "Good news, yes!", "In short, yes.", "Yes, absolutely!"),
    "No": ("No.", "I'm afraid not.", "Sadly, no.", "Sorry, no.", "Unfortunately not.", "Short answer: no."),
}


@dataclass(frozen=True)
class Scene:
    question: str
    evidence: str
    said: list[str]
    neighbours: list[list[str]]  # the other scenes of its domain


def scenes(*, for_fitting: bool = False) -> list[Scene]:
    """The domains of fold 3 fit the weights, and the others train the checker."""
    return [
        Scene(own[0], own[1], own[2:], [other for other in listed if other is not own])
        for path in sorted(Path(__file__).with_name("chats").glob("*.yaml"))
        for domain, listed in yaml.safe_load(path.read_bytes()).items()
        if (data.fold(domain) == 3) == for_fitting
        for own in listed
    ]


def worded(template: str, broken: int = -1) -> str:
    """The true wording, but for the choice that starts at `broken`."""
    text = _CHOICE.sub(lambda choice: choice[3] if choice.start() == broken else choice[1], template)
    return re.sub(r" +(?=[ .,])", "", text).strip()


def falsehoods(template: str, marks: str = "|~") -> list[tuple[str, frozenset[str]]]:
    return [
        (worded(template, choice.start()), CONTRADICTED if choice[2] == "|" else UNSUPPORTED)
        for choice in _CHOICE.finditer(template)
        if choice[2] in marks
    ]


def _softened(scene: Scene, rng: Random) -> list[str]:
    """A yes or a no as it is politely put, before its reason."""
    if not (opening := _YES_OR_NO.match(worded(scene.said[0]))):
        return []
    right, wrong = (rng.choice(_OPENINGS[word]) for word in (opening[1], "No" if opening[1] == "Yes" else "Yes"))
    reason = _YES_OR_NO.sub("", worded(scene.said[1]))
    return [f"<{right}|{wrong}> {reason[:1].upper()}{reason[1:]}"]


def _read(question: str, text: str) -> list[tuple[str, str]]:
    return [(topic, item.alone) for item, topic in claims.of_reference(text, question).claims]


def against_evidence(rng: Random) -> Iterator[Example]:
    """Each claim as it is true and as it is false, with the same evidence, so that only the change tells them apart."""
    while True:
        listed = [(scene, template) for scene in scenes() for template in (*scene.said, *_softened(scene, rng))]
        for scene, template in rng.sample(listed, len(listed)):
            contexts = [scene.evidence, *(other[1] for other in rng.sample(scene.neighbours, rng.choice([0, 1, 1, 2])))]
            evidence = premise(Evidence(rng.sample(contexts, len(contexts))).units)
            true = _read(scene.question, worded(template))
            yield Example("verdict", tasks.verdict(evidence, *rng.choice(true)), SUPPORTED)
            for text, labels in rng.sample(wrong := falsehoods(template), min(len(wrong), 1)):
                changed = [part for part in _read(scene.question, text) if part[1] not in {said for _, said in true}]
                if len(changed) == 1:
                    yield Example("verdict", tasks.verdict(evidence, *changed[0]), labels)


def two_answers(scene: Scene, rng: Random) -> tuple[str, str, bool]:
    """A reference, a response that may say more, and whether it gives the reference."""
    reference, given = scene.said[:2] if rng.random() < 0.7 else scene.said[1::-1]
    wrong = [text for text, _ in falsehoods(given, "|")]
    aside = worded(rng.choice(rng.choice(scene.neighbours)[3:]))
    if wrong and rng.random() < 0.45:
        return worded(reference), rng.choice(wrong) + rng.choice(["", f" {aside}"]), False
    if rng.random() < 0.1:
        return worded(reference), aside, False
    return worded(reference), worded(given) + rng.choice(["", "", f" {aside}", f" {worded(scene.said[-1])}"]), True


def against_answers(rng: Random) -> Iterator[Example]:
    listed = scenes()
    while True:
        for scene in rng.sample(listed, len(listed)):
            reference, response, gives = two_answers(scene, rng)
            if len(parts := _read(scene.question, reference)) == 1 or gives:
                pair = tasks.verdict(tasks.answer_as_evidence(scene.question, response), *rng.choice(parts))
                yield Example("verdict", pair, SUPPORTED if gives else NOT_SUPPORTED)


def sentences() -> list[str]:
    """Claims, for telling them from courtesies."""
    return [worded(template) for scene in scenes() for template in scene.said[1:]]
