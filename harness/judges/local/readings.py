"""Has the checker read one piece of a text, and measures what the weights then turn into a verdict."""

import math
from dataclasses import dataclass

from harness.judges.local import tasks
from harness.judges.local.checker import Checker, Probabilities
from harness.judges.local.comparison import WIDE, Comparison
from harness.judges.local.notes import Noted
from harness.judges.local.passages import Segment, premise
from harness.judges.local.pieces import Piece
from harness.judges.local.weights import Features, log_odds
from harness.text.words import share

_DOUBT = 0.25  # a piece that is false with more than this probability gets a second reading, with more evidence


@dataclass(frozen=True)
class PieceReading:
    """`deciding` are the units to show for the piece, and `labels` what the checker made of it."""

    piece: Piece
    noted: Noted
    deciding: list[Segment]
    labels: Probabilities
    features: Features

    @property
    def is_claim(self) -> bool:
        return _claim_share(self.labels) > 0.5

    @property
    def is_vetoed(self) -> bool:
        """The checker often overlooks a sign, a unit or a name in code, so a claim with a wrong one cannot pass."""
        return self.is_claim and bool(self.noted.unknown_names or self.noted.altered_figures)

    @property
    def is_contradicted(self) -> bool:
        """Which of the two it is, if it is false."""
        return bool(self.noted.altered_figures) or self.labels["contradicted"] > 2 * self.labels["unsupported"]


def _claim_share(labels: Probabilities) -> float:
    return 1 - labels["aside"] - labels["decline"]


def _falsity(labels: Probabilities) -> float:
    return labels["unsupported"] + labels["contradicted"]


def read(piece: Piece, comparison: Comparison, checker: Checker, *, must_be_claim: bool) -> PieceReading:
    """`must_be_claim` is for a reference, all of which counts."""

    def against(excerpt: list[Segment]) -> Probabilities:
        labels = checker.verdict(comparison.pair(piece, excerpt), tasks.gist(comparison.question), piece.text)
        if not must_be_claim:
            return labels
        verdicts = {label: labels[label] + 1e-9 for label in ("supported", "unsupported", "contradicted")}
        total = sum(verdicts.values())
        return {label: value / total for label, value in verdicts.items()} | {"aside": 0.0, "decline": 0.0}

    excerpt = comparison.excerpt(piece)
    first = labels = against(excerpt)
    if _falsity(first) > _DOUBT and not set(wider := comparison.excerpt(piece, WIDE)) <= set(excerpt):
        second = against(wider)
        if _falsity(second) < _falsity(first):
            labels, excerpt = second, wider
    noted = comparison.noted[piece]
    features = {
        "support": log_odds(1 - _falsity(labels)),
        "first_support": log_odds(1 - _falsity(first)),
        "unknown_figure": float(bool(noted.unknown_figures)),
        "unknown_name": float(bool(noted.unknown_names)),
    }
    features |= {name: _claim_share(labels) * gap for name, gap in _gaps(piece, comparison, excerpt).items()}
    return PieceReading(piece, noted, _deciding(piece, comparison, excerpt), labels, features)


def _gaps(piece: Piece, comparison: Comparison, excerpt: list[Segment]) -> Features:
    """How much of a piece's wording is new: to all of the evidence, and to its excerpt."""
    if comparison.is_across_languages and excerpt:
        vector = comparison.encoder.vector
        gap = 1 - max(0.0, float(vector(piece.text) @ vector(premise(excerpt))))
        return {"new_share": gap, "new_nearby": gap, "new_count": gap}
    terms = comparison.evidence.language.terms
    own, asked = set(terms(piece.text)), set(terms(comparison.question))
    new = own - comparison.evidence.terms - asked
    nearby = asked.union(*(unit.terms for unit in excerpt))
    return {
        "new_share": share(own, new),
        "new_nearby": share(own, own - nearby),
        "new_count": math.log1p(len(new)),
    }


def _deciding(piece: Piece, comparison: Comparison, excerpt: list[Segment]) -> list[Segment]:
    """The nearest unit, and each other one that adds a word of the piece."""
    terms = comparison.evidence.language.terms
    wanted, subject = set(terms(piece.text)), set(terms(f"{piece.subject} {piece.statement.lead}"))
    # What is said of one product is decided under that product's title, even if another has the very words.
    of_subject = [unit for unit in excerpt if unit.title and set(terms(unit.title)) <= subject and unit.terms & wanted]
    excerpt = sorted(of_subject, key=lambda unit: -len(unit.terms & wanted)) or excerpt
    deciding = excerpt[:1]
    for unit in excerpt:
        if (unit.terms & wanted).difference(*(known.terms for known in deciding)):
            deciding.append(unit)
    return deciding
