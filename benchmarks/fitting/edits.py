"""Model-written small edits: a fact, its paraphrases and near misses. Real data has few of these."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

_THINGS = ["Alder drill", "Brio blender", "Corvo tent", "Delta router", "Elm desk", "Fjord jacket", "Gale fan",
           "Halo lamp", "Iris camera", "Kite scooter", "Lumen watch", "Moss backpack"]  # fmt: skip
_COLOURS = ["red", "green", "silver", "navy", "white", "orange", "teal", "purple"]
_PLACES = ["Portugal", "Vietnam", "Mexico", "Poland", "Taiwan", "Canada"]
_EXTRAS = ["a solar panel", "a voice assistant", "a leather strap", "a fingerprint reader", "a free carrying case"]


@dataclass(frozen=True)
class Fact:
    """A question, the fact as the source gives it, true rewordings and false ones. {v} is right and {w} wrong."""

    question: str
    source: str
    true: tuple[str, ...]
    false: tuple[str, ...]
    values: tuple[str, ...] = ("3", "4", "6", "8", "12", "15", "20", "45")


_FACTS = (
    Fact("What is the price of the {n}?", "sells for ${v}",
         ("The {n} costs ${v}.", "The price of the {n} is ${v}.", "You can buy the {n} for ${v}.", "Cost: ${v}"),
         ("The {n} sells for ${w}.", "The price of the {n} is ${w}."), ("19.99", "24", "135", "249", "1,099", "64.50")),
    Fact("How heavy is the {n}?", "weighs {v} kg",
         ("The weight of the {n} is {v} kilograms.", "The {n} is {v} kg in weight.", "Weight: {v} kg"),
         ("The {n} weighs {v} grams.", "The {n} weighs {w} kg.", "The {n} weighs over {v} kg.")),
    Fact("How long can I send the {n} back?", "can be returned within {v} days",
         ("You have {v} days to return the {n}.", "The return window for the {n} is {v} days.",
          "You may send the {n} back up to {v} days later."),
         ("The {n} can be returned within {v} months.", "The {n} cannot be returned.",
          "You have {w} days to return the {n}.")),
    Fact("How long does the {n} run?", "runs for {v} hours on one charge",
         ("The battery of the {n} lasts {v} hours.", "One charge gives the {n} {v} hours of use.",
          "Battery life: {v} hours"),
         ("The {n} runs for {v} minutes on one charge.", "The {n} takes {v} hours to charge.",
          "The {n} runs for {w} hours on one charge.")),
    Fact("Which colour is the {n}?", "is finished in {v}", ("The {n} is {v}.", "The colour of the {n} is {v}."),
         ("The {n} is finished in {w}.", "The {n} is finished in {v} and {w}."), tuple(_COLOURS)),
    Fact("Where is the {n} made?", "is made in {v}", ("The {n} is manufactured in {v}.", "They build the {n} in {v}."),
         ("The {n} is made in {w}.", "The {n} is not made in {v}.", "The {n} is only sold in {v}."), tuple(_PLACES)),
    Fact("Can the {n} get wet?", "is not waterproof",
         ("No, the {n} isn't waterproof.", "Water can get into the {n}.", "The {n} lacks waterproofing."),
         ("The {n} is waterproof.", "Yes, the {n} is fully waterproof.")),
    Fact("Is the {n} repaired for free?", "is repaired free of charge for {v} months",
         ("Repairs to the {n} cost nothing for {v} months.", "You don't pay for repairs to the {n} for {v} months."),
         ("The {n} is repaired free of charge for {v} years.", "Repairs to the {n} are never free.",
          "The {n} is replaced free of charge for life.")),
    Fact("What comes with the {n}?", "ships with {v}", ("The {n} includes {v}.", "You get {v} with the {n}."),
         ("The {n} ships with {v} and {w}.", "The {n} ships without {v}.", "The {n} also has {w}."), tuple(_EXTRAS)),
    Fact("When does the {n} arrive?", "is delivered in {v} working days when the order is above $30",
         ("Delivery of the {n} takes {v} working days for orders of more than $30.",
          "Spend over $30 and the {n} reaches you in {v} working days."),
         ("The {n} is delivered in {v} working days when the order is below $30.",
          "The {n} is delivered in {v} hours when the order is above $30.")),
    Fact("When was the {n} launched?", "was launched in {v}",
         ("The {n} came out in {v}.", "The launch of the {n} took place in {v}."),
         ("The {n} was launched in {w}.", "The {n} was withdrawn in {v}.", "The {n} was launched before {v}.",
          "The {n} was launched in {v} and won a design award."), ("1998", "2004", "2011", "2017", "2021")),
    Fact("Who designed the {n}?", "was designed by {v}",
         ("{v} designed the {n}.", "The {n} is the work of {v}."),
         ("The {n} was designed by {w}.", "The {n} was designed by {v} and {w}.", "{v} refused to design the {n}."),
         ("Ostrava Works", "Studio Pell", "Tanaka Labs", "Ferro Group")),
    Fact("How often does the {n} need servicing?", "must be serviced at least every {v} months",
         ("Have the {n} serviced every {v} months or sooner.", "The {n} needs a service at least every {v} months."),
         ("The {n} must be serviced at least every {v} weeks.", "The {n} never needs a service.",
          "Servicing the {n} is optional.", "The {n} must be replaced every {v} months.")),
    Fact("What happened to sales of the {n}?", "saw its sales rise by {v}% last year",
         ("Sales of the {n} grew {v}% last year.", "Last year the {n} sold {v}% more."),
         ("The {n} saw its sales fall by {v}% last year.", "Sales of the {n} grew {w}% last year.",
          "Sales of the {n} doubled last year.", "Sales of the {n} rose last year because of a television advert.")),
    Fact("Can I use the {n} outside?", "is meant for indoor use only",
         ("No, the {n} should be used indoors.", "The {n} is not meant for outdoor use."),
         ("The {n} is meant for outdoor use only.", "Yes, you can use the {n} outside.",
          "The {n} is meant for indoor and outdoor use.")),
    Fact("What does the {n} offer?", "has {v} settings",
         ("There are {v} settings on the {n}.", "The {n} offers {v} different settings."),
         ("The {n} has a built-in compass.", "The {n} has {v} settings and a timer.", "The {n} supports Bluetooth.",
          "The {n} is our best seller.")),
)  # fmt: skip


@dataclass(frozen=True)
class Edit:
    """A claim about the thing `name`. `value` is the bare right answer, where the claim should be held to it."""

    group: str
    name: str
    question: str
    passages: list[str]
    claim: str
    label: bool
    value: str | None = None


def edits(rounds: int = 10) -> Iterator[Edit]:
    """For each fact, claims about one of two described things. The wrong value is often the other thing's."""
    rng = random.Random(0)
    for _ in range(rounds):
        for fact in _FACTS:
            name, other = rng.sample(_THINGS, 2)
            right, wrong = rng.sample(fact.values, 2)
            first, second = rng.sample([item for item in _FACTS if item is not fact], 2)
            opening, closing = (item.source.format(v=rng.choice(item.values)) for item in (first, second))
            own = f"The {name} {opening}. It {fact.source.format(v=right)} and {closing}."
            rival = f"The {other} {fact.source.format(v=wrong)}."
            passages = rng.choice([[own], [own, rival], [rival, own], [f"The {name} {fact.source.format(v=right)}."]])
            question = fact.question.format(n=name)
            claims = [(text, True) for text in rng.sample([*fact.true, f"The {{n}} {fact.source}."], 3)]
            for text, label in claims + [(text, False) for text in rng.sample(fact.false, 2)]:
                amount = re.search(r"\$?\{v\}(?: (?:kg|days|hours))?", fact.source) if right[0].isdigit() else None
                value = amount[0].format(v=right) if amount and fact.question.startswith(("How", "What")) else None
                yield Edit(fact.source, name, question, passages, text.format(n=name, v=right, w=wrong), label, value)
            # The fact is stated, but only of the other thing.
            borrowed = f"The {name} {fact.source.format(v=wrong)}."
            yield Edit(fact.source, name, question, [f"The {name} {opening}. It {closing}.", rival], borrowed, False)


def spoil(claims: list[str], seed: str) -> list[str]:
    """At most one claim with a number changed, and one that is negated."""
    rng = random.Random(seed)
    number, verb = re.compile(r"(?<=[ $])\d+(?=\b)"), re.compile(r"\b(?:is|are|was|can|will|should)\b(?! not|['’])")
    counted = [
        number.sub(lambda match: str(int(match[0]) + rng.randint(2, 9)), text, 1)
        for text in claims
        if number.search(text)
    ]
    negated = [verb.sub(r"\g<0> not", text, 1) for text in claims if verb.search(text)]
    return counted[:1] + negated[:1]
