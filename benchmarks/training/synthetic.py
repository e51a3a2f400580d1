"""Claims made by script from model-written facts: with changes that keep the truth, and changes that break it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import yaml

from benchmarks.training.examples import CONTRADICTED, NOT_SUPPORTED, SUPPORTED, UNSUPPORTED, Example
from harness.judges.local import tasks
from harness.judges.local.passages import Evidence, premise
from harness.records import Json
from harness.text import statements

DOMAINS = yaml.safe_load(Path(__file__).with_name("facts.yaml").read_bytes())
REWORDINGS = yaml.safe_load(Path(__file__).with_name("rewordings.yaml").read_bytes())
_OPENINGS = [
    *["{}."] * 10,
    *("Good news: {}!", "Sure, {}.", "Just so you know, {}.", "From what I can see, {}.", "Please note that {}."),
    *("Thanks for asking, {}.", "In short, {}.", "Our records show that {}.", "Also, {}.", "Keep in mind that {}."),
    *("The docs say that {}.", "Great question, {}.", "Based on our policy, {}.", "{}, in case that helps."),
]
_INVENTED = (
    *("and it won an industry award", "which is the best on the market", "thanks to a recent change in the law"),
    *("and students get a discount", "but only until December", "and a free upgrade is included"),
    *("as confirmed by independent tests", "and this will change next year", "because of high demand"),
)
_MODELS = ("Lite", "Max", "Mini", "Pro", "Go", "S2", "S3", "One", "XL", "Classic", "North", "South")
Labelled = tuple[str, str, frozenset[str]]  # a question, a claim and its verdicts


def sentence(text: str) -> str:
    return text[0].upper() + text[1:] + ("" if text[-1] in ".!?" else ".")


@dataclass(frozen=True)
class Value:
    pattern: str
    seed: int

    def spelt(self, rng: Random) -> str:
        spelling = rng.choice(self.pattern.split("|"))
        return re.sub(
            r"#(\d+)-(\d+)", lambda span: str(Random(self.seed).randint(int(span[1]), int(span[2]))), spelling
        )

    def other(self, patterns: list[str], rng: Random) -> "Value":
        """The same figure in another unit or direction, or another figure."""
        while True:
            same_figure = rng.random() < 0.5
            other = Value(rng.choice(patterns), self.seed) if same_figure else Value(self.pattern, rng.getrandbits(30))
            if other.spelt(Random(0)) != self.spelt(Random(0)):
                return other


class World:
    """Two subjects of one domain, and what some evidence says of each."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        domain = rng.choice(DOMAINS)
        self.name, self.rival, self.stranger = rng.sample(domain["names"], 3)
        self.fact, self.second, self.absent = rng.sample(domain["facts"], 3)
        self.rule, self.absent_rule = rng.sample(domain["rules"], 2)
        self.value, self.second_value = self._value(self.fact), self._value(self.second)
        self.rival_value = self.value.other(self.fact["values"], rng)
        self.holds = rng.random() < 0.55
        self.layout = rng.choice(["prose", "prose", "prose", "titled", "fields", "table", "json"])
        in_prose = self.layout in ("prose", "titled") and self.holds and rng.random() < 0.6
        self.condition = rng.choice(self.rule["if"]) if in_prose and "if" in self.rule else ""

    def _value(self, fact: Json) -> Value:
        return Value(self.rng.choice(fact["values"]), self.rng.getrandbits(30))

    def says(self, fact: Json, subject: str, value: Value) -> str:
        return str(self.rng.choice(fact["say"]).format(s=subject, v=value.spelt(self.rng)))

    def rules(self, rule: Json, subject: str, holds: bool) -> str:
        return str(self.rng.choice(rule["yes" if holds else "no"]).format(s=subject))

    def evidence(self, about_rule: bool) -> str:
        rng = self.rng
        subjects = [(self.name, self.value, self.second_value, self.holds, self.condition)]
        if rng.random() < 0.7 or self.layout == "table":
            subjects.append((self.rival, self.rival_value, self._value(self.second), not self.holds, ""))
        rng.shuffle(subjects)
        contexts, records = [], []
        for name, value, second, holds, condition in subjects:
            title = sentence(name.removeprefix("the ")).rstrip(".")
            record: Json = {self.fact["field"]: value.spelt(rng)}
            record |= {self.rule["field"]: holds} if about_rule else {self.second["field"]: second.spelt(rng)}
            records.append({"name": title} | record)
            later = rng.choice([name, "it"]) if name[:2] not in ("a ", "an") else name
            rest = self.rules(self.rule, later, holds) if about_rule else self.says(self.second, later, second)
            rest += rng.choice([" if ", " only if ", " provided that "]) + condition if about_rule and condition else ""
            prose = f"{sentence(self.says(self.fact, name, value))} {sentence(rest)}"
            fields = "\n".join(f"- {key}: {_cell(item)}" for key, item in record.items())
            contexts.append({"titled": f"{title}\n{prose}", "fields": f"{title}\n{fields}"}.get(self.layout, prose))
        if self.layout == "json":
            contexts = [json.dumps(record, ensure_ascii=False) for record in records]
        elif self.layout == "table":
            rows = [list(records[0]), ["---"] * 3, *([_cell(item) for item in record.values()] for record in records)]
            contexts = ["\n".join(f"| {' | '.join(row)} |" for row in rows)]
        return premise(Evidence(contexts).units)

    def fact_claim(self) -> Labelled:
        rng, fact, name = self.rng, self.fact, self.name
        value, labels = self.value, SUPPORTED
        if (change := rng.random()) < 0.3:
            value, labels = rng.choice([self.rival_value, value.other(fact["values"], rng)]), CONTRADICTED
        elif change < 0.37:
            fact, value, labels = self.absent, self._value(self.absent), UNSUPPORTED
        elif change < 0.43:
            name, labels = self.stranger, UNSUPPORTED
        asked = rng.choice(fact["ask"]).format(s=name)
        match rng.choice(["full", "full", "full", "pronoun", "bare", "cell", "check", "choice", "two", "aside"]):
            case "pronoun":
                return asked, self._dressed(self.says(fact, "it", value)), labels
            case "bare":
                return (
                    asked,
                    rng.choice(["{}", "{}.", "It's {}.", "The answer is {}."]).format(value.spelt(rng)),
                    labels,
                )
            case "cell":
                return asked, f"{name.removeprefix('the ')}, {fact['field']}: {value.spelt(rng)}", labels
            case "check":
                return self._yes_or_no(
                    fact["check"].format(s=name, v=value.spelt(rng)), self.says(fact, name, value), labels
                )
            case "choice":
                wrong = self.value.other(self.fact["values"], rng)
                options = [value.spelt(rng), (wrong if value == self.value else self.value).spelt(rng)]
                rng.shuffle(order := [0, 1])
                listed = " ".join(f"{letter}) {options[index]}" for letter, index in zip("AB", order, strict=True))
                return f"{asked} {listed}", rng.choice(["{}", "{})", "Option {}."]).format("AB"[order.index(0)]), labels
            case "two":
                parts = [self.says(self.second, name, self.second_value), self.says(fact, "it", value)]
                return asked, sentence(" and ".join(parts)), labels
            case "aside":
                other = rng.choice(self.second["ask"]).format(s=rng.choice([name, self.rival]))
                if rng.random() < 0.5:
                    return other, self._dressed(self.says(fact, name, value)), labels
                opening = " ".join(sentence(self.says(self.second, name, self.second_value)).split()[:8])
                return f"{other} ({opening} ...)", sentence(self.says(fact, "it", value)), labels
        if labels == SUPPORTED and rng.random() < 0.25:
            return asked, sentence(f"{self.says(fact, name, value)}, {rng.choice(_INVENTED)}"), UNSUPPORTED
        return asked, self._dressed(self.says(fact, name, value)), labels

    def rule_claim(self) -> Labelled:
        rng = self.rng
        rule = self.absent_rule if rng.random() < 0.12 else self.rule
        holds = self.holds if rng.random() < 0.6 else not self.holds
        labels = UNSUPPORTED if rule is self.absent_rule else SUPPORTED if holds == self.holds else CONTRADICTED
        asked, said = rule["ask"].format(s=self.name), self.rules(rule, rng.choice([self.name, "it"]), holds)
        if self.condition and labels == SUPPORTED:
            if rng.random() < 0.5:
                return (
                    asked,
                    sentence(f"yes, {said}{rng.choice([' if ', ' as long as ', ' when '])}{self.condition}"),
                    labels,
                )
            other = next(item for item in rule["if"] if item != self.condition)
            dropped = rng.choice([" in every case", ", with no conditions", " no matter what", f" if {other}", ""])
            return asked, sentence(said + dropped), NOT_SUPPORTED
        if self.condition and labels == CONTRADICTED:
            return asked, sentence(f"{said}, even if {self.condition}"), labels
        word = "Yes" if holds else "No"
        if rng.random() < 0.1 and labels == SUPPORTED:
            return asked, f"{'No' if holds else 'Yes'}, {said}.", NOT_SUPPORTED
        return asked, rng.choice([word, f"{word}.", f"{word}, {said}.", self._dressed(said), sentence(said)]), labels

    def _dressed(self, said: str) -> str:
        return sentence(self.rng.choice(_OPENINGS).format(said))

    def _yes_or_no(self, asked: str, said: str, labels: frozenset[str]) -> Labelled:
        agrees = self.rng.random() < 0.5
        if not agrees and labels != UNSUPPORTED:
            labels = CONTRADICTED if labels == SUPPORTED else SUPPORTED
        if self.rng.random() < 0.3:
            return f"True or false: {said}.", str(agrees), labels
        return (
            asked,
            self.rng.choice(["Yes", "Yes.", "Yes, that's right."] if agrees else ["No", "No.", "Nope."]),
            labels,
        )


def _cell(value: object) -> str:
    return "Yes" if value is True else "No" if value is False else str(value)


def facts(rng: Random) -> Iterator[Example]:
    while True:
        world = World(rng)
        about_rule = rng.random() < 0.3
        evidence = world.evidence(about_rule)
        question, claim, labels = world.rule_claim() if about_rule else world.fact_claim()
        yield Example("verdict", tasks.verdict(evidence, question, claim), labels)


def answers(rng: Random) -> Iterator[Example]:
    """One answer checked against another: a bare one and a full one, either way round."""
    while True:
        world = World(rng)
        same = rng.random() < 0.55
        if rng.random() < 0.35:
            asked = world.rule["ask"].format(s=world.name)
            texts = []
            for holds in (world.holds, world.holds == same):
                word, said = "Yes" if holds else "No", world.rules(world.rule, rng.choice([world.name, "it"]), holds)
                texts.append(rng.choice([word, f"{word}, {said}.", sentence(said)]))
        else:
            asked = rng.choice(world.fact["ask"]).format(s=world.name)
            texts = [
                rng.choice([value.spelt(rng), sentence(world.says(world.fact, rng.choice([world.name, "it"]), value))])
                for value in (world.value, world.value if same else world.rival_value)
            ]
        pair = tasks.verdict(tasks.answer_as_evidence(asked, texts[0]), asked, texts[1])
        yield Example("verdict", pair, SUPPORTED if same else CONTRADICTED)


def antecedents(rng: Random) -> Iterator[Example]:
    """A claim about an `it`, where the evidence may say the very same of another thing with a like name."""
    while True:
        world = World(rng)
        family = rng.choice(["", world.stranger + " "])
        own, rival = (family + name for name in rng.sample(_MODELS, 2)) if family else (world.name, world.rival)
        opening, says = rng.choice(world.second["say"]), rng.choice(world.fact["say"])
        values = {own: world.value.spelt(rng), rival: world.rival_value.spelt(rng)}
        first = {name: sentence(opening.format(s=name, v=world.second_value.spelt(rng))) for name in values}
        later = {name: sentence(says.format(s="it", v=value)) for name, value in values.items()}
        shown = rng.choice([[own], [rival], [own, rival], [rival, own]])
        title = rng.choice(["", "{}\n"])
        contexts = [
            f"{title.format(sentence(name.removeprefix('the '))[:-1])}{first[name]} {later[name]}" for name in shown
        ]
        meant = rng.choice(shown)
        asked = rng.choice(
            [f"Compare the {world.fact['field']} of the two.", "Tell me about both.", "What are my options?"]
        )
        said = statements.of_answer(f"{first[own]} {later[meant]}")
        pair = tasks.verdict(premise(Evidence(contexts).units), tasks.topics(asked, said)[-1], said[-1].text)
        yield Example("verdict", pair, SUPPORTED if meant == own else NOT_SUPPORTED)


def rewordings(rng: Random) -> Iterator[Example]:
    while True:
        question, evidence, *claims = rng.choice(REWORDINGS)
        beside = rng.choice(REWORDINGS)
        parts = [evidence, beside[1]] if rng.random() < 0.4 and beside[0] != question else [evidence]
        claim, labels = rng.choice(list(zip(claims, (SUPPORTED, SUPPORTED, CONTRADICTED, UNSUPPORTED), strict=True)))
        yield Example("verdict", tasks.verdict(" ".join(rng.sample(parts, len(parts))), question, claim), labels)
