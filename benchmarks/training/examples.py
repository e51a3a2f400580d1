"""What the checker learns from."""

from dataclasses import dataclass, replace

from benchmarks import data
from harness.judges.local import pieces
from harness.judges.local.comparison import Comparison
from harness.judges.local.passages import Evidence
from harness.judges.local.tasks import Against, Pair, Task
from harness.models.encoder import SentenceEncoder
from harness.records import Json
from harness.text.language import ENGLISH, Language

Labels = frozenset[str]
SUPPORTED, UNSUPPORTED, CONTRADICTED = (frozenset({name}) for name in ("supported", "unsupported", "contradicted"))
ASIDE, DECLINE = frozenset({"aside"}), frozenset({"decline"})
NOT_SUPPORTED = UNSUPPORTED | CONTRADICTED
HARMLESS = SUPPORTED | ASIDE | DECLINE
ANSWERS, OFF_TOPIC, DECLINES = (frozenset({name}) for name in ("answers", "off_topic", "declines"))


@dataclass(frozen=True)
class Example:
    """Any of `labels` is right: people who mark a claim as bad seldom say in which way."""

    task: Task
    pair: Pair
    labels: Labels


def for_training(rows: list[Json]) -> list[Json]:
    """Of a public set, folds 0 to 2 train the checker, fold 3 fits the weights, and fold 4 is for measuring alone."""
    return [row for row in rows if data.fold(row["group"]) < 3]


def of_texts(
    question: str,
    claim: str,
    sources: list[str],
    against: Against,
    labels: Labels,
    encoder: SentenceEncoder,
    language: Language = ENGLISH,
) -> Example:
    """The example for a text that has one label as a whole."""
    piece = joined(pieces.of_response(claim, language))
    comparison = Comparison([piece], language, question, Evidence(sources, language), against, encoder)
    return Example("verdict", comparison.pair(piece, comparison.excerpt(piece)), labels)


def joined(parts: list[pieces.Piece]) -> pieces.Piece:
    """Several pieces as one, for where it is only known that one of them is false."""
    if len(parts) == 1:
        return parts[0]
    text = " ".join(part.statement.text for part in parts)
    return replace(parts[0], statement=replace(parts[0].statement, text=text), source=" ".join(p.source for p in parts))
