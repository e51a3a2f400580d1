"""Labelled examples for each of the local judge's decisions, measured by the judge's own code."""

import random
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import yaml
from rich.progress import track

from benchmarks import data
from benchmarks.fitting.edits import Edit, edits, spoil
from harness.judges import statements
from harness.judges.local import answers, claims
from harness.judges.local.claims import Answer
from harness.judges.local.evidence import Evidence
from harness.judges.local.features import Features, Reader
from harness.judges.local.weights import RoleProbe
from harness.judges.statements import Statement
from harness.models import hub
from harness.records import Json
from harness.text.words import share, terms

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Example:
    """`parts` are alternatives, such as several references; `label` is for the best of them."""

    source: str
    group: str
    parts: list[Features]
    label: bool


@dataclass(frozen=True)
class Side:
    """One RAGChecker response against its reference. None stands for a claim that is repeated word for word."""

    group: str
    own: list[Features | None]
    stated: list[Features | None]
    similarity: float
    preferred: float


def role_sentences(folder: Path) -> list[tuple[str, str, str]]:
    """(group, sentence, role): the model-written templates, and real references and answers as claims."""
    rng = random.Random(0)
    squad = data.rows(folder / "squad2/goldens.jsonl")
    topics = [row["reference"] for row in squad if len(row["reference"].split()) <= 6 and row["reference"][0].isalpha()]
    topics += ["the laptop's battery", "the warranty", "the delivery time", "your order", "the price of the oven",
               "the Orion X2 headset", "the refund policy", "gift cards", "who designed the chair"] * 25  # fmt: skip
    found = []
    for role, templates in yaml.safe_load(Path(__file__).with_name("roles.yaml").read_bytes()).items():
        for template in templates:
            for _ in range(8):
                question = rng.choice(squad)["user_input"].rstrip("? ")
                text = template.format(topic=rng.choice(topics), question=question[0].lower() + question[1:])
                found.append((template, text[0].upper() + text[1:] if "{" in template else text, role))
    real = [(row["group"], row["reference"]) for row in squad[::2] + data.rows(folder / "nq301.jsonl")[::2]]
    real += [(row["group"], row["reference"]) for row in data.rows(folder / "ragchecker_pairs.jsonl")]
    for name in ("ragtruth_qa", "mtrag"):
        real += [
            (row["group"], text)
            for row in data.rows(folder / f"{name}.jsonl")[::3]
            for text in row["retrieved_contexts"][:2]
        ]
    real += [(edit.group, edit.claim) for edit in edits(4)]
    for group, text in dict.fromkeys(real):
        found += [(group, item.text, "claim") for item in statements.split(text)[:5] if not item.text.endswith("?")]
    return found


def each(name: str, items: Iterable[T], work: Callable[[T], list[R]]) -> list[R]:
    listed = list(items)
    with ThreadPoolExecutor(hub.cores()) as pool:
        return [result for results in track(pool.map(work, listed), name, len(listed)) for result in results]


class Examples:
    def __init__(self, folder: Path, reader: Reader, probe: RoleProbe) -> None:
        self.folder, self.reader, self.probe = folder, reader, probe
        self.squad = data.with_top_five(folder / "squad2")
        self.clapnq = data.with_top_five(folder / "clapnq")

    def _response(self, row: Json) -> Answer:
        return claims.of_response(row["response"], row["user_input"], self.reader, self.probe)

    def _read(self, answer: Answer, passages: list[str], question: str, *, twice: bool = True) -> list[Features | None]:
        evidence = Evidence(passages)
        read = self.reader.grounding if twice else self.reader.support
        return [
            None if evidence.repeats(item.text) else read(item.text, evidence, question).features
            for item in (answer.claims if evidence.sentences else [])
        ]

    def support(self) -> list[Example]:
        def ragtruth(row: Json) -> list[Example]:
            answer = self._response(row)
            read = self._read(answer, row["retrieved_contexts"], row["user_input"])
            spans = [set(terms(span)) for span in row["unsupported_spans"]]
            marked = [
                any(share(span, own) > 0.8 or share(own, span) > 0.8 for span in spans)
                for own in (set(terms(item.span)) for item in answer.claims)
            ]
            return [
                Example("ragtruth", row["group"], [one], not bad) for one, bad in zip(read, marked, strict=True) if one
            ]

        def mtrag(row: Json) -> list[Example]:
            """MTRAG doesn't say which claim of a bad response is wrong, so only the good ones are of use."""
            read = self._read(self._response(row), row["retrieved_contexts"], row["user_input"]) if row["label"] else []
            return [Example("mtrag", row["group"], [one], True) for one in read if one]

        def squad(row: Json) -> list[Example]:
            answer = claims.of_reference(row["reference"], row["user_input"])
            others = [text for text, known in zip(row["retrieved_contexts"], row["known"], strict=True) if not known]
            options = [(row["retrieved_contexts"], True)] * any(row["known"]) + [(others, False)]
            return [
                Example("squad", row["group"], [one], label)
                for passages, label in options
                for one in self._read(answer, passages, row["user_input"])
                if one
            ]

        def edit(item: Edit) -> list[Example]:
            read = self._read(claims.of_reference(item.claim, item.question), item.passages, item.question)
            return [Example("edits", item.group, [one], item.label) for one in read if one]

        def spoilt(row: Json) -> list[Example]:
            """A well-supported real claim with one number changed or a `not` put in."""
            answer, passages, question = self._response(row), row["retrieved_contexts"], row["user_input"]
            read = zip(answer.claims, self._read(answer, passages, question), strict=True)
            sure = [item.text for item, one in read if not one or one["entailed"] > 0.7]
            changed = Answer([Statement(text, text) for text in spoil(sure, row["id"])])
            return [
                Example("spoilt", row["group"], [one], False) for one in self._read(changed, passages, question) if one
            ]

        faithful = [
            row for name in ("ragtruth_qa", "mtrag") for row in data.rows(self.folder / f"{name}.jsonl") if row["label"]
        ]
        return (
            each("edits", edits(), edit)
            + each("spoilt claims", faithful[::2], spoilt)
            + each("RAGTruth", data.rows(self.folder / "ragtruth_qa.jsonl"), ragtruth)
            + each("MTRAG", data.rows(self.folder / "mtrag.jsonl"), mtrag)
            + each("SQuAD claims", self.squad[::5], squad)
        )

    def agreement(self) -> list[Side]:
        def side(row: Json) -> list[Side]:
            question = row["user_input"]
            response, reference = self._response(row), claims.of_reference(row["reference"], question)
            own = self._read(response, [reference.prose], question, twice=False)
            stated = self._read(reference, [response.prose], question, twice=False)
            similarity = self.reader.similarity(row["response"], row["reference"])
            return [Side(row["group"], own, stated, similarity, row["preferred"])]

        return each("RAGChecker", data.ragchecker_sides(self.folder), side)

    def match(self) -> list[Example]:
        def example(row: Json) -> list[Example]:
            question, response = row["user_input"], self._response(row)
            references = [claims.of_reference(text, question) for text in (row["reference"], *row["also_correct"])]
            parts = [
                self.reader.match(reference.bare, response.bare or response.prose, question).features
                for reference in references
                if reference.bare and response.claims
            ]
            return [Example(row["id"].split("-")[0], row["group"], parts, bool(row["label"]))] if parts else []

        def edit(item: Edit) -> list[Example]:
            if not (found := item.value):
                return []
            features = self.reader.match(found, item.claim, item.question).features
            return [Example("edits", item.group, [features], item.label)]

        real = data.rows(self.folder / "nq301.jsonl") + data.rows(self.folder / "evouna_nq.jsonl")
        return each("short answers", real, example) + each("edited answers", edits(), edit)

    def usefulness(self) -> list[Example]:
        def examples(row: Json) -> list[Example]:
            texts = [item.text for item in claims.of_reference(row["reference"], row["user_input"]).claims]
            return [
                Example(
                    "top five",
                    row["group"],
                    [self.reader.usefulness(texts, Evidence([text]), row["user_input"])],
                    known,
                )
                for text, known in zip(row["retrieved_contexts"], row["known"], strict=True)
            ]

        def edit(item: Edit) -> list[Example]:
            texts = [one.text for one in claims.of_reference(item.claim, item.question).claims]
            return [
                Example("edits", item.group, [self.reader.usefulness(texts, Evidence([text]), item.question)], own)
                for text in (item.passages if item.label else [])
                for own in [item.name in text]
            ]

        return each("contexts", self.squad[::2] + self.clapnq, examples) + each("edited contexts", edits(), edit)

    def relevancy(self) -> list[Example]:
        def example(row: Json) -> list[Example]:
            answer = self._response(row)
            if not answer.claims or (answer.bare and not answers.fits(row["user_input"], answer.bare)):
                return []
            features = self.reader.relevancy(answer.prose, row["user_input"])
            return [Example("answers", row["group"], [features], bool(row["label"]))]

        # A false claim on the point is relevant; a true one on another point is not.
        listed = list(edits(3))
        made = [
            {"group": item.group, "user_input": item.question, "response": text, "label": label}
            for item, other in zip(listed, listed[6:], strict=False)
            for text, label in ((item.claim, 1), (other.claim, 0))
        ]
        return each("relevancy", data.near_topic_answers(self.folder) + made, example)
