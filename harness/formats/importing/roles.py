"""Which of our fields a column's name speaks of, by its words. Names that we know exactly are in `fields`."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from harness.formats.importing.fields import QUESTION_NAMES
from harness.formats.loading.rows import field_name

_QUESTION = {"question", "query", "prompt", "input", "utterance", "instruction", "request", "q"}
_ANSWER = {"answer", "response", "output", "completion", "reply", "prediction", "generation", "a"}
_RIGHT = {"truth", "gold", "golden", "expected", "ideal", "correct", "reference", "ref", "gt", "true", "target",
          "right", "relevant", "positive", "supporting", "source", "human"}  # fmt: skip
_GIVEN = {"model", "generated", "actual", "predicted", "pred", "llm", "bot", "chatbot", "ai", "system", "rag", "app",
          "assistant", "candidate", "retrieved", "retrieval"}  # fmt: skip
_PASSAGE = {"context", "passage", "chunk", "document", "doc", "evidence", "snippet", "quote"}
_HOLDS = {"contain", "include", "mention", "say", "have", "keyword", "phrase", "term", "word"}
_FILLER = {"user", "text", "ground", "final", "the", "your", "customer", "test", "list", "content", "var", "standard"}
_ORDERS = {"must", "should", "not", "required", "forbidden", "banned", "answer", "response"}
_PLACE = {"source", "file", "filename", "path", "url", "uri", "title", "name", "id"}
_MEASURES = {"score", "faithfulnes", "groundednes", "relevance", "relevancy", "correctnes", "accuracy", "similarity",
             "hallucination", "precision", "recall", "bleu", "rouge", "f1", "latency"}  # fmt: skip
_YES, _NO = ("true", "yes", "y", "1", "1.0"), ("false", "no", "n", "0", "0.0")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:e-?\d+)?%?")
_FILE = re.compile(r"(?i)[^\n]{1,200}\.(?:md|mdx|txt|rst|pdf|docx?|pptx?|xlsx?|csv|html?|json)")
# The names of a yes-or-no column, with the behaviour that a yes asks for, and a no.
_FLAGS = {
    r"answerable|in_(?:scope|domain|corpus|kb)|has_answer|should_answer": ("answer", "abstain"),
    r"unanswerable|out_of_(?:scope|domain|corpus|kb)|no_answer|(?:should|must|expect)_abstain": ("abstain", "answer"),
    r"(?:should|must|expect)_refus(?:e|al)": ("refuse", "answer"),
}


def _words(name: str) -> set[str]:
    return {word.removesuffix("s") if len(word) > 2 else word for word in field_name(name).split("_")} - _FILLER


def behaviour(name: str, value: Any) -> str | None:
    """What a value under a name such as `answerable` or `expected_behaviour` asks of the application."""
    said, name = str(value).strip().lower(), field_name(name.rpartition(".")[2]).removeprefix("is_")
    if _words(name) & {"behavior", "behaviour"} and _words(name) <= {"behavior", "behaviour", *_RIGHT}:
        return said if said in ("answer", "abstain", "refuse") else None
    pair = next((pair for names, pair in _FLAGS.items() if re.fullmatch(names, name)), None)
    return pair[said in _NO] if pair and said in (*_YES, *_NO) else None


def is_measure(name: str, value: Any) -> bool:
    """Whether a column holds what an evaluation found, and not what it is to ask for."""
    words = _words(name)
    is_figure = _NUMBER.fullmatch(said := str(value).lower()) or said in ("true", "false")
    return bool(is_figure and words & _MEASURES and not words & {*_RIGHT, "min", "max", "threshold"})


def is_passage(name: str) -> bool:
    return bool(words := _words(name) - _GIVEN) and words <= _PASSAGE


def is_given(name: str) -> bool:
    """Whether a name says that its values come from the application."""
    return bool(_words(name) & _GIVEN)


def by_values(role: str, name: str, values: Sequence[Any]) -> str | None:
    """A name may speak of passages where the values are verdicts, counts, or the names of documents."""
    texts = [str(item).strip() for value in values for item in (value if isinstance(value, list) else [value])]
    if not texts or not role.endswith(("_contexts", "_context_ids")) or any(text.startswith("{") for text in texts):
        return role
    if all(text.lower() in ("true", "false", "yes", "no") or text.startswith("file://") for text in texts):
        return None
    side, words = role.partition("_")[0], _words(name)
    if role.endswith("_ids"):
        is_prose = "id" not in words and all(len(text.split()) > 12 and not _FILE.fullmatch(text) for text in texts)
        return f"{side}_contexts" if is_prose else role
    if all(map(_NUMBER.fullmatch, texts)):
        return f"{side}_context_ids" if side == "reference" or isinstance(values[0], list) else None
    is_titled = words & {"document", "doc"} and all(len(text.split()) < 5 and text[-1:] not in ".!?" for text in texts)
    return f"{side}_context_ids" if is_titled or all(map(_FILE.fullmatch, texts)) else role


def role_of(name: str) -> str | None:
    """Every word must fit, so `question_type` and `answer_score` are nothing."""
    words = _words(name)
    right, given, rest = words & _RIGHT, words & _GIVEN, words - _RIGHT - _GIVEN
    if rest & _HOLDS and (orders := rest - _HOLDS) <= _ORDERS and not given:
        if orders & {"not", "forbidden", "banned"}:
            return "must_not_include"
        return "must_include" if orders or right else None
    if "expected" in right and given <= {"retrieved", "retrieval"}:
        given = set()
    # `gold_source` and `expected_doc_name` name a document, but `gold_source_chunk` quotes one.
    is_place = rest & _PLACE and words & (_PASSAGE | _PLACE - {"id", "name", "title"}) if rest else "source" in right
    if is_place and rest <= _PLACE | _PASSAGE and bool(given) != bool(right - {"source"}):
        return "retrieved_context_ids" if given else "reference_context_ids"
    if right and given:
        return None
    if rest - {"id"} and rest - {"id"} <= _PASSAGE:
        kind = "context_ids" if "id" in rest else "contexts"
        if right:
            return f"reference_{kind}"
        return f"retrieved_{kind}" if given or "chunk" in rest else None
    if rest and rest <= _QUESTION and not right and not given:
        return "user_input"
    if right - {"source", "relevant", "positive", "supporting", "human"} if not rest else right and rest <= _ANSWER:
        return "reference"
    if not rest and given & {"actual", "predicted", "generated"} and not given & {"retrieved", "retrieval"}:
        return "response"
    if rest and rest <= _ANSWER:
        return "response" if given or not rest & {"answer", "a"} else "answer"
    return None


class QuestionNames(Collection[str]):
    """The names by which a table's header, or a record, is known: ours, those of a --map, and any that asks."""

    def __init__(self, mapped: Collection[str] = ()) -> None:
        self._names = (*QUESTION_NAMES, *map(field_name, mapped))

    def __contains__(self, name: object) -> bool:
        return name in self._names or (len(str(name)) > 1 and role_of(str(name)) == "user_input")

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
