"""Finds what a response or a reference asserts."""

from collections import defaultdict
from dataclasses import dataclass, replace

from harness.judges import statements
from harness.judges.local import answers
from harness.judges.local.features import Reader
from harness.judges.local.weights import RoleProbe
from harness.judges.statements import Statement
from harness.text.words import words


@dataclass(frozen=True)
class Answer:
    """A text's claims. `bare` is the text itself when it is a fragment, and its one claim then holds the question."""

    claims: list[Statement]
    bare: str | None = None
    declined: bool = False
    yes: bool | None = None
    courtesies: tuple[str, ...] = ()
    set_aside: tuple[str, ...] = ()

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
    by_role: dict[str, list[Statement]] = defaultdict(list)
    for item in statements.split(response):
        by_role[_role(item.text, question, reader, probe)].append(item)
    claims = [item for item in by_role["claim"] if not (by_role["decline"] and answers.is_yes_or_no(item.text))]
    answer = _answer(claims, response, question) if claims else Answer([], declined=True)
    aside = tuple(item.span for role, items in by_role.items() if role != "claim" for item in items)
    return replace(answer, courtesies=tuple(item.text for item in by_role["filler"]), set_aside=aside)


def _role(sentence: str, question: str, reader: Reader, probe: RoleProbe) -> str:
    # `Paris?` is a hesitant answer; a longer question, or the user's own said back, is none.
    if (sentence.endswith("?") and len(sentence.split()) > 2) or words(sentence) == words(question):
        return "question"
    # Yes, no and figures are answers, however little they say.
    if answers.is_yes_or_no(sentence) or not any(character.isalpha() for character in sentence):
        return "claim"
    return probe(sentence, reader)
