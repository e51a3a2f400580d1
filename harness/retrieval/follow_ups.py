"""What is searched for when a question follows earlier turns."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.records import Golden, Message
from harness.text.language import Language
from harness.text.scripts import opening

_REPLY_WORDS = 40
_WEIGHTS = (1.0, 1.0, 0.5)


@dataclass(frozen=True)
class Query:
    """`others` are further texts to search for. Their results are blended in, each with its weight."""

    text: str
    others: tuple[tuple[str, float], ...] = ()

    @property
    def whole(self) -> str:
        """The query as one text, for a store that cannot take several."""
        return self.others[0][0] if self.others else self.text


def blended(question: str, history: Sequence[Message]) -> Query:
    """The question alone, which finds a change of subject, and with what came before, which finds what `it` is."""
    asked = [message.content for message in history if message.role == "user"]
    replied = [opening(message.content, _REPLY_WORDS) for message in history if message.role == "assistant"]
    settings = (asked[-1:], replied[-1:], asked[-3:] if len(asked) > 1 else [])
    return Query(
        question,
        tuple(
            (" ".join([question, *texts]), weight) for texts, weight in zip(settings, _WEIGHTS, strict=True) if texts
        ),
    )


def standing_alone(golden: Golden, language: Language) -> str | None:
    """A follow-up with the earlier words that it leans on: those that its reference or evidence has too."""
    if isinstance(given := (golden.model_extra or {}).get("standalone"), str):
        return given
    terms, stem = language.terms, language.stem
    answer = set(terms(" ".join([*golden.references, *golden.reference_contexts, *golden.reference_context_ids])))
    meant = answer - set(terms(golden.user_input))
    said = (
        word
        for message in golden.earlier_messages
        for word in language.words(message.content)
        if word not in language.function_words
    )
    added = list({stem(word): word for word in said if stem(word) in meant}.values())[:8]
    return f"{golden.user_input} ({' '.join(added)})" if added else None
