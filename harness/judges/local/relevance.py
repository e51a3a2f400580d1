"""What is measured to tell whether a context helps, and whether an answer is to the point."""

from itertools import pairwise

from harness.judges.local import tasks
from harness.judges.local.checker import Checker, log_odds
from harness.judges.local.claims import Said
from harness.judges.local.kits import ENGLISH_KIT, Kit
from harness.judges.local.passages import Evidence, premise
from harness.judges.local.verdicts import Features, nearest_in_meaning
from harness.models.encoder import CrossEncoder, SentenceEncoder
from harness.storage.cache import Cache
from harness.text.language import ENGLISH, Language
from harness.text.scripts import length, opening
from harness.text.words import share

_READ_ACROSS = 40  # units of a context in another language


class Relevance:
    def __init__(self, cache: Cache, kit: Kit = ENGLISH_KIT) -> None:
        self.ranker = CrossEncoder(kit.ranker, cache)
        self.encoder = SentenceEncoder(kit.embedder, cache)

    def similarity(self, first: str, second: str) -> float:
        return float(self.encoder.vector(first) @ self.encoder.vector(second))

    def of_context(self, reference: Said, context: Evidence, question: str) -> Features:
        """For the claim of the reference that the context covers best."""
        terms = context.language.terms
        asked, known = tasks.gist(question), set(terms(question))
        news = {item.alone: set(terms(item.alone)) - known or set(terms(item.alone)) for item, _ in reference.claims}
        claim = max(news, key=lambda text: share(news[text], context.terms))
        whole = f"{asked} {claim}" if length(claim) <= 8 else claim
        if reference.language != context.language:
            return self._across(context, asked, whole)
        window, pairs = premise(context.choose(f"{asked} {claim}", "", words=110)), set(pairwise(terms(whole)))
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
        nearest = nearest_in_meaning(self.encoder, claim, context.units[:_READ_ACROSS], 3)
        window, shared = premise(nearest), max(0.0, self.similarity(claim, nearest[0].text))
        return dict.fromkeys(("covered", "all_covered", "claim_covered"), shared) | {
            "answers_question": self.ranker.relevance(asked, window) / 10,
            "answers_claim": self.ranker.relevance(claim, window) / 10,
            "pairs_covered": shared / 2,
        }

    def of_passage(self, context: Evidence, question: str, language: Language = ENGLISH) -> Features:
        """For the question alone."""
        asked = tasks.gist(question)
        window = premise(context.choose(asked, "", words=200, first=context.ranked(asked, "")[:4]))
        cosine = self.similarity(asked, window)
        return {
            "answers_question": self.ranker.relevance(asked, window) / 10,
            "covered": share(set(language.terms(asked)), context.terms) if language == context.language else cosine,
            "cosine": cosine,
        }

    def of_answer(self, response: Said, question: str, checker: Checker) -> Features:
        """A short answer shares no words with its question, so there the checker's reading counts for more."""
        asked, said = tasks.gist(question), " ".join(item.alone for item, _ in response.claims)
        start = opening(said, 150)
        full = min(1.0, length(said) / 8)
        return {
            "answers": log_odds(checker.reply(question, said)["answers"]) / 4,
            "answers_question": full * self.ranker.relevance(asked, start) / 10,
            "cosine": full * self.similarity(asked, start),
            "full": full,
        }
