"""Signs, in the words alone, that a claim follows its evidence closely with one thing changed."""

from collections.abc import Sequence

from harness.judges import statements
from harness.judges.local.evidence import Evidence, Sentence, quantities
from harness.text.words import FUNCTION_WORDS, NEGATIONS, is_number, share, stem, terms, words

_REACH = 4  # the words after a negation among which its object lies


def _denied(text: str) -> set[str]:
    """The first content word after each negation."""
    found = words(text)
    after = (found[index + 1 : index + 1 + _REACH] for index, word in enumerate(found) if word in NEGATIONS)
    return {stem(rest[0]) for run in after if (rest := [word for word in run if word not in FUNCTION_WORDS])}


def _flipped(claim: str, source: Sentence) -> bool:
    """One of the two denies what the other states."""
    ours, theirs = _denied(claim), _denied(source.text)
    return bool(ours & source.terms and not theirs) or bool(theirs & set(terms(claim)) and not ours)


def _borrowed(claim: str, evidence: Evidence) -> float:
    """How much more of the claim is said of some other named thing than of its own subject."""
    name = set(terms(statements.subject_of(claim) or ""))
    rest = set(terms(claim)) - name
    if not name:
        return 0.0
    own = [item for item in evidence.sentences if name <= item.terms]
    others = [item for item in evidence.sentences if not name <= item.terms and statements.subject_of(item.text)]
    of_own, of_others = (max((share(rest, item.terms) for item in items), default=0.0) for items in (own, others))
    return max(0.0, of_others - of_own) * of_others if own else 0.0


def signs(claim: str, chosen: Sequence[Sentence], evidence: Evidence, question: str) -> dict[str, float]:
    """Each runs from 0 to 1."""
    wanted, asked = set(terms(claim)), set(terms(question))
    near = {term for sentence in chosen for term in sentence.terms}
    closest = max(chosen, key=lambda sentence: len(wanted & sentence.terms))
    closeness = share(wanted, closest.terms)
    unseen = quantities(claim) - evidence.bigrams
    given = {pair for sentence in chosen for pair in quantities(sentence.text)} - quantities(claim)
    new = wanted - asked
    return {
        "close": closeness**2,
        "flipped": closeness * _flipped(claim, closest),
        "borrowed": _borrowed(claim, evidence),
        "other_unit": closeness * any(number == other for number, _ in unseen for other, _ in given),
        "rival_number": closeness * any(unit == other for _, unit in quantities(claim) for _, other in given),
        "other_number": closeness * any(is_number(term) for term in new - near),
        # A claim that says the question back stands or falls with the few words that it adds.
        "direct": share(wanted, asked),
        "answer_missing": share(wanted, asked) * share(new, new - near),
    }
