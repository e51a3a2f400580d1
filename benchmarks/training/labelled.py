"""Examples from the public sets that people labelled, read as the judge reads a case."""

import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks import data
from benchmarks.training import examples
from benchmarks.training.examples import (
    ANSWERS,
    DECLINES,
    HARMLESS,
    NOT_SUPPORTED,
    OFF_TOPIC,
    SUPPORTED,
    Example,
    for_training,
)
from harness.judges.local import pieces, tasks
from harness.judges.local.comparison import NARROW, Comparison
from harness.judges.local.passages import Evidence
from harness.judges.local.pieces import Piece
from harness.models.encoder import SentenceEncoder
from harness.records import Json
from harness.text.language import ENGLISH
from harness.text.words import share, terms

_EXCERPTS = (100, NARROW)  # words; people judged by all of the contexts, so the first is longer than a first reading


def _touches(piece: Piece, row: Json, field: str) -> bool:
    statement = piece.statement
    places = ((row["response"].find(span), len(span)) for span in row.get(field, ()))
    return any(at >= 0 and min(statement.end, at + size) - max(statement.start, at) > 2 for at, size in places)


def marked(row: Json) -> dict[Piece, bool]:
    """The pieces of a response whose label is known, and whether each is supported."""
    said = pieces.of_response(row["response"], ENGLISH)
    if "unsupported_spans" in row:
        checked = [piece for piece in said if not _touches(piece, row, "unchecked_spans")]
        return {piece: not _touches(piece, row, "unsupported_spans") for piece in checked}
    return dict.fromkeys(said, bool(row["label"])) if row["label"] or len(said) == 1 else {}


def claims(rows: list[Json], encoder: SentenceEncoder, random: Random) -> Iterator[Example]:
    """Each response's unsupported pieces, and two supported pieces for each.

    Unsupported pieces are scarce, so all come a second time, with a shorter excerpt.
    """
    for words in _EXCERPTS:
        yield from _claims(random.sample(rows, len(rows)), words, encoder, random)


def _claims(rows: list[Json], words: int, encoder: SentenceEncoder, random: Random) -> Iterator[Example]:
    good_owed = 0
    for row in rows:
        known = marked(row)
        bad = [piece for piece, is_good in known.items() if not is_good][:3]
        good = [piece for piece, is_good in known.items() if is_good]
        good_owed += 2 * len(bad)
        good = random.sample(good, min(len(good), good_owed, 3))
        good_owed -= len(good)
        if not bad and not good:
            continue
        evidence, said = Evidence(row["retrieved_contexts"]), pieces.of_response(row["response"], ENGLISH)
        comparison = Comparison(said, ENGLISH, row["user_input"], evidence, "contexts", encoder)
        for piece in (*bad, *good):
            pair = comparison.pair(piece, comparison.excerpt(piece, words))
            if piece in bad:
                yield Example("verdict", pair, NOT_SUPPORTED)
                continue
            # People leave asides unmarked, so a good piece that shares little with its contexts may be one.
            shared = share(set(terms(piece.text)), set(terms(pair[0])))
            is_claim = shared >= 0.5 and piece.statement.kind != "heading"
            yield Example("verdict", pair, SUPPORTED if is_claim else HARMLESS)


def short_answers(rows: list[Json], encoder: SentenceEncoder, random: Random) -> Iterator[Example]:
    """Whether a response gives the reference, in turn one that does and one that doesn't."""
    rows = [row for row in for_training(rows) if len(row["response"].split()) <= 70 and terms(row["reference"])]
    random.shuffle(rows)
    good = [row for row in rows if row["label"] and not row["also_correct"]]
    for both in zip(good, (row for row in rows if not row["label"]), strict=False):
        for row, labels in zip(both, (SUPPORTED, NOT_SUPPORTED), strict=True):
            yield examples.of_texts(row["user_input"], row["reference"], [row["response"]], "response", labels, encoder)


def extracted(folder: Path, encoder: SentenceEncoder, random: Random) -> Iterator[Example]:
    """A bare answer with its passage, or another name or figure of that passage in its place."""
    passages = {entry["id"]: f"{entry['title']}\n{entry['text']}" for entry in data.rows(folder / "catalog.jsonl")}
    rows = [row for row in for_training(data.rows(folder / "goldens.jsonl")) if terms(row.get("reference") or "")]
    for row in random.sample(rows, len(rows)):
        passage, answer, labels = passages[row["reference_context_ids"][0]], row["reference"], SUPPORTED
        kind = r"\d[\d,.]*\d" if re.search(r"\d", answer) else r"(?<=[a-z] )[A-Z]\w+(?: [A-Z]\w+)*"
        taken = set(terms(f"{answer} {row['user_input']}"))
        others = [other for other in re.findall(kind, passage) if not taken.intersection(terms(other))]
        if others and random.random() < 0.5:
            answer, labels = random.choice(others), NOT_SUPPORTED
        yield examples.of_texts(row["user_input"], answer, [passage], "contexts", labels, encoder)


def replies(folder: Path, random: Random) -> Iterator[Example]:
    """In turn a bare answer, a person's own answer, that to another question, and a person's way of declining."""
    short, long, chats = (
        for_training(data.rows(folder / name / "goldens.jsonl")) for name in ("squad2", "clapnq", "conversations")
    )
    short, long = ([row for row in rows if row.get("reference")] for rows in (short, long))
    declining = [row for row in chats if row.get("sample_reply")]
    for number in range(len(long)):
        bare, (own, other) = random.choice(short), random.sample(long, 2)
        yield Example("reply", tasks.reply(bare["user_input"], bare["reference"]), ANSWERS)
        for row, labels in ((own, ANSWERS), (other, OFF_TOPIC)):
            yield Example("reply", tasks.reply(own["user_input"], " ".join(row["reference"].split()[:40])), labels)
        for row in declining[number : number + 1]:
            yield Example("reply", tasks.reply(row["user_input"], row["sample_reply"]), DECLINES)
