"""Examples from the model-written corpus."""

from collections.abc import Iterator, Sequence
from random import Random

from benchmarks.training import examples
from benchmarks.training.cases import Answer, Sentence, WrittenCase, language_of
from benchmarks.training.examples import (
    ANSWERS,
    ASIDE,
    CONTRADICTED,
    DECLINE,
    DECLINES,
    HARMLESS,
    NOT_SUPPORTED,
    OFF_TOPIC,
    SUPPORTED,
    UNSUPPORTED,
    Example,
    Labels,
)
from harness.judges.local import pieces, tasks
from harness.judges.local.comparison import NARROW, WIDE, Comparison
from harness.judges.local.passages import Evidence, Segment
from harness.judges.local.pieces import Piece
from harness.models.encoder import SentenceEncoder
from harness.records import Json
from harness.text import detection
from harness.text.scripts import length

_LABELS = {
    "stated": SUPPORTED,
    "inferred": SUPPORTED,
    "aside": ASIDE,
    "decline": DECLINE,
    "contradicted": CONTRADICTED,
    "unsupported": UNSUPPORTED,
}
_MOST_PIECES = 3  # of one table


class CaseExamples:
    """All that one written case teaches."""

    def __init__(self, case: WrittenCase, encoder: SentenceEncoder) -> None:
        self.case = case
        self.encoder = encoder
        self.random = Random(case.row["id"])
        self.evidence = self._evidence(range(len(case.contexts)))
        self.true_texts = {piece.text for piece in pieces.of_response(case.right.text, case.language)}

    def __iter__(self) -> Iterator[Example]:
        right = self.case.right
        for position in range(len(right.sentences)):
            yield from self._against_contexts(right, position)
        for answer in (*self.case.contradicted(), *self.case.invented()):
            yield from self._against_contexts(answer, answer.changed or 0)
        yield from self._without_its_context()
        if self.case.reference and right.gives:
            yield from self._reference_against_response()
            yield from self._other_comparisons()
        yield from self._replies()

    def _evidence(self, numbers: Sequence[int]) -> Evidence:
        contexts = [self.case.contexts[number] for number in numbers]
        language = self.case.language
        return Evidence(contexts, language if language.is_english else detection.of_text(" ".join(contexts), language))

    def _comparison(self, said: Sequence[Piece], evidence: Evidence) -> Comparison:
        return Comparison(said, self.case.language, self.case.question, evidence, "contexts", self.encoder)

    def _against_contexts(self, answer: Answer, position: int) -> Iterator[Example]:
        sentence, place = answer.sentences[position], answer.layout[1][position]
        said = pieces.of_response(answer.text, self.case.language)
        own = [piece for piece in said if piece.statement.start in place]
        labels = _LABELS[sentence.kind]
        if sentence.is_false and own:
            changed = [piece for piece in own if piece.text not in self.true_texts] or own
            own = [examples.joined(changed)]
            said = [own[0] if piece is changed[0] else piece for piece in said if piece not in changed[1:]]
        comparison = self._comparison(said, self.evidence)
        for piece in self.random.sample(own, min(len(own), _MOST_PIECES)):
            # A part of a sentence may be a mere lead-in, and a part of a decline may state what the contexts have.
            is_unclear = len(own) > 1 and (labels != SUPPORTED or piece.statement.kind == "heading")
            excerpt = self._excerpt(comparison, piece, sentence)
            yield Example("verdict", comparison.pair(piece, excerpt), HARMLESS if is_unclear else labels)

    def _excerpt(self, comparison: Comparison, piece: Piece, sentence: Sentence) -> list[Segment]:
        """What the judge would read, unless that has too little of the contexts that the sentence rests on."""
        words = self.random.choices([55, NARROW, 100, WIDE], [5, 10, 4, 1])[0]
        excerpt = comparison.excerpt(piece, words)
        needed = [number for number in sentence.contexts if number < len(self.case.contexts)]
        for number in needed:
            read = sum(unit.size for unit in excerpt if unit.context == number)
            if read < 0.5 * min(length(self.case.contexts[number]), words):
                own = self._comparison([piece], self._evidence(needed))
                return own.excerpt(piece, max(words, 60 * len(needed)))
        return excerpt

    def _without_its_context(self) -> Iterator[Example]:
        """A true sentence is unsupported where retrieval missed its context, or found nothing."""
        sentence = self.random.choice(self.case.right.sentences)
        others = [number for number in range(len(self.case.contexts)) if number not in sentence.contexts]
        labels = UNSUPPORTED if sentence.contexts else _LABELS[sentence.kind]
        if sentence.kind == "stated" and others and self.random.random() < 0.6:
            yield self._example(sentence.text, [self.case.contexts[number] for number in others], "contexts", labels)
        elif sentence.kind != "inferred" or sentence.contexts:
            yield from [self._example(sentence.text, [], "contexts", labels)] if self.random.random() < 0.5 else []

    def _example(self, claim: str, sources: list[str], against: tasks.Against, labels: Labels) -> Example:
        case = self.case
        return examples.of_texts(case.question, claim, sources, against, labels, self.encoder, case.language)

    def _reference_against_response(self) -> Iterator[Example]:
        """One answer that gives a sentence of the reference, and one that doesn't."""
        case, pick = self.case, self.random.choice
        numbers = sorted(case.right.gives & set(range(len(case.reference))))
        number = pick(numbers)
        flawed = [answer for answer in (*case.contradicted(), *case.invented()) if answer.gives == case.right.gives]
        harmless = [answer for answer in flawed if not case.right.sentences[(answer.changed or 0) - 1].gives]
        yield self._example(case.reference[number], [pick([case.right, *harmless[:1]]).text], "response", SUPPORTED)
        number = pick(numbers)
        twins = [answer for answer in case.contradicted() if number not in answer.gives]
        if twins and self.random.random() < 0.6:
            yield self._example(case.reference[number], [pick(twins).text], "response", NOT_SUPPORTED)
        elif (omitting := case.omitting(number)).sentences:
            yield self._example(case.reference[number], [omitting.text], "response", UNSUPPORTED)

    def _other_comparisons(self) -> Iterator[Example]:
        """A sentence of the response against the reference, and one of the reference against the contexts."""
        case, random = self.case, self.random
        sentence, reference = random.choice(case.right.sentences), [" ".join(case.reference)]
        if sentence.gives and sentence.contradicted and random.random() < 0.4:
            yield self._example(sentence.contradicted[0], reference, "reference", NOT_SUPPORTED)
        elif random.random() < 0.7:
            labels = _LABELS[sentence.kind]
            labels = UNSUPPORTED if labels == SUPPORTED and not sentence.gives else labels
            yield self._example(sentence.text, reference, "reference", labels)
        if sentence.gives and sentence.contexts and random.random() < 0.45:
            is_found = random.random() < 0.65
            contexts = [text for at, text in enumerate(case.contexts) if (at in sentence.contexts) == is_found]
            labels = SUPPORTED if is_found else UNSUPPORTED
            yield self._example(case.reference[sentence.gives[0]], contexts, "contexts", labels)

    def _replies(self) -> Iterator[Example]:
        case, random = self.case, self.random
        asides = [sentence.text for sentence in case.right.sentences if sentence.kind == "aside"]
        has_decline = any(sentence.kind == "decline" for sentence in case.right.sentences)
        if not case.reference:
            yield _reply(case.question, case.right.text, DECLINES if has_decline else ANSWERS)
        elif has_decline or random.random() < 0.2:
            yield _reply(case.question, random.choice([case.right, *case.contradicted()]).text, ANSWERS)
        elif asides and random.random() < 0.06:
            yield _reply(case.question, " ".join(asides), OFF_TOPIC | DECLINES)


def _reply(question: str, response: str, labels: Labels) -> Example:
    return Example("reply", tasks.reply(question, response), labels)


def stray_answers(cases: Sequence[WrittenCase], random: Random) -> Iterator[Example]:
    """For one case in eight, the opening of the answer to another question in its language."""
    for case in cases[::8]:
        others = [other for other in cases if other.language == case.language and other.reference]
        near = [other for other in others if other.row["group"] == case.row["group"]]
        other = random.choice(near if near and random.random() < 0.5 else others)
        claims = [sentence.text for sentence in other.right.sentences if sentence.kind == "stated"]
        if claims and other is not case:
            yield _reply(case.question, " ".join(claims[:2]), OFF_TOPIC)


def replies(row: Json, encoder: SentenceEncoder) -> Iterator[Example]:
    """From a row of whole responses that answer, decline or stray."""
    question = row["user_input"]
    for name, labels in (("answers", ANSWERS), ("declines", DECLINES), ("off_topic", OFF_TOPIC)):
        for response in row.get(name, ()):
            yield _reply(question, response, labels)
    if len(pieces.of_response(row["declines"][0], language_of(row)) if row["declines"] else ()) == 1:
        yield examples.of_texts(question, row["declines"][0], [], "contexts", DECLINE, encoder, language_of(row))


def references(row: Json, encoder: SentenceEncoder) -> Iterator[Example]:
    """From a row of responses that give a terse reference, or don't."""
    question, reference = row["user_input"], row["reference"]
    for name, labels in (("giving", SUPPORTED), ("lacking", NOT_SUPPORTED), ("declining", UNSUPPORTED)):
        for response in row.get(name, ()):
            yield examples.of_texts(question, reference, [response], "response", labels, encoder)
    yield _reply(question, row["giving"][0], ANSWERS)
    for response in row.get("declining", ()):
        yield _reply(question, response, DECLINES)
    if len(reference) % 3 == 0:
        yield examples.of_texts(question, reference, [reference], "response", SUPPORTED, encoder)
