"""Draws labelled examples from prepared rows of every shape."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from harness.models.reader.cutting import SENTENCE_END, size
from harness.records import Json
from training import written
from training.examples import Example, Label, Reply, Text, example
from training.sources import WRITTEN

# How often a row of each source is drawn from, on average. Any other source's is drawn from once.
_DRAWS = {
    "ragtruth_summary": 1.5,
    "ragtruth_records": 2,
    "ragtruth_qa": 3,
    "finegrained_rlhf": 2,
    "expertqa": 0.6,
    "wice": 0.7,
    "summedits": 0.35,
    "begin": 0.6,
    "nq301": 2,
    "evouna_nq": 2,
    "squad2": 1.5,
    "clapnq": 3,
    "declines": 2,
    "refchecker_dolly": 2,
    "sharc": 0.6,
    "contractnli": 0.3,
    "boolq": 0.4,
    "folio": 0.5,
    "vitaminc_real": 0.3,
    "vitaminc_synthetic": 0.3,
    "fever_symmetric": 0.3,
    "fool_me_twice": 0.6,
    "tabfact": 0.4,
}


def _unlabelled(pieces: Sequence[str]) -> Text:
    return Text().add(pieces, Label.UNKNOWN)


def _of_labelled(row: Json, random: Random) -> Example:
    text, question = Text(), row["question"]
    false = Label.CONTRADICTED if row["contradicted"] else Label.FALSE
    true = Label.ASIDE | Label.DECLINE if row["no_claim"] else Label.HARMLESS
    if row["label"] or any(piece.get("false") for piece in row["pieces"]):
        for piece in row["pieces"]:
            otherwise = Label.UNKNOWN if piece.get("unchecked") else true
            text.add([piece], false if piece.get("false") else otherwise)
    else:
        text.add(row["pieces"], false)
    passages = random.sample(row["passages"], len(row["passages"]))
    if sum(map(size, passages)) > 450 or row["no_claim"] or random.random() < 0.7:
        return example(question, passages, response=text)
    # The same lesson as two answers that are judged by each other, which teaches long references.
    other = _unlabelled([part for passage in passages for part in SENTENCE_END.split(passage) if part.strip()])
    if random.random() < 0.5:
        return example(question, response=text, reference=other)
    text.labels = [Label.SUPPORTED if label == Label.HARMLESS else label for label in text.labels]
    return example(question, response=other, reference=text)


def _of_replies(row: Json, strangers: Sequence[str], random: Random) -> Iterator[Example]:
    question = row["question"]
    for name, reply in (("answers", Reply.ANSWERS), ("declines", Reply.DECLINES), ("off_topic", Reply.OFF_TOPIC)):
        for pieces in row.get(name, ()):
            label = Label.DECLINE if reply == Reply.DECLINES and len(pieces) == 1 else Label.UNKNOWN
            passages = random.sample(strangers, random.choice([0, 0, 1, 2]))
            yield example(question, passages, response=Text().add(pieces, label), reply=reply)
    for name, label, reply in (
        ("giving", Label.SUPPORTED, Reply.ANSWERS),
        ("lacking", Label.FALSE, Reply.UNKNOWN),
        ("declining", Label.UNSUPPORTED, Reply.DECLINES),
    ):
        for pieces in row.get(name, []) * 2:
            if reply and random.random() < 0.3:
                yield example(question, [], response=_unlabelled(pieces), reply=reply)
            reference = Text().add(row["reference"], label)
            yield example(question, response=_unlabelled(pieces), reference=reference, reply=reply)
    if row["reference"]:
        itself = Text().add(row["reference"], Label.SUPPORTED)
        yield example(question, response=itself, reference=itself, reply=Reply.ANSWERS)


def _of_claims(row: Json) -> Iterator[Example]:
    for name, label in (("supported", Label.SUPPORTED), ("contradicted", Label.CONTRADICTED), ("asides", Label.ASIDE)):
        for pieces in row[name]:
            yield example(row["question"], row["passages"], response=Text().add(pieces, label))


def _of_short(row: Json) -> Example:
    said = set(" ".join(row["response"]).lower().split())
    nearest = max(row["references"], key=lambda pieces: len(said.intersection(" ".join(pieces).lower().split())))
    reference = Text().add(nearest, Label.SUPPORTED if row["label"] else Label.FALSE)
    return example(row["question"], response=_unlabelled(row["response"]), reference=reference)


def _of_retrieved(row: Json, random: Random) -> Example:
    """Another passage than the known one may be useful too, if it holds the answer's words."""
    is_lost, answer = random.random() < 0.3, " ".join(row["reference"]).lower()
    kept = [
        (passage, None if answer in passage.lower() and not known else known)
        for passage, known in zip(row["passages"], row["known"], strict=True)
        if not (known and is_lost)
    ][:4]
    random.shuffle(kept)
    passages, useful = [passage for passage, _ in kept], [flag for _, flag in kept]
    if_lost = Label.UNKNOWN if None in useful else Label.FALSE
    pieces = row["reference"] if random.random() < 0.6 else []
    reference = Text().add(pieces, Label.SUPPORTED if True in useful else if_lost)
    return example(row["question"], passages, reference=reference, useful=useful)


def _of_row(row: Json, cases: list[Json], declines: list[list[str]], random: Random) -> Iterator[Example]:
    """`cases` are the written cases in the row's language, and `declines` the written declines."""
    others = [other for other in random.sample(cases, min(8, len(cases))) if other["group"] != row["group"]]
    strangers = ([random.choice(other["passages"]) for other in others if other["passages"]] or [""]) * 3
    match row["shape"]:
        case "written":
            yield from (written.response_against_contexts(row, strangers, random) for _ in range(5))
            for _ in range(random.choice([1, 2]) if row["reference"] else 0):
                yield written.reference_against_contexts(row, strangers, random)
            for _ in range(4 if row["reference"] else 0):
                yield written.against_each_other(row, declines, random)
            if random.random() < 0.15 and (other := random.choice(cases))["passages"] != row["passages"]:
                yield written.stray(row, other)
        case "replies":
            yield from _of_replies(row, strangers, random)
        case "claims":
            yield from _of_claims(row)
        case "labelled":
            yield _of_labelled(row, random)
        case "short":
            yield _of_short(row)
        case "retrieved":
            yield _of_retrieved(row, random)


def draw(rows: Sequence[Json], seed: int, *, english: bool) -> list[Example]:
    """One draw from the rows in English, or from all the others."""
    random = Random(seed)
    cases: dict[str, list[Json]] = defaultdict(list)
    declines: dict[str, list[list[str]]] = defaultdict(list)
    for row in rows:
        if row["shape"] == "written":
            cases[row["language"]].append(row)
        elif row["source"] == WRITTEN:
            declines[row["language"]] += [pieces for pieces in row.get("declines", ()) if len(pieces) == 1]
    examples: list[Example] = []
    for row in (row for row in rows if (row["language"] == "en") == english):
        language = row["language"]
        for _ in range(int(_DRAWS.get(row["source"], 1) + random.random())):
            examples += _of_row(row, cases[language] or cases["en"], declines[language] or declines["en"], random)
    return [one for one in examples if one.teaches]


def thinned(one: Example, random: Random) -> Example:
    """The example with some sentences of its evidence gone. It has no labels: only a teacher can say what is right."""
    passages = tuple(
        ". ".join(sentence for sentence in passage.split(". ") if random.random() < 0.7)
        for passage in one.reading.passages or ()
    )
    return Example(replace(one.reading, passages=passages), [Label.UNKNOWN] * len(one.labels), reply=one.reply)
