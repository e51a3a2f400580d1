"""What is measured to tell whether a context helps, and whether an answer is to the point."""

from collections.abc import Sequence
from itertools import pairwise

from harness.judges.local import tasks
from harness.judges.local.bundles import ENGLISH_BUNDLE, Bundle
from harness.judges.local.checker import Checker
from harness.judges.local.passages import Evidence, premise
from harness.judges.local.weights import Features, log_odds
from harness.models.encoder import CrossEncoder, SentenceEncoder
from harness.storage.cache import Cache
from harness.text import markdown
from harness.text.language import ENGLISH, Language
from harness.text.scripts import length, opening
from harness.text.words import share

_READ_ACROSS = 40  # units of a context in another language


def _window(context: Evidence, sought: str, words: int) -> str:
    return premise(context.choose(context.overlaps(sought, ""), sought, words))


class RelevanceFeatures:
    def __init__(self, cache: Cache, bundle: Bundle = ENGLISH_BUNDLE) -> None:
        self.ranker = CrossEncoder(bundle.ranker, cache)
        self.encoder = SentenceEncoder(bundle.embedder, cache)

    def similarity(self, first: str, second: str) -> float:
        return float(self.encoder.vector(first) @ self.encoder.vector(second))

    def of_context(self, claims: Sequence[str], language: Language, context: Evidence, question: str) -> Features:
        """Measures how well a context covers the claim of the reference that it covers best."""
        terms = context.language.terms
        asked, known = tasks.gist(question), set(terms(question))
        news = {claim: set(terms(claim)) - known or set(terms(claim)) for claim in claims}
        claim = max(news, key=lambda text: share(news[text], context.terms))
        whole = f"{asked} {claim}" if length(claim) <= 8 else claim
        if language != context.language:
            return self._across(context, asked, whole)
        window, pairs = _window(context, f"{asked} {claim}", 110), set(pairwise(terms(whole)))
        return {
            "answers_question": self.ranker.relevance(asked, window) / 10,
            "answers_claim": self.ranker.relevance(whole, window) / 10,
            "covered": share(news[claim], context.terms),
            "all_covered": float(news[claim] <= context.terms),
            "claim_covered": share(set(terms(whole)), context.terms),
            "pairs_covered": len(pairs & context.pairs) / max(len(pairs), 1),
        }

    def _across(self, context: Evidence, asked: str, claim: str) -> Features:
        """Two languages share few words, so nearness in meaning stands in for them."""
        nearest = sorted(context.units[:_READ_ACROSS], key=lambda unit: -self.similarity(claim, unit.text))[:3]
        window, shared = premise(nearest), max(0.0, self.similarity(claim, nearest[0].text))
        return dict.fromkeys(("covered", "all_covered", "claim_covered"), shared) | {
            "answers_question": self.ranker.relevance(asked, window) / 10,
            "answers_claim": self.ranker.relevance(claim, window) / 10,
            "pairs_covered": shared / 2,
        }

    def of_passage(self, context: Evidence, question: str, language: Language = ENGLISH) -> Features:
        """Measures how well a context fits the question, with no reference."""
        asked = tasks.gist(question)
        window = _window(context, asked, 200)
        cosine = self.similarity(asked, window)
        return {
            "answers_question": self.ranker.relevance(asked, window) / 10,
            "covered": share(set(language.terms(asked)), context.terms) if language == context.language else cosine,
            "cosine": cosine,
        }

    def of_answer(self, response: str, question: str, checker: Checker) -> Features:
        """A short answer shares no words with its question, so there the checker's reading counts for more."""
        asked, start = tasks.gist(question), markdown.plain(opening(response, 150))
        full = min(1.0, length(start) / 8)
        return {
            "answers": log_odds(checker.reply(question, response)["answers"]) / 4,
            "answers_question": full * self.ranker.relevance(asked, start) / 10,
            "cosine": full * self.similarity(asked, start),
            "full": full,
        }
