"""The three questions that the checker was trained to answer, as the pairs of texts that it reads."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from harness.records import Message
from harness.text import scripts
from harness.text.scripts import length, opening
from harness.text.sentences import all_sentences
from harness.text.statements import Statement
from harness.text.words import words

Task = Literal["verdict", "role", "reply"]
Pair = tuple[str, str]
# The checker's outputs, in order.
LABELS: dict[Task, tuple[str, str, str]] = {
    "verdict": ("supported", "unsupported", "contradicted"),
    "role": ("claim", "courtesy", "decline"),
    "reply": ("answers", "off_topic", "declines"),
}
_POINTS_BACK = frozenset("it its they their them he his she her this that these those both".split())


def gist(question: str) -> str:
    """The part of a long message that asks something."""
    if length(question) > 60:
        parts = all_sentences(question)
        question = " ".join([part for part in parts if part.endswith(scripts.QUESTION_MARKS)][-2:] or parts[-1:])
    return opening(question, 60)


def in_conversation(question: str, history: Sequence[Message]) -> str:
    """A follow-up after the user's turn before it, and before that the first, which most often names the subject."""
    asked = [message.content for message in history if message.role == "user"]
    earlier = [
        opening(gist(text), 20).rstrip(scripts.STOPS + " ") + "." for text in dict.fromkeys([*asked[:1], *asked[-1:]])
    ]
    return " ".join([*earlier, question])


def _before_figures(text: str) -> str:
    """A false figure in one sentence must not count against the next. One in a name, after a capital, stays."""
    parts = text.split()
    pairs = enumerate(pairwise(parts), 1)
    stop = next((at for at, (before, word) in pairs if before.islower() and word.lstrip("$€£")[:1].isdigit()), None)
    return " ".join(parts[:stop])


def topics(question: str, said: Sequence[Statement]) -> list[str]:
    """What each statement is read with: the question, and the opening of the sentence that its pronoun points at."""
    asked, subject, found = gist(question), "", []
    for item in said:
        if subject and _POINTS_BACK.intersection(words(item.text)[:2]):
            found.append(f"{asked} ({subject} ...)")
        else:
            found.append(asked)
            subject = _before_figures(opening(item.alone, 8)) if length(item.text) > 2 else subject
    return found


def verdict(evidence: str, topic: str, claim: str) -> Pair:
    """Does the evidence bear out the claim, as an answer to the question?"""
    return evidence, f"Q: {topic} A: {claim}" if topic else claim


def answer_as_evidence(topic: str, answer: str) -> str:
    """One answer, for another answer to the same question to be checked against."""
    return f"Q: {topic} A: {answer}"


def role(sentence: str) -> Pair:
    """Does a sentence assert something, keep up the conversation, or say that there is no answer?"""
    return opening(sentence, 50), "This states a fact."


def reply(question: str, response: str) -> Pair:
    """Does a response answer the question, talk of something else, or decline?"""
    said = (
        opening(response, 110)
        if length(response) <= 110
        else f"{opening(response, 70)} ... {scripts.ending(response, 40)}"
    )
    return said, f"This answers: {gist(question)}"
