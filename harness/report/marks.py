"""Where a case's claims and their deciding passages stand in its texts."""

import re

from harness.metrics import BUILT_IN
from harness.records import CaseScores, Claim, Json, TestCase
from harness.text.nearest import SentenceIndex

Mark = tuple[int, int, str, int | None]  # start, end, kind, and the number of the response's claim that it is about


def _claims(scores: CaseScores, shows: str) -> list[Claim] | None:
    """None where nothing of this kind was checked."""
    with_claims = [
        s for name, s in scores.scores.items() if name in BUILT_IN and BUILT_IN[name].shows == shows and s.claims
    ]
    return [claim for score in with_claims for claim in score.claims] if with_claims else None


def _find(text: str, phrase: str) -> tuple[int, int] | None:
    """A phrase, whatever its spacing and case, that does not end inside a figure."""
    pattern = r"\s+".join(map(re.escape, phrase.split()[:200])) + r"(?![,.]?\d)"
    return match.span() if phrase.strip() and (match := re.search(pattern, text, re.I)) else None


def _placed(text: str, claims: list[Claim] | None, *, numbered: bool = False) -> list[Mark] | None:
    """A judge that rewrites claims gives no offsets, so the sentence that is most like each stands for it."""
    if claims is None:
        return None
    marks: list[Mark] = []
    for number, claim in enumerate(claims):
        if claim.supported and not numbered:
            continue
        if claim.start is not None and claim.end is not None:
            places = [(claim.start, claim.end)] if text[claim.start : claim.end] == claim.span else []
        else:
            places = (
                [place] if (place := _find(text, claim.span or claim.text)) else SentenceIndex(text).nearest(claim.text)
            )
        marks += [(start, end, str(claim.verdict), number if numbered else None) for start, end in places]
    return marks


def _failed_checks(response: str, scores: CaseScores) -> list[Mark]:
    """The wrong citations, and the words that decided against a criterion."""
    marks: list[Mark] = []
    for name, score in scores.scores.items():
        for from_end, written in score.details.get("wrong_citations", ()):
            start = response.rfind(written, 0, len(response.rstrip()) - from_end + len(written) + 2)
            marks += [(start, start + len(written), "citation", None)] if start >= 0 else []
        if name.startswith("criterion:"):
            marks += _placed(response, [claim for claim in score.claims if claim.span]) or []
    return marks


def of(case: TestCase, scores: CaseScores) -> Json:
    """Offsets, in characters, for the response, the reference and each context."""
    texts, own = case.evidence or [], _claims(scores, "invention")
    contexts: list[list[Mark]] = [[] for _ in texts]
    phrases: list[tuple[str, str, int | None]] = [(quote, "evidence", None) for quote in case.reference_contexts]
    for number, claim in [*enumerate(own or ()), *((None, claim) for claim in _claims(scores, "coverage") or ())]:
        if number is None and not claim.supported:
            continue
        kind = "evidence" if claim.supported else "deciding"
        for place in claim.places:
            contexts[place.context].append((place.start, place.end, kind, number))
        phrases += [] if claim.places else [(passage, kind, number) for passage in claim.passages]
    for own_marks, text in zip(contexts, texts, strict=True):
        own_marks += [(*found, kind, number) for phrase, kind, number in phrases if (found := _find(text, phrase))]
    reference = _placed(case.reference or "", _claims(scores, "omission"))
    response = case.response or ""
    marks = [*(_placed(response, own, numbered=True) or ()), *_failed_checks(response, scores)]
    return {"response": marks, "reference": reference, "contexts": contexts}
