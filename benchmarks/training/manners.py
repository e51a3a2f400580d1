"""Examples of what a sentence does, and of whether a whole response answers its question."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import yaml

from benchmarks import data
from benchmarks.training import chats
from benchmarks.training.examples import Example, for_training
from benchmarks.training.synthetic import REWORDINGS, World, sentence
from harness.judges.local import tasks
from harness.text import quantities, statements
from harness.text.words import terms, words

_TEMPLATES = yaml.safe_load(Path(__file__).with_name("roles.yaml").read_bytes())
_TOPICS = [
    *("the warranty", "the delivery time", "your order", "the price of the oven", "the refund policy", "gift cards"),
    *("parental leave", "proxy settings", "the operating margin for 2021", "the maximum dose", "the Orion X2 headset"),
]


class Manners:
    def __init__(self, folder: Path, rng: Random) -> None:
        self.rng = rng
        self.short = [row for row in for_training(data.rows(folder / "squad2/goldens.jsonl")) if row.get("reference")]
        self.long = [row for row in for_training(data.rows(folder / "clapnq/goldens.jsonl")) if row.get("reference")]
        self.topics = [row["reference"] for row in self.short if len(row["reference"].split()) <= 5] + _TOPICS * 30
        said = [row["response"] for row in for_training(data.rows(folder / "train/expertqa.jsonl"))]
        said += [row["reference"] for row in self.long + self.short[::3]]
        chat = for_training(data.rows(folder / "train/begin.jsonl"))
        said += [row["response"] for row in chat if row["label"]][::3]
        self.claims = [item.text for text in said for item in statements.of_answer(text) if item.text[-1] != "?"]
        self.scenes, self.chatty = chats.scenes(), chats.sentences()

    def _has_and_lacks(self, role: str) -> str:
        rng, is_plural = self.rng, self.rng.random() < 0.5
        subjects, has, lacks = ("source", "tells", "withholds") if role == "decline" else ("good", "offers", "offers")
        subject, has, lacks = (rng.choice(_TEMPLATES[name]) for name in (subjects + "s" * is_plural, has, lacks))
        first, second, third, absent = rng.sample(self.topics, 4)
        listed = rng.choice([first, f"{first} and {second}", f"{first}, {second} and {third}"])
        opening = f"{subject} {has if is_plural else (has + 's').replace('sss', 'sses')} {listed}"
        denial = rng.choice([f"they don't {lacks}" if is_plural else f"it doesn't {lacks}", "not"])
        return opening if rng.random() < 0.3 else f"{opening}, but {denial} {absent}."

    def _made(self, role: str, question: str = "") -> str:
        if role != "courtesy" and self.rng.random() < 0.2:
            return self._has_and_lacks(role)
        asked = (question or self.rng.choice(self.short)["user_input"]).rstrip("? ")
        topic = " ".join(asked.split()[-3:]) if question else self.rng.choice(self.topics)
        template = self.rng.choice(_TEMPLATES[role])
        text = str(template.format(topic=topic, question=asked[0].lower() + asked[1:]))
        return text[0].upper() + text[1:]

    def _fact(self) -> str:
        world = World(self.rng)
        return (world.rule_claim() if self.rng.random() < 0.5 else world.fact_claim())[1]

    def roles(self) -> Iterator[Example]:
        rng = self.rng
        while True:
            role = rng.choices(["claim", "courtesy", "decline"], [5, 3, 2.5])[0]
            text = self._made(role)
            if role == "claim":
                written = map(rng.choice, (self.claims, rng.choice(REWORDINGS)[2:], self.chatty))
                text = rng.choice([text, text, self._fact(), *written])
            yield Example("role", tasks.role(text), frozenset({role}))

    def _stray(self, world: World) -> str:
        """A statement about something else, with a figure of the kind that was asked for."""
        kinds = {found.kind for found in quantities.find(world.value.spelt(self.rng))}
        for text in self.rng.sample(self.chatty, 200):
            is_apart = not set(terms(text)) & set(terms(f"{world.name} {world.fact['field']}"))
            is_whole = not {"it", "they", "that", "yes", "no"} & set(words(text))
            if is_apart and is_whole and kinds & {found.kind for found in quantities.find(text)}:
                return text
        return ""

    def _answered(self) -> tuple[str, str, str]:
        """A question, an answer to it, and a text on a near subject that is no answer."""
        rng = self.rng
        if rng.random() < 0.3:
            scene = rng.choice(self.scenes)
            near = chats.worded(rng.choice(rng.choice(scene.neighbours)[3:]))
            return scene.question, chats.worded(rng.choice(scene.said[:2])), near
        if (source := rng.random()) < 0.45:
            world = World(rng)
            right = rng.choice([world.value.spelt(rng), sentence(world.says(world.fact, world.name, world.value))])
            near = sentence(world.says(world.second, world.name, world.second_value))
            if rng.random() < 0.6:
                near = self._stray(world) or near
            return rng.choice(world.fact["ask"]).format(s=world.name), right, near
        if source < 0.6:
            own, other = rng.sample(REWORDINGS, 2)
            return own[0], rng.choice([own[2], own[4]]), rng.choice(other[2:])
        rows = self.short if source < 0.8 else self.long
        first, second = rng.sample(rows, 2)
        near = (
            rng.choice([second["reference"], rng.choice(self.claims)]) if rows is self.long else rng.choice(self.claims)
        )
        return first["user_input"], " ".join(first["reference"].split()[:45]), " ".join(near.split()[:45])

    def replies(self) -> Iterator[Example]:
        rng = self.rng
        while True:
            question, right, near = self._answered()
            decline, polite = self._made("decline", question), self._made("courtesy")
            jumbled = " ".join(rng.sample(parts := f"{near} {rng.choice(self.claims)}".split(), min(8, len(parts))))
            label, texts = rng.choice(
                [
                    (
                        "answers",
                        [right, f"{sentence(right)} {polite}", f"{polite} {right}", f"{near} {sentence(right)}"],
                    ),
                    (
                        "answers",
                        [right, f"{sentence(right)} {self._made('decline')}", f"{self._made('decline')} {right}"],
                    ),
                    ("off_topic", [near, near, f"{near} {polite}", jumbled, rng.choice(self.topics) + " " + jumbled]),
                    ("declines", [decline, f"{decline} {polite}", f"{decline} {near}", f"{near} {decline}"]),
                ]
            )
            yield Example("reply", tasks.reply(question, rng.choice(texts)), frozenset({label}))
