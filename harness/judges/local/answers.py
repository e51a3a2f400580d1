"""Turns a bare answer, such as `$12` or `Yes`, into a statement with the help of its question."""

import re

from harness.text.sentences import sentences
from harness.text.words import AUXILIARIES, FUNCTION_WORDS, is_number, share, terms, words

_BE = "is|are|was|were"
_DO = "do|does|did"
_MODAL = "can|could|will|would|should|must|may|has|have|had"
_WH = r"(?:how \w+|what|which|who|whom|when|where)"
# Tried in order; the first that matches rewrites the question.
_REWRITES = (
    (rf"how many (.+?) (?:{_DO}) (.+)", r"\2 {} \1"),
    (r"how many (.+)", r"{} \1"),
    (rf"(?:when|where|what year|in what year) (?:{_DO}) (.+)", r"\1 in {}"),
    (rf"(?:when|where|what year|in what year) ({_BE}) (.+) (\w+ed|born|built|made|held|found|set)", r"\2 \1 \3 in {}"),
    (rf"where ({_BE}) (.+)", r"\2 \1 in {}"),
    (rf"{_WH} (?:{_DO}) (.+)", r"\1 {}"),
    (rf"{_WH} ({_BE}) (.+)", r"\2 \1 {}"),
    (rf"{_WH} ({_MODAL}) (I|you|we) (.+)", r"\2 \1 \3 {}"),
    (r"who (.+)", r"{} \1"),
    (rf"(?:what|which) (.+?) (?:{_DO}) (.+)", r"\2 the \1 {}"),
    (rf"(?:what|which) (.+?) ({_BE}|{_MODAL}|\w+ed) (.+)", r"the \1 {} \2 \3"),
    (r"(.+) (?:what|whom?|where)", r"\1 {}"),
)
_AMOUNT = re.compile(r"\b(?:how (?:much|many|long|old|far|tall|big)|what year)\b", re.I)


def polarity(answer: str) -> bool | None:
    """True for an answer that opens with yes, False for no."""
    match = re.match(r"\W*(yes|no)\s*(?:[,.!;:—–]|- |$)", answer, re.I)
    return match[1].lower() == "yes" if match else None


def is_yes_or_no(answer: str) -> bool:
    """`Yes` or `No, it doesn't`, with nothing more."""
    rest = words(answer)[1:]
    return polarity(answer) is not None and len(rest) <= 3 and FUNCTION_WORDS.issuperset(rest)


def is_bare(answer: str, question: str) -> bool:
    """Whether an answer is a fragment that says nothing without its question."""
    if is_yes_or_no(answer):
        return True
    tokens = answer.split()
    if len(tokens) > 25 or "\n" in answer.strip() or answer.rstrip().endswith("?"):
        return False
    if len(tokens) > 3 and share(set(terms(question)), set(terms(answer))) >= 0.5:
        return False
    if any(token in AUXILIARIES for token in tokens[1:5]) or re.match(r"(?:It|They|We|You) [a-z]", answer):
        return False
    return len(tokens) <= 4 or not re.search(r"[.!]\W*$", answer)


def gist(question: str) -> str:
    """The part of a long message that asks something."""
    if len(question.split()) <= 60:
        return question.strip()
    parts = sentences(" ".join(question.split()))
    return ([part for part in parts if part.endswith("?")] or parts)[-1]


def statement(question: str, answer: str) -> str:
    """`How much does it cost?` and `$12` give `it cost $12.` Entailment models forgive the grammar."""
    asked = " ".join(gist(question).rstrip("?. ").split())
    answer = answer.strip().rstrip(".")
    opening, _, rest = asked.partition(" ")
    if opening.lower() in AUXILIARIES and is_yes_or_no(answer):
        rest = re.sub(r"^(?:I|you|we|it|they|there)\b", rf"\g<0> {opening.lower()}", rest, flags=re.I)
        return f"It is {'true' if polarity(answer) else 'not true'} that {rest}."
    for pattern, template in _REWRITES:
        if match := re.fullmatch(pattern, asked, re.I):
            before, after = (match.expand(part) for part in template.split("{}"))
            return f"{before}{answer}{after}."
    return f"{asked}? {answer}."


def fits(question: str, answer: str) -> bool:
    """False when an amount is asked for and the bare answer has none."""
    return not _AMOUNT.search(question) or any(is_number(word) or word == "free" for word in words(answer))
