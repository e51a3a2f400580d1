"""Sets the pieces of one text beside what they are checked against, in the form that the checker reads."""

from collections.abc import Sequence
from functools import cached_property

from harness.judges.local import tasks
from harness.judges.local.notes import Noted, Sources, with_notes
from harness.judges.local.passages import Evidence, Segment, premise
from harness.judges.local.pieces import Piece
from harness.models.encoder import SentenceEncoder
from harness.text.language import Language
from harness.text.quantities import Quantity
from harness.text.scripts import length

NARROW, WIDE = 75, 170  # words of evidence, in a first and a second reading
_WHOLE_ANSWER = 130  # words; so much of another answer is read at once
_SHORTLIST, _SHORTLIST_ACROSS = 14, 80  # units; between two languages, shared words say little of which are near
_FRAGMENT = 6  # words; a claim of no more leans on its question


class Comparison:
    """Training and judging both go through this class, so the checker meets its inputs in the form that it learnt."""

    def __init__(
        self,
        pieces: Sequence[Piece],
        language: Language,
        question: str,
        evidence: Evidence,
        against: tasks.Against,
        encoder: SentenceEncoder,
    ) -> None:
        self.pieces = pieces
        self.language = language
        self.question = question
        self.evidence = evidence
        self.against = against
        self.encoder = encoder
        self._asked = tasks.gist(question)
        self._nearness: dict[Piece, dict[Segment, float]] = {}

    @property
    def is_across_languages(self) -> bool:
        return self.language != self.evidence.language

    def excerpt(self, piece: Piece, words: int = NARROW) -> list[Segment]:
        """The units that a piece is read against, the nearest first."""
        if piece not in self._nearness:
            self._nearness[piece] = self._measure_nearness(piece)
        if self.against != "contexts":
            words = max(words, _WHOLE_ANSWER)
        return self.evidence.choose(self._nearness[piece], piece.text, words)

    def pair(self, piece: Piece, excerpt: Sequence[Segment]) -> tasks.Pair:
        question = f"{self._asked} ({piece.subject} ...)" if piece.subject else self._asked
        return tasks.verdict(premise(excerpt), self.against, question, self.noted[piece].text)

    def _measure_nearness(self, piece: Piece) -> dict[Segment, float]:
        """Adds nearness in meaning to shared words, since a paraphrase has few words of its source."""
        sought = f"{piece.subject} {piece.text}".strip()
        if length(piece.text) <= _FRAGMENT:
            sought = f"{self._asked} {sought}"
        nearness = self.evidence.overlaps(sought, self._asked)
        if self.against != "contexts" or len(nearness) < 2:
            return nearness
        shortlist = sorted(nearness, key=nearness.__getitem__, reverse=True)
        meaning = self.encoder.vector(sought) + 0.5 * self.encoder.vector(self._asked)
        for unit in shortlist[: _SHORTLIST_ACROSS if self.is_across_languages else _SHORTLIST]:
            nearness[unit] += max(0.0, float(self.encoder.vector(unit.text) @ meaning))
        return nearness

    @cached_property
    def noted(self) -> dict[Piece, Noted]:
        def figures_in(units: Sequence[Segment]) -> list[Quantity]:
            read = self.evidence.language.quantities
            return [figure for unit in units for figure in read(f"{unit.title}; {unit.text}")]

        sources = Sources(
            text="\n".join([*self.evidence.contexts, self.question]),
            asked=self.language.quantities(self.question),
            near=[
                figures_in(self.excerpt(piece, WIDE)) if self.language.quantities(piece.text) else []
                for piece in self.pieces
            ],
            elsewhere=figures_in(self.evidence.units),
        )
        # A response must give a result itself, and not only the figures that lead to it.
        noted = with_notes(self.pieces, self.language, sources, works_out=self.against != "response")
        return dict(zip(self.pieces, noted, strict=True))
