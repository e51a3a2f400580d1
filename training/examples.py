"""A labelled reading. A label is the set of verdicts that would be right, and the empty set stands for unknown."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntFlag
from typing import Self

from harness.models.reader.cutting import EVIDENCE_WORDS, within
from harness.models.reader.inputs import Reading
from harness.records import Json

Piece = Json | str  # a prepared piece, or only its text


class Label(IntFlag):
    """The bits are in the order of the reader's outputs."""

    UNKNOWN = 0
    SUPPORTED = 1
    UNSUPPORTED = 2
    CONTRADICTED = 4
    ASIDE = 8
    DECLINE = 16
    HARMLESS = SUPPORTED | ASIDE | DECLINE
    FALSE = UNSUPPORTED | CONTRADICTED


class Reply(IntFlag):
    UNKNOWN = 0
    ANSWERS = 1
    OFF_TOPIC = 2
    DECLINES = 4


def text_of(piece: Piece) -> str:
    return piece if isinstance(piece, str) else str(piece["text"])


@dataclass
class Text:
    """The pieces of a response or a reference. In each group of `some_false`, at least one piece is false."""

    pieces: list[str] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    some_false: list[list[int]] = field(default_factory=list)

    def add(self, pieces: Sequence[Piece], label: Label, true_twin: Sequence[Piece] = ()) -> Self:
        """Adds a line that has one label. Of a false line's pieces, those that its true twin has too are harmless."""
        first = len(self.pieces)
        self.pieces += map(text_of, pieces)
        if len(pieces) == 1 or not label:
            self.labels += [label] * len(pieces)
        elif label & Label.HARMLESS:
            for piece in pieces:
                is_claim = label == Label.SUPPORTED and (isinstance(piece, str) or piece["kind"] in ("cell", "code"))
                self.labels.append(Label.SUPPORTED if is_claim else label | Label.SUPPORTED | Label.ASIDE)
        else:
            unchanged, positions = set(map(text_of, true_twin)), range(len(pieces))
            changed = [at for at in positions if text_of(pieces[at]) not in unchanged] or list(positions)
            of_changed = label if len(changed) == 1 else Label.UNKNOWN
            self.labels += [of_changed if at in changed else Label.HARMLESS for at in positions]
            if len(changed) > 1:
                self.some_false.append([first + at for at in changed])
        return self


@dataclass(frozen=True)
class Example:
    """`labels` and `some_false` count the reading's units. `useful` has True, False or None for each passage."""

    reading: Reading
    labels: Sequence[Label]
    some_false: Sequence[Sequence[int]] = ()
    useful: Sequence[bool | None] = ()
    reply: Reply = Reply.UNKNOWN

    @property
    def teaches(self) -> bool:
        is_labelled = any(self.labels) or self.some_false or self.reply or self.useful
        return bool(is_labelled) and self.reading.response != ()


def example(
    question: str,
    passages: Sequence[str] | None = None,
    *,
    response: Text | None = None,
    reference: Text | None = None,
    useful: Sequence[bool | None] = (),
    reply: Reply = Reply.UNKNOWN,
) -> Example:
    """Cuts the passages as the judge does. One that is cut away has no label."""
    texts = [text for text in (response, reference) if text]
    if passages is not None:
        passages = within(EVIDENCE_WORDS, passages, [*(piece for text in texts for piece in text.pieces), question])
        useful = [flag if kept else None for flag, kept in zip(useful or [None] * len(passages), passages, strict=True)]
    labels, some_false = [Label.UNKNOWN] * len(passages or ()), []
    for text in texts:
        some_false += [[len(labels) + at for at in group] for group in text.some_false]
        labels += text.labels
    reading = Reading(
        question,
        None if passages is None else tuple(passages),
        tuple(response.pieces) if response else None,
        tuple(reference.pieces) if reference else None,
    )
    return Example(reading, labels, some_false, useful, reply)
