"""What is measured to tell whether a context helps, and whether an answer is to the point."""

from itertools import pairwise

from harness.judges.local import tasks
from harness.judges.local.checker import Checker, log_odds
from harness.judges.local.claims import Said
from harness.judges.local.passages import Evidence, premise
from harness.judges.local.verdicts import Features
from harness.models.encoder import CrossEncoder, SentenceEncoder
from harness.storage.cache import Cache
from harness.text.words import share, terms

RELEVANCE_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class Relevance:
    def __init__(self, cache: Cache) -> None:
        self.ranker = CrossEncoder(RELEVANCE_MODEL, cache)
        self.encoder = SentenceEncoder(SENTENCE_MODEL, cache)

    def similarity(self, first: str, second: str) -> float:
        return float(self.encoder.vector(first) @ self.encoder.vector(second))

    def of_context(self, reference: Said, context: Evidence, question: str) -> Features:
        """For the claim of the reference that the context covers best."""
        asked, known = tasks.gist(question), set(terms(question))
        news = {item.alone: set(terms(item.alone)) - known or set(terms(item.alone)) for item, _ in reference.claims}
        claim = max(news, key=lambda text: share(news[text], context.terms))
        whole = f"{asked} {claim}" if len(claim.split()) <= 8 else claim
        window, pairs = premise(context.choose(f"{asked} {claim}", "", words=110)), set(pairwise(terms(whole)))
        return {
            "answers_question": self.ranker.relevance(asked, window) / 10,
            "answers_claim": self.ranker.relevance(whole, window) / 10,
            "covered": share(news[claim], context.terms),
            "all_covered": float(news[claim] <= context.terms),
            "claim_covered": share(set(terms(whole)), context.terms),
            "pairs_covered": len(pairs & context.pairs) / max(len(pairs), 1),
        }

    def of_passage(self, context: Evidence, question: str) -> Features:
        """For the question alone."""
        asked = tasks.gist(question)
        window = premise(context.choose(asked, "", words=200, first=context.ranked(asked, "")[:4]))
        return {
            "answers_question": self.ranker.relevance(asked, window) / 10,
            "covered": share(set(terms(asked)), context.terms),
            "cosine": self.similarity(asked, window),
        }

    def of_answer(self, response: Said, question: str, checker: Checker) -> Features:
        """A short answer shares no words with its question, so there the checker's reading counts for more."""
        asked, said = tasks.gist(question), " ".join(item.alone for item, _ in response.claims)
        opening = " ".join(said.split()[:150])
        full = min(1.0, len(said.split()) / 8)
        return {
            "answers": log_odds(checker.reply(question, said)["answers"]) / 4,
            "answers_question": full * self.ranker.relevance(asked, opening) / 10,
            "cosine": full * self.similarity(asked, opening),
            "full": full,
        }
