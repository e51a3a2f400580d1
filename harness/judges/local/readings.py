"""Puts the texts of one case to one reader. Asks that need the same reading share it."""

from collections.abc import Sequence
from functools import cache

from harness.judges.base import JudgeInput, Verify
from harness.judges.local import pieces
from harness.models.reader.cutting import EVIDENCE_WORDS, within
from harness.models.reader.inputs import Reading
from harness.models.reader.running import Probabilities, ReaderModel
from harness.text import detection
from harness.text.example_values import without_example_values
from harness.text.language import Language
from harness.text.statements import Statement

_OTHER_ANSWER_WORDS = 600


class CaseReadings:
    def __init__(self, judge_input: JudgeInput, model: ReaderModel) -> None:
        self.judge_input = judge_input
        self.question = pieces.in_conversation(judge_input.user_input, judge_input.history)
        self._read, self.pieces_of = cache(model.read), cache(self._pieces_of)

    def language_of(self, *texts: str) -> Language:
        """The language of these texts, which may differ from the case's."""
        usual = self.judge_input.language
        return usual if usual.is_english else detection.of_text("\n".join(text[:1000] for text in texts), usual)

    def _pieces_of(self, text: str, role: str) -> list[Statement]:
        if role == "reference":
            return pieces.of_reference(text, self.language_of(text))
        return pieces.of_response(text, self.language_of(text), self.judge_input.user_input)

    def verdicts(self, ask: Verify) -> list[Probabilities]:
        """For each piece of a text, the probability of each verdict."""
        parts = self._parts(ask)
        return [piece for part in parts for piece in getattr(self._read(self._reading(part, ask)), ask.role)]

    def _parts(self, ask: Verify) -> list[tuple[str, ...]]:
        def as_read(piece: Statement) -> str:
            if piece.kind != "code" or (ask.role, ask.against) != ("response", "evidence"):
                return piece.text
            return without_example_values(piece.text, "\n".join(ask.passages), self.question)

        return pieces.in_parts(map(as_read, self.pieces_of(ask.text, ask.role)))

    def _reading(self, part: tuple[str, ...], ask: Verify) -> Reading:
        if ask.against == "evidence":
            return self._beside_passages(part, ask.role, ask.passages)[0]
        other_role = "reference" if ask.role == "response" else "response"
        other = [piece.text for text in ask.passages for piece in self.pieces_of(text, other_role)]
        sides = {ask.role: part, other_role: tuple(filter(None, within(_OTHER_ANSWER_WORDS, other, part)))}
        return Reading(self.question, response=sides["response"], reference=sides["reference"])

    def _beside_passages(self, part: tuple[str, ...], role: str, passages: Sequence[str]) -> tuple[Reading, list[int]]:
        """The reading, and the positions of the passages that it holds some of."""
        budget = self._budget(part, passages)
        kept = {at: text for at, text in enumerate(within(budget, passages, [*part, self.question])) if text.strip()}
        response, reference = (part, None) if role == "response" else (None, part)
        return Reading(self.question, tuple(kept.values()), response, reference), list(kept)

    def _budget(self, part: tuple[str, ...], passages: Sequence[str]) -> int:
        """Evidence is cut by shared words. Two languages share few, so there a reading holds as much as it can."""
        is_across = self.language_of(*part or [self.question]) != self.language_of(*passages)
        return 3 * EVIDENCE_WORDS // 2 if is_across else EVIDENCE_WORDS

    def usefulness(self, passages: Sequence[str], reference: str | None) -> list[float]:
        """The log-odds that each passage helps to reach a reference or, with none, bears on the question.

        Passages that one reading has no room for get another, so that none goes unread.
        """
        odds = [float("-inf")] * len(passages)
        for part in self._parts(Verify(reference, passages, "reference")) if reference else [()]:
            unread = [at for at, text in enumerate(passages) if text.strip()]
            while unread:
                reading, held = self._beside_passages(part, "reference", [passages[at] for at in unread])
                for position, useful in zip(held, self._read(reading).useful, strict=True):
                    odds[unread[position]] = max(odds[unread[position]], useful)
                unread = [at for position, at in enumerate(unread) if position not in held]
        return odds

    def reply(self, ask: Verify) -> Probabilities:
        """Whether a response answers, strays or declines. Of a long one, the part that most nearly answers counts."""
        replies = (self._read(self._reading(part, ask)).reply for part in self._parts(ask) or [(ask.text,)])
        return max(replies, key=lambda reply: reply["answers"])
