"""Draws examples from a written case. Each draw is another mix of true and false sentences, and of evidence."""

from collections.abc import Sequence
from random import Random

from harness.models.reader.cutting import size
from harness.records import Json
from training.alterations import CODE, altered
from training.examples import Example, Label, Reply, Text, example, text_of

_KINDS = {"stated": Label.SUPPORTED, "inferred": Label.SUPPORTED, "aside": Label.ASIDE, "decline": Label.DECLINE}


class _AgainstContexts:
    """One draw of a response beside its contexts.

    Beside its faults, it may `lose` the contexts of some lines, `state` an invention in a context, or `alter` a line.
    """

    def __init__(self, row: Json, random: Random) -> None:
        self.row, self.random = row, random
        lines, inventions = row["lines"], range(len(row["inventions"]))
        self.passages: dict[int, str] = dict(enumerate(row["passages"]))
        self.used = sorted({number for line in lines for number in line["contexts"] if number in self.passages})
        self.has_code = any(CODE.search(piece["text"]) for line in lines for piece in line["pieces"])
        (self.change,) = random.choices(["none", "lose", "state", "alter"], [66, 14, 8, 35 if self.has_code else 12])
        (count,) = random.choices(range(4), [30, 45, 18, 7] if self.change == "none" else [7, 3, 0, 0])
        places = [("twin", at) for at, line in enumerate(lines) if line["twins"]]
        places += [("invention", at) for at in inventions] * 2
        self.faults = set(random.sample(places, min(count, len(places))))
        self.lost: set[int] = set()
        if self.change == "lose" and self.used:
            self.lost = set(random.sample(self.used, 1) if random.random() < 0.85 else self.passages)
        self.stated = random.choice(inventions) if self.change == "state" and inventions and self.passages else None
        if self.stated is not None:
            self._put_into_a_context(" ".join(map(text_of, row["inventions"][self.stated]["pieces"])))
        self.is_short = random.random() < 0.25

    def _put_into_a_context(self, sentence: str) -> None:
        number = self.random.choice(self.used or list(self.passages))
        sentences = self.passages[number].split(". ")
        sentences.insert(self.random.randint(1, len(sentences)), sentence.rstrip("."))
        self.passages[number] = ". ".join(sentences)

    def _add_line(self, text: Text, at: int, line: Json) -> None:
        rests_on, pieces = set(line["contexts"]), line["pieces"]
        if ("twin", at) in self.faults:
            label = Label.FALSE if self.lost or not rests_on else Label.CONTRADICTED
            text.add(self.random.choice(line["twins"]), label, () if self.lost else pieces)
        elif self.is_short and self.random.random() < 0.5:
            return
        elif self.lost and line["kind"] in ("stated", "inferred") and (rests_on & self.lost or not rests_on):
            is_surely_lost = rests_on and rests_on <= self.lost and len(pieces) == 1 and size(pieces[0]["text"]) > 6
            text.add(pieces, Label.FALSE if is_surely_lost else Label.UNKNOWN)
        elif false := self._altered(line):
            text.add([false], Label.FALSE if self.has_code else Label.CONTRADICTED)
        else:
            text.add(pieces, _KINDS[line["kind"]])

    def _altered(self, line: Json) -> str | None:
        if self.change != "alter" or len(line["pieces"]) != 1:
            return None
        text = line["pieces"][0]["text"]
        if (line["kind"] != "stated" and not CODE.search(text)) or self.random.random() >= 0.6:
            return None
        return altered(text, " ".join(self.passages.values()), self.row["question"], self.random)

    def _response(self) -> Text:
        text, lines = Text(), self.row["lines"]
        for at in range(len(lines) + 1):
            for number, invention in enumerate(self.row["inventions"]):
                is_drawn = number == self.stated or ("invention", number) in self.faults
                if is_drawn and min(invention["after"], len(lines)) == at:
                    text.add(invention["pieces"], Label.SUPPORTED if number == self.stated else Label.UNSUPPORTED)
            if at < len(lines):
                self._add_line(text, at, lines[at])
        return text

    def _reply(self) -> Reply:
        if self.is_short:
            return Reply.UNKNOWN
        if self.row["reference"]:
            return Reply.ANSWERS
        has_decline = any(line["kind"] == "decline" for line in self.row["lines"])
        return Reply.DECLINES if has_decline and not self.faults and self.stated is None else Reply.UNKNOWN

    def example(self, strangers: Sequence[str]) -> Example:
        random, response = self.random, self._response()
        kept = [
            passage
            for number, passage in self.passages.items()
            if number not in self.lost and (number in self.used or self.stated is not None or random.random() < 0.8)
        ]
        if kept:
            kept += random.sample(strangers, random.choices([0, 1, 3], [7, 2, 1])[0])
        random.shuffle(kept)
        return example(self.row["question"], kept, response=response, reply=self._reply())


def response_against_contexts(row: Json, strangers: Sequence[str], random: Random) -> Example:
    """`strangers` are passages about other subjects."""
    return _AgainstContexts(row, random).example(strangers)


def reference_against_contexts(row: Json, strangers: Sequence[str], random: Random) -> Example:
    """One draw in four has no piece of the reference, and so asks which passages bear on the question."""
    lines = row["lines"]
    needs = [
        {number for line in lines if at in line["gives"] for number in line["contexts"]}
        for at in range(len(row["reference"]))
    ]
    needed, used = set[int]().union(*needs), {number for line in lines for number in line["contexts"]}
    lost = set(random.sample(sorted(needed), 1)) if needed and random.random() < 0.4 else set()

    def is_useful(number: int) -> bool | None:
        return None if not needed or number in used - needed else number in needed

    kept = [(passage, is_useful(number)) for number, passage in enumerate(row["passages"]) if number not in lost]
    kept += [(passage, False) for passage in random.sample(strangers, random.choice([0, 0, 1]))]
    random.shuffle(kept)
    reference = Text()
    for pieces, need in zip(row["reference"], needs, strict=True) if random.random() < 0.75 else ():
        if need and not need & lost:
            reference.add(pieces, Label.SUPPORTED)
        else:
            reference.add(pieces, Label.FALSE if need and need <= lost else Label.UNKNOWN)
    passages, useful = [passage for passage, _ in kept], [flag for _, flag in kept]
    return example(row["question"], passages, reference=reference, useful=useful)


class _AgainstEachOther:
    """One draw of a response beside its reference. It may decline, or deny or omit one sentence: the `target`."""

    def __init__(self, row: Json, random: Random) -> None:
        self.row, self.random = row, random
        (self.change,) = random.choices(["none", "twin", "omit", "decline"], [42, 35, 18, 5])
        self.target = random.randrange(len(row["reference"]))
        self.sources = {number for line in row["lines"] if self.target in line["gives"] for number in line["contexts"]}
        self.is_terse, self.is_thorough = random.random() < 0.2, random.random() < 0.65
        self.response = Text()
        self.given: set[int] = set()
        self.denied: set[int] = set()
        self.hints_at_target = False

    def _add_line(self, line: Json) -> None:
        is_near = bool(self.sources & set(line["contexts"])) or (line["kind"] == "inferred" and not line["contexts"])
        is_dropped_with_target = is_near and self.is_thorough
        if self.change in ("twin", "omit") and self.target in line["gives"]:
            if self.change == "twin" and line["twins"]:
                self.response.add(self.random.choice(line["twins"]), Label.FALSE, line["pieces"])
                self.denied.update(line["gives"])
            return
        if line["gives"] and not (self.change == "omit" and is_dropped_with_target):
            self.response.add(line["pieces"], Label.SUPPORTED)
            self.given.update(line["gives"])
        elif line["gives"] or self.is_terse or (self.change != "none" and is_dropped_with_target):
            return
        elif line["twins"] and self.random.random() < 0.1:
            self.response.add(self.random.choice(line["twins"]), Label.FALSE, line["pieces"])
        else:
            self.response.add(line["pieces"], _beyond_the_reference(line))
        self.hints_at_target |= is_near

    def _label_of(self, number: int) -> Label:
        if number in self.denied:
            return Label.FALSE if number == self.target and number not in self.given else Label.UNKNOWN
        if number in self.given:
            return Label.SUPPORTED
        is_brief = sum(map(size, self.row["reference"][number])) < 5
        return Label.UNKNOWN if self.hints_at_target and (is_brief or number != self.target) else Label.UNSUPPORTED

    def _reference(self) -> Text:
        sentences, reference = self.row["reference"], Text()
        labels = list(map(self._label_of, range(len(sentences))))
        if self.random.random() < 0.2 and all(labels):  # people also write several facts as one sentence
            joined = "; ".join(piece.rstrip(".") for pieces in sentences for piece in pieces)
            return reference.add([joined], Label.SUPPORTED if set(labels) == {Label.SUPPORTED} else Label.FALSE)
        for pieces, label in zip(sentences, labels, strict=True):
            reference.add(pieces, label)
        return reference

    def example(self, declines: Sequence[Sequence[str]]) -> Example:
        row, random = self.row, self.random
        for line in row["lines"] if self.change != "decline" else ():
            self._add_line(line)
        reply = Reply.ANSWERS if self.change == "none" or self.denied else Reply.UNKNOWN
        if not self.response.pieces:
            self.response.add(random.choice(declines), Label.UNKNOWN)
            reply = Reply.DECLINES
        elif row["inventions"] and random.random() < 0.15:
            self.response.add(random.choice(row["inventions"])["pieces"], Label.UNSUPPORTED)
        return example(row["question"], response=self.response, reference=self._reference(), reply=reply)


def _beyond_the_reference(line: Json) -> Label:
    """The label of a true line that gives no sentence of the reference. An inference may still follow from it."""
    if line["kind"] in ("aside", "decline"):
        return _KINDS[line["kind"]]
    if len(line["pieces"]) > 1:
        return Label.UNKNOWN
    return Label.UNSUPPORTED | Label.SUPPORTED if line["kind"] == "inferred" else Label.UNSUPPORTED


def against_each_other(row: Json, declines: Sequence[Sequence[str]], random: Random) -> Example:
    return _AgainstEachOther(row, random).example(declines)


def stray(row: Json, other: Json) -> Example:
    """What another case's contexts say, in answer to this case's question."""
    response = Text()
    for line in [line for line in other["lines"] if line["kind"] == "stated"][:3]:
        response.add(line["pieces"], Label.UNKNOWN)
    return example(row["question"], other["passages"], response=response, reply=Reply.OFF_TOPIC)
