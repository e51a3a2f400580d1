"""The two questions that the checker was trained to answer, as the pairs of texts that it reads."""

from collections.abc import Sequence
from typing import Literal

from harness.records import Message
from harness.text import scripts
from harness.text.scripts import length, opening
from harness.text.sentences import all_sentences

Task = Literal["verdict", "reply"]
Pair = tuple[str, str]
# What a piece of text is checked against: retrieved contexts, or one of two answers to the same question.
Against = Literal["contexts", "response", "reference"]
# The checker's outputs, in order. An aside asserts nothing: it is a greeting, a lead-in, an offer or general advice.
LABELS: dict[Task, tuple[str, ...]] = {
    "verdict": ("supported", "unsupported", "contradicted", "aside", "decline"),
    "reply": ("answers", "off_topic", "declines"),
}
_QUESTION_WORDS = 60
_REPLY_OPENING, _REPLY_ENDING = 80, 50  # the words that are read of a long response


def outputs_of(task: Task) -> slice:
    """Where a task's labels stand among the checker's outputs."""
    first = 0 if task == "verdict" else len(LABELS["verdict"])
    return slice(first, first + len(LABELS[task]))


def gist(question: str) -> str:
    """The part of a long message that asks something."""
    if length(question) > _QUESTION_WORDS:
        parts = all_sentences(question)
        question = " ".join([part for part in parts if part.endswith(scripts.QUESTION_MARKS)][-2:] or parts[-1:])
    return opening(question, _QUESTION_WORDS)


def in_conversation(question: str, history: Sequence[Message]) -> str:
    """A follow-up after the user's turn before it, and before that the first, which most often names the subject."""
    asked = [message.content for message in history if message.role == "user"]
    earlier = [
        opening(gist(text), 20).rstrip(scripts.STOPS + " ") + "." for text in dict.fromkeys([*asked[:1], *asked[-1:]])
    ]
    return " ".join([*earlier, question])


def verdict(excerpt: str, against: Against, question: str, claim: str) -> Pair:
    """Does the excerpt bear out the claim, as an answer to the question?"""
    if against == "response":
        excerpt = f"Q: {opening(question, 20)} A: {excerpt}"
    elif against == "reference":
        excerpt = f"The right answer is: {excerpt}"
    return excerpt, f"Q: {question} A: {claim}" if question else claim


def reply(question: str, response: str) -> Pair:
    """Does a response answer the question, talk of something else, or decline?"""
    if length(response) > _REPLY_OPENING + _REPLY_ENDING:
        response = f"{opening(response, _REPLY_OPENING)} ... {scripts.ending(response, _REPLY_ENDING)}"
    return " ".join(response.split()), f"This answers: {gist(question)}"
