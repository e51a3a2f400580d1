"""Where a case's wanting claims and their deciding passages stand in its texts."""

import re

from harness.metrics import BUILT_IN
from harness.records import CaseScores, Claim, Json, TestCase
from harness.text.nearest import SentenceIndex

Mark = tuple[int, int, str]


def _claims(scores: CaseScores, shows: str) -> list[Claim] | None:
    """None where nothing of this kind was checked."""
    found = [s for name, s in scores.scores.items() if name in BUILT_IN and BUILT_IN[name].shows == shows and s.claims]
    return [claim for score in found for claim in score.claims] if found else None


def _find(text: str, phrase: str) -> tuple[int, int] | None:
    """A phrase, whatever its spacing and case, that does not end inside a figure."""
    pattern = r"\s+".join(map(re.escape, phrase.split()[:200])) + r"(?![,.]?\d)"
    return match.span() if phrase.strip() and (match := re.search(pattern, text, re.I)) else None


def _wanting(text: str, claims: list[Claim] | None) -> list[Mark] | None:
    """A judge that rewrites claims gives no offsets, so the sentence that is most like each stands for it."""
    if claims is None:
        return None
    marks = []
    for claim in claims:
        if claim.supported:
            continue
        if claim.start is not None and claim.end is not None:
            places = [(claim.start, claim.end)] if text[claim.start : claim.end] == claim.span else []
        else:
            places = (
                [found] if (found := _find(text, claim.span or claim.text)) else SentenceIndex(text).nearest(claim.text)
            )
        marks += [(start, end, str(claim.verdict)) for start, end in places]
    return marks


def _failed_checks(response: str, scores: CaseScores) -> list[Mark]:
    """The wrong citations, and the words that decided against a criterion."""
    marks = []
    for name, score in scores.scores.items():
        for from_end, written in score.details.get("wrong_citations", ()):
            start = response.rfind(written, 0, len(response.rstrip()) - from_end + len(written) + 2)
            marks += [(start, start + len(written), "citation")] if start >= 0 else []
        if name.startswith("criterion:"):
            marks += _wanting(response, [claim for claim in score.claims if claim.span]) or []
    return marks


def of(case: TestCase, scores: CaseScores) -> Json:
    """Offsets, in characters, for the response, the reference and each context."""
    texts, own = case.retrieved_contexts or [], _claims(scores, "invention")
    contexts: list[list[Mark]] = [[] for _ in texts]
    phrases = [(quote, "evidence") for quote in case.reference_contexts]
    for claim in [*(own or ()), *(_claims(scores, "coverage") or ())]:
        kind = "evidence" if claim.supported or claim not in (own or ()) else "deciding"
        for place in claim.places:
            contexts[place.context].append((place.start, place.end, kind))
        phrases += [] if claim.places else [(passage, kind) for passage in claim.passages]
    for own_marks, text in zip(contexts, texts, strict=True):
        own_marks += [(*found, kind) for phrase, kind in phrases if (found := _find(text, phrase))]
    reference = _wanting(case.reference or "", _claims(scores, "omission"))
    response = case.response or ""
    marks = [*(_wanting(response, own) or ()), *_failed_checks(response, scores)]
    return {"response": marks, "reference": reference, "contexts": contexts}
