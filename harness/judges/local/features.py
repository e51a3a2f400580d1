"""What the local judge measures before each decision. The weights that combine these are in weights.json."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from rapidfuzz import fuzz

from harness.errors import CaseError
from harness.judges.local import answers, changes
from harness.judges.local.evidence import Evidence, Sentence, premise, quantities, trigrams
from harness.models.encoder import CrossEncoder, Entailment, SentenceEncoder, Vector
from harness.storage.cache import Cache
from harness.text.words import NEGATIONS, is_number, share, stem, terms, words

ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
RELEVANCE_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

Features = dict[str, float]
CHANGE = "change."  # opens the name of each sign that a claim was changed
_SURE = 0.9
_MANNERS = {
    "cannot_answer": "The speaker cannot give the answer.",
    "information_missing": "Information is missing.",
    "polite": "The speaker is being polite.",
}


@dataclass(frozen=True)
class Reading:
    """The measurements for one claim, and the sentences that they were taken on."""

    features: Features
    sentences: list[Sentence]


def _logit(probability: float) -> float:
    bounded = min(max(probability, 1e-3), 1 - 1e-3)
    return math.log(bounded / (1 - bounded)) / 5


def _names(text: str) -> set[str]:
    return set(terms(" ".join(re.findall(r"(?<=[a-z,] )[A-Z]\w+(?: [A-Z]\w+)*", text))))


class Reader:
    """The three models, and the measurements that are taken with them."""

    def __init__(self, cache: Cache) -> None:
        self.entailment = Entailment(ENTAILMENT_MODEL, cache)
        self.relevance = CrossEncoder(RELEVANCE_MODEL, cache)
        self.sentences = SentenceEncoder(SENTENCE_MODEL, cache)

    def similarity(self, first: str, second: str) -> float:
        return float(self.sentences.vector(first) @ self.sentences.vector(second))

    def role(self, sentence: str) -> Vector:
        """A sentence's meaning, and that of its opening words, where the topic drowns out less."""
        opening = " ".join(sentence.split()[:7])
        return np.concatenate([self.sentences.vector(sentence), self.sentences.vector(opening)])

    def manner(self, sentence: str) -> Features:
        """What a sentence entails about its speaker, and a few marks of a statement of fact."""
        found = words(sentence)
        marks = {
            "figure": float(any(character.isdigit() for character in sentence)),
            "negated": float(bool(NEGATIONS.intersection(found))),
            "first_person": float(bool({"i", "me", "my"}.intersection(found))),
            "length": math.log1p(len(found)),
        }
        opening = sentence[:400]  # a sentence shows its manner early
        return marks | {
            name: math.log(self.entailment.probabilities(opening, text)[0]) for name, text in _MANNERS.items()
        }

    def _entails(self, chosen: list[Sentence], claim: str, lead: str = "") -> Features:
        try:
            entailed, contradicted = self.entailment.probabilities(lead + premise(chosen), claim)
        except CaseError:
            if len(chosen) == 1:
                raise
            return max((self._entails([one], claim, lead) for one in chosen), key=lambda found: found["entailed"])
        return {
            "entailed": entailed,
            "contradicted": contradicted,
            "entailed_logit": _logit(entailed),
            "contradicted_logit": _logit(contradicted),
        }

    def _rarity(self, word: str) -> float:
        """From 0 for a common word to 1. The entailment model's vocabulary is in order of frequency."""
        ids = self.entailment.tokenizer.encode(word, add_special_tokens=False).ids
        return 1.0 if len(ids) != 1 else min(1.0, max(0.0, math.log(max(ids[0], 1) / 500) / math.log(60)))

    def grounding(self, claim: str, evidence: Evidence, question: str) -> Reading:
        """Like `support`, with a second reading of the best unbroken stretch when the first falls short.

        Sentences spliced from several places lose the links between them, and often look like a contradiction.
        """
        first = self.support(claim, evidence, question)
        second, sentences = first.features, first.sentences
        if first.features["entailed"] < _SURE:
            stretch = evidence.window(frozenset(terms(claim)), max_words=130)
            if not set(stretch) <= set(sentences):
                second = self._entails(stretch, claim)
                if second["entailed"] > max(0.5, first.features["entailed"]):
                    sentences = [item for item in stretch if item.terms & set(terms(claim))] or stretch
        extra = {
            "best_entailed_logit": max(first.features["entailed_logit"], second["entailed_logit"]),
            "second_entailed_logit": second["entailed_logit"],
            "second_contradicted_logit": second["contradicted_logit"],
            "both_contradicted": min(first.features["contradicted"], second["contradicted"]),
        }
        # A sign of a change also counts as far as the model doubts the claim: `kg` for `kilograms` is no change.
        doubt = 1 - max(first.features["entailed"], second["entailed"])
        signs = changes.signs(claim, first.sentences, evidence, question)
        weighed = {f"{name}_doubted": sign * doubt for name, sign in signs.items()} | {
            "short_doubted": first.features["short"] * doubt,
            "close_contradicted": signs["close"] * extra["both_contradicted"],
        }
        changed = {f"{CHANGE}{name}": value for name, value in (signs | weighed).items()}
        return Reading(first.features | extra | changed, sentences)

    def support(self, claim: str, evidence: Evidence, question: str) -> Reading:
        """Is a claim borne out by the passages?"""
        chosen, cosine = evidence.choose(claim, question, self.sentences)
        ordered = terms(claim)
        wanted, asked = set(ordered), set(terms(question))
        near = {term for sentence in chosen for term in sentence.terms}
        missing = wanted - evidence.terms - asked
        pairs, runs = set(pairwise(ordered)), trigrams(claim)
        found = self._entails(chosen, claim)
        short = 1 / (1 + len(wanted) / 6)
        negated = bool(NEGATIONS.intersection(words(claim)))
        features = found | {
            "covered": 1 - len(missing) / max(len(wanted), 1),
            "covered_nearby": share(wanted, near),
            "covered_by_one_passage": max(share(wanted, passage) for passage in evidence.passage_terms),
            "pairs_covered": len(pairs & evidence.bigrams) / len(pairs) if pairs else share(wanted, near),
            "runs_covered": len(runs & evidence.trigrams) / len(runs) if runs else share(wanted, near),
            "missing": math.log1p(len(missing)),
            "missing_rarity": math.log1p(
                sum(self._rarity(word) for word in set(words(claim)) if stem(word) in missing)
            ),
            "missing_number": float(any(is_number(term) for term in wanted - near - asked - {"1"})),
            "missing_quantity": float(bool(quantities(claim) - evidence.bigrams)),
            "missing_name": float(bool(_names(claim) & missing)),
            "negation_added": float(negated and not NEGATIONS.intersection(words(premise(chosen)))),
            "cosine": cosine,
            "short": short,
            "short_entailed": short * found["entailed_logit"],
            "short_contradicted": short * found["contradicted"],
        }
        return Reading(features, chosen)

    def match(self, answer: str, text: str, question: str) -> Reading:
        """Does a text give this bare answer to the question?"""
        said = answers.statement(question, text) if answers.is_bare(text, question) else text
        evidence = Evidence([said])
        claim = answers.statement(question, answer)
        chosen, _ = evidence.choose(claim, answer, self.sentences)
        asked = set(terms(question))
        wanted = set(terms(answer)) - asked or set(words(answer))
        given = set(terms(text)) | set(words(text))
        offered = set(terms(text)) - asked
        numbers = {term for term in wanted if is_number(term)}
        spelt, whole = " ".join(words(answer)), " ".join(words(text))
        lead = "" if said != text else f"{answers.gist(question).rstrip('?')}? "
        features = self._entails(chosen, claim, lead) | {
            "covered": share(wanted, given),
            "any_covered": float(bool(wanted & given)),
            "contained": float(f" {spelt} " in f" {whole} "),
            "spelling": fuzz.partial_ratio(spelt, whole) / 100 if not numbers else share(numbers, given),
            "nothing_else": share(offered, wanted),
            "missing_number": float(bool(numbers - given)),
            "other_number": float(bool(numbers - given) and any(is_number(term) for term in offered - wanted)),
            "cosine": self.similarity(answer, text if said != text else premise(chosen)),
            "bare_text": float(said != text),
            "all_covered": float(wanted <= given),
            # Two short answers that each have a word that the other lacks, such as two people of one surname.
            "rivals": float(said != text and bool(wanted - given) and bool(offered - wanted)),
        }
        return Reading(features, chosen)

    def usefulness(self, claims: list[str], context: Evidence, question: str) -> Features:
        """Does one context help to reach the claim of the reference that it covers best?"""
        asked = frozenset(terms(question))
        news = {claim: set(terms(claim)) - asked or set(terms(claim)) for claim in claims}
        claim = max(claims, key=lambda item: share(news[item], context.terms))
        window = premise(context.window(asked | news[claim], max_words=200))
        pairs = set(pairwise(terms(claim)))
        return {
            "answers_question": self.relevance.relevance(answers.gist(question), window) / 10,
            "answers_claim": self.relevance.relevance(claim, window) / 10,
            "covered": share(news[claim], context.terms),
            "all_covered": float(news[claim] <= context.terms),
            "claim_covered": share(set(terms(claim)), context.terms),
            "pairs_covered": len(pairs & context.bigrams) / max(len(pairs), 1),
        }

    def relevancy(self, answer: str, question: str) -> Features:
        """Does an answer address the question, or one of its parts?"""
        asked = answers.gist(question)
        return {
            "answers_question": self.relevance.relevance(asked, answer) / 10,
            "cosine": self.similarity(asked, answer),
        }
