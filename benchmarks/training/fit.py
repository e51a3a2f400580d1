"""Fits the weights that follow a checker: `python -m benchmarks.training.fit DATA CHECKER [DECISION...]`.

Training ends with this. It uses the corpus's held-back subjects and fold 3 of the public sets.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import data
from benchmarks.training import hard, held_back
from benchmarks.training.cases import corpus_rows, language_of
from benchmarks.training.held_back import Known, fitting_fold, gathered
from benchmarks.training.logistic import Sample, Source, fitted
from harness.judges.local import pieces, whole
from harness.judges.local.bundles import BUNDLES
from harness.judges.local.judge import Models
from harness.judges.local.passages import Evidence
from harness.judges.local.weights import Leniency, Logistic
from harness.records import Json
from harness.storage.cache import Cache
from harness.text.language import ENGLISH

# In this order, since the later ones are fitted to the probabilities of the earlier.
_DECISIONS = (
    "evidence",
    "answer",
    "faithful",
    "complete",
    "faithful_if_complete",
    "usefulness",
    "bearing",
    "relevancy",
)


class Fitting:
    """Each method fits the logistic model of its name. Its sources say how common good samples are taken to be."""

    def __init__(self, folder: Path, checker: str) -> None:
        self.folder, self.is_english = folder, checker == "english"
        self.models = Models.of(BUNDLES[checker], Cache(data.CACHE), Leniency())
        # The public sets are in English, so the multilingual checker takes less of them.
        self.share = 1.0 if self.is_english else 0.3
        self.written = held_back.written(in_english=self.is_english)
        self.long = held_back.long_answers(folder, self.share)
        self.short = held_back.short_answers(folder, self.share)

    def _source(self, cases: list[Known], name: str, good: float, size: float = 1) -> Source:
        return Source(gathered(cases, getattr(self, f"_{name}")), good * size, (1 - good) * size)

    def _pieces(self, known: Known) -> list[Sample]:
        readings = known.reader(self.models).readings(known.against_contexts) if known.pieces else []
        return [(one.features, known.pieces[one.piece.text]) for one in readings if one.piece.text in known.pieces]

    def evidence(self) -> Logistic:
        public = (self._source(cases, "pieces", 0.8) for cases in self.long)
        return fitted([self._source(self.written, "pieces", 0.8, 2), *public])

    def _reference_pieces(self, known: Known) -> list[Sample]:
        readings = known.reader(self.models).readings(known.against_response)
        if len(readings) != len(known.gives):
            return []
        return [(reading.features, gives) for reading, gives in zip(readings, known.gives, strict=True)]

    def answer(self) -> Logistic:
        return fitted([self._source(cases, "reference_pieces", 0.62) for cases in (self.written, self.short)])

    def _faithfulness(self, known: Known) -> list[Sample]:
        return [(known.reader(self.models).features_of_support(known.against_contexts), known.is_faithful)]

    def faithful(self) -> Logistic:
        public = (self._source(cases, "faithfulness", 0.58) for cases in self.long)
        return fitted([self._source(self.written, "faithfulness", 0.58, 1.5), *public])

    def _completeness(self, known: Known) -> list[Sample]:
        chances = known.reader(self.models).chances(known.against_response)
        return [(whole.of_completeness(chances), known.is_complete)]

    def complete(self) -> Logistic:
        return fitted([self._source(cases, "completeness", 0.62) for cases in (self.written, self.short)])

    def _faithfulness_if_complete(self, known: Known) -> list[Sample]:
        reader = known.reader(self.models)
        if not reader.finding(known.against_response).accepted:
            return []
        return [(reader.features_of_support(known.against_contexts, known.reference), known.is_faithful)]

    def faithful_if_complete(self) -> Logistic:
        return fitted([self._source(self.written, "faithfulness_if_complete", 0.68)])

    def _retrieved(self) -> list[list[Json]]:
        sets = (data.with_top_five(self.folder / name) for name in ("squad2", "clapnq"))
        return [fitting_fold(rows, 60 if self.is_english else 35) for rows in sets]

    def usefulness(self) -> Logistic:
        def samples(row: Json) -> list[Sample]:
            claims = [piece.text for piece in pieces.of_reference(row["reference"], ENGLISH)]
            return [
                (self.models.relevance.of_context(claims, ENGLISH, Evidence([text]), row["user_input"]), is_known)
                for text, is_known in zip(row["retrieved_contexts"], row["known"], strict=True)
            ]

        return fitted([Source(gathered(rows, samples), 0.4, 0.6) for rows in self._retrieved()])

    def bearing(self) -> Logistic:
        """The written cases count most, since users' questions do not borrow their passages' words as SQuAD's do."""

        def samples(row: Json) -> list[Sample]:
            language = language_of(row)
            return [
                (self.models.relevance.of_passage(Evidence([text], language), row["user_input"], language), is_known)
                for text, is_known in zip(row["retrieved_contexts"], row["known"], strict=True)
            ]

        written = Source(gathered(held_back.with_used_contexts(in_english=self.is_english), samples), 2, 2)
        return fitted([written, *(Source(gathered(rows, samples), 0.5, 0.5) for rows in self._retrieved())])

    def relevancy(self) -> Logistic:
        """Off-topic answers count for more, so that one which the models doubt gets a low score."""

        def sample(case: tuple[str, str, bool]) -> list[Sample]:
            question, response, answers = case
            return [(self.models.relevance.of_answer(response, question, self.models.checker), answers)]

        near = fitting_fold(data.near_topic_answers(self.folder), round(80 * self.share))
        right = [known for known in self.written if known.is_faithful and known.pieces][:80]
        replies = [
            row for row in corpus_rows("answers", held_back=True) if language_of(row).is_english == self.is_english
        ]
        replies += hard.rows(held_back=True) if self.is_english else []
        sources = (
            [(row["user_input"], row["response"], bool(row["label"])) for row in near],
            [
                (known.question, right[at - shift].response, not shift)
                for at, known in enumerate(right)
                for shift in (0, 1)
            ],
            [
                (row["user_input"], response, kind == "answers")
                for row in replies
                for kind in ("answers", "off_topic")
                for response in row.get(kind, ())
            ],
        )
        return fitted([Source(gathered(cases, sample), 0.4, 0.6) for cases in sources])


def fit(checker: str, folder: Path, decisions: Sequence[str] = _DECISIONS) -> None:
    fitting = Fitting(folder, checker)
    for name in decisions:
        weights = fitting.models.weights.model_copy(update={name: getattr(fitting, name)()})
        fitting.models = replace(fitting.models, weights=weights)
        print(name, getattr(weights, name), flush=True)
        text = weights.model_dump_json(indent=2, exclude={"leniency"})
        BUNDLES[checker].weights.write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    fit(sys.argv[2], Path(sys.argv[1]), sys.argv[3:] or _DECISIONS)
