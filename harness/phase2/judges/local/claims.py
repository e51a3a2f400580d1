"""Finds what a response or a reference asserts."""

from dataclasses import dataclass

from harness.phase2.judges import statements
from harness.phase2.judges.local import answers
from harness.phase2.judges.local.features import Reader
from harness.phase2.judges.local.weights import RoleProbe
from harness.phase2.judges.statements import Statement
from harness.text.words import terms, words


@dataclass(frozen=True)
class Answer:
    """A text's claims. `bare` is the text itself when it is a fragment, and its one claim then holds the question."""

    claims: list[Statement]
    bare: str | None = None
    declined: bool = False
    yes: bool | None = None

    @property
    def prose(self) -> str:
        return "\n".join(claim.text for claim in self.claims)


def _answer(found: list[Statement], text: str, question: str) -> Answer:
    fragment = " ".join(item.text for item in found)
    if found and "\n" not in text.strip() and (len(found) == 1 or len(fragment.split()) <= 6):
        whole_sentences = len(found) > 1 and all(len(item.text.split()) > 2 for item in found)
        if not whole_sentences and answers.is_bare(fragment, question):
            return Answer(
                [Statement(answers.statement(question, fragment), fragment)], fragment, yes=answers.polarity(fragment)
            )
    # `Yes.` ahead of a full answer adds nothing to check.
    return Answer([item for item in found if not answers.is_yes_or_no(item.text)] or found, yes=answers.polarity(text))


def of_reference(reference: str, question: str) -> Answer:
    """Every statement of a reference counts."""
    found = statements.split(reference) or [Statement(reference.strip(), reference.strip())]
    return _answer(found, reference, question)


def of_response(response: str, question: str, reader: Reader, probe: RoleProbe) -> Answer:
    """A response's statements, less its questions, its courtesies and the sentences in which it declines.

    A response with nothing left, such as a question in return, has declined to answer.
    """
    claims, declines = [], False
    for item in statements.split(response):
        if item.text.endswith("?") and (not answers.is_bare(item.text[:-1], question) or len(item.text.split()) > 2):
            continue
        # Yes, no and figures are answers, however little they say.
        is_figure = bool(terms(item.text)) and not any(character.isalpha() for character in item.text)
        role = "claim" if answers.is_yes_or_no(item.text) or is_figure else probe(item.text, reader)
        declines |= role == "decline"
        if role == "claim" and words(item.text) != words(question):
            claims.append(item)
    if declines:
        claims = [item for item in claims if not answers.is_yes_or_no(item.text)]
    return _answer(claims, response, question) if claims else Answer([], declined=True)
