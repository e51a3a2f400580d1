"""Examples from the public sets that people labelled, read as the judge reads a case."""

import re
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from random import Random

from benchmarks import data
from benchmarks.training.examples import CONTRADICTED, NOT_SUPPORTED, SUPPORTED, Example, for_training
from harness.judges.local import tasks
from harness.judges.local.passages import Evidence, premise
from harness.records import Json
from harness.text import statements
from harness.text.statements import Statement
from harness.text.words import share, terms


def _touches(item: Statement, row: Json, field: str) -> bool:
    places = ((row["response"].find(span), len(span)) for span in row.get(field, ()))
    return any(start >= 0 and min(item.end, start + size) - max(item.start, start) > 2 for start, size in places)


def marked(row: Json) -> list[tuple[Statement, str, bool]]:
    """A response's statements whose label is known, each with its topic and whether it is supported."""
    said = statements.of_answer(row["response"])
    if "unsupported_spans" not in row and not row["label"] and len(said) > 1:
        return []
    return [
        (
            item,
            topic,
            not _touches(item, row, "unsupported_spans") if "unsupported_spans" in row else bool(row["label"]),
        )
        for item, topic in zip(said, tasks.topics(row["user_input"], said), strict=True)
        if item.kind in ("sentence", "cell") and not _touches(item, row, "unchecked_spans")
    ]


def _balanced(good: list[Json], bad: list[Json], rng: Random) -> Iterator[tuple[Json, bool]]:
    """Three good for two bad, each bad one at most twice."""
    rng.shuffle(good)
    goods = cycle(good)
    for _ in range(2):
        for item in rng.sample(bad, len(bad)):
            yield item, False
            for _ in range(rng.choice([1, 2])):
                yield next(goods), True


def claims(rows: list[Json], rng: Random) -> Iterator[Example]:
    listed = [
        {"row": row, "claim": item.alone, "topic": topic, "good": good}
        for row in for_training(rows)
        for item, topic, good in marked(row)
    ]
    for item, good in _balanced(
        [one for one in listed if one["good"]], [one for one in listed if not one["good"]], rng
    ):
        evidence = premise(Evidence(item["row"]["retrieved_contexts"]).choose(item["claim"], item["topic"]))
        # People leave courtesies unmarked, and the few sentences chosen may miss what bears a claim out.
        if not good or share(set(terms(item["claim"])), set(terms(f"{evidence} {item['topic']}"))) >= 0.4:
            pair = tasks.verdict(evidence, item["topic"], item["claim"])
            yield Example("verdict", pair, SUPPORTED if good else NOT_SUPPORTED)


def short_answers(rows: list[Json], rng: Random) -> Iterator[Example]:
    """Whether a response gives the reference."""
    rows = [row for row in for_training(rows) if len(row["response"].split()) <= 60]
    good = [row for row in rows if row["label"] and not row["also_correct"]]
    for row, is_good in _balanced(good, [row for row in rows if not row["label"]], rng):
        asked = row["user_input"]
        pair = tasks.verdict(tasks.answer_as_evidence(asked, row["response"]), asked, row["reference"])
        yield Example("verdict", pair, SUPPORTED if is_good else NOT_SUPPORTED)


def extracted(folder: Path, rng: Random) -> Iterator[Example]:
    """A bare answer with its passage, or with the answer to another question on that passage."""
    passages = {entry["id"]: f"{entry['title']}\n{entry['text']}" for entry in data.rows(folder / "catalog.jsonl")}
    rows = [row for row in for_training(data.rows(folder / "goldens.jsonl")) if row.get("reference")]
    for row in rng.sample(rows, len(rows)):
        passage, answer, labels = passages[row["reference_context_ids"][0]], row["reference"], SUPPORTED
        kind = r"\d[\d,.]*\d" if re.search(r"\d", answer) else r"(?<=[a-z] )[A-Z]\w+(?: [A-Z]\w+)*"
        others = [
            found
            for found in re.findall(kind, passage)
            if not set(terms(found)) & set(terms(answer + " " + row["user_input"]))
        ]
        if others and rng.random() < 0.5:
            answer, labels = rng.choice(others), NOT_SUPPORTED
        chosen = Evidence([passage]).choose(f"{row['user_input']} {answer}", "", words=70)
        yield Example("verdict", tasks.verdict(premise(chosen), row["user_input"], answer), labels)


def altered(folder: Path, rng: Random) -> Iterator[Example]:
    """A person's sentence with its evidence, as written or with one figure, name or negation changed."""
    rows = [row for row in for_training(data.rows(folder / "goldens.jsonl")) if row.get("reference_contexts")]
    names = [name for row in rows for name in re.findall(r"(?<=[a-z] )[A-Z][a-z]+ [A-Z][a-z]+", row["reference"])]
    edits = (
        (r"\b\d+\b", lambda match: str(int(match[0]) + rng.choice([1, 2, 5, 10])), CONTRADICTED),
        (r"(?<=[a-z] )[A-Z][a-z]+ [A-Z][a-z]+", lambda match: rng.choice(names), NOT_SUPPORTED),
        (r"\b(?:is|was|are|were|can)\b(?! not)", lambda match: f"{match[0]} not", CONTRADICTED),
    )
    listed = [(row, item.text) for row in rows for item in statements.of_answer(row["reference"])]
    for row, claim in rng.sample(listed, len(listed)):
        evidence = premise(Evidence([" ".join(row["reference_contexts"])]).choose(claim, row["user_input"], words=70))
        pattern, change, labels = rng.choice(edits)
        changed = re.sub(pattern, change, claim, count=1) if rng.random() < 0.7 else claim
        if share(set(terms(claim)), set(terms(f"{evidence} {row['user_input']}"))) >= 0.7:
            pair = tasks.verdict(evidence, row["user_input"], changed)
            yield Example("verdict", pair, SUPPORTED if changed == claim else labels)


def rival_answers(folder: Path, rng: Random) -> Iterator[Example]:
    """A bare answer against the sentence that gives it, or against another short part of its passage."""
    passages = {entry["id"]: entry["text"] for entry in data.rows(folder / "catalog.jsonl")}
    rows = [row for row in for_training(data.rows(folder / "goldens.jsonl")) if row.get("reference")]
    for row in cycle(rng.sample(rows, len(rows))):
        asked, answer, passage = row["user_input"], row["reference"], passages[row["reference_context_ids"][0]]
        parts = re.split(r"[,.;:()]| (?:the|of|in|and|is|was|to|by|with|that) ", passage)
        others = [part.strip() for part in parts if terms(part) and not set(terms(part)) & set(terms(answer))]
        giving = [item.text for item in statements.of_document(passage) if answer in item.text and len(item.text) < 200]
        right = [*giving[:1], *row.get("also_correct", ()), answer]
        said, labels = (
            (rng.choice(others), NOT_SUPPORTED) if others and rng.random() < 0.6 else (rng.choice(right), SUPPORTED)
        )
        yield Example("verdict", tasks.verdict(tasks.answer_as_evidence(asked, said), asked, answer), labels)
