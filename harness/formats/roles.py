"""Which of our fields a column's name speaks of, by its words. Names that we know exactly are in `fields`."""

from collections.abc import Collection, Iterator

from harness.formats.fields import QUESTION_NAMES
from harness.formats.rows import field_name

_QUESTION = {"question", "query", "prompt", "input", "utterance", "instruction", "request", "q"}
_ANSWER = {"answer", "response", "output", "completion", "reply", "prediction", "generation", "a"}
_RIGHT = {"truth", "gold", "golden", "expected", "ideal", "correct", "reference", "ref", "gt", "true", "target",
          "right", "relevant", "positive", "supporting", "source", "human"}  # fmt: skip
_GIVEN = {"model", "generated", "actual", "predicted", "pred", "llm", "bot", "chatbot", "ai", "system", "rag", "app",
          "assistant", "candidate", "retrieved", "retrieval"}  # fmt: skip
_PASSAGE = {"context", "passage", "chunk", "document", "doc", "evidence", "snippet", "quote"}
_HOLDS = {"contain", "include", "mention", "say", "have", "keyword", "phrase", "term", "word"}
_FILLER = {"user", "text", "ground", "final", "the", "your", "customer", "test", "list", "content", "var", "standard"}


def role_of(name: str) -> str | None:
    """Every word must fit, so `question_type` and `answer_score` are nothing."""
    words = {word.removesuffix("s") if len(word) > 2 else word for word in field_name(name).split("_")} - _FILLER
    right, given, rest = words & _RIGHT, words & _GIVEN, words - _RIGHT - _GIVEN
    if rest & _HOLDS and (orders := rest - _HOLDS) <= {"must", "should", "not", "required", "forbidden", "banned"}:
        forbids = orders & {"not", "forbidden", "banned"}
        return "must_not_include" if forbids else "must_include" if orders or right else None
    if right and given:
        return None
    if rest - {"id"} and rest - {"id"} <= _PASSAGE:
        side = "reference" if right else "retrieved" if given or rest & {"chunk"} else None
        return side and f"{side}_{'context_ids' if 'id' in rest else 'contexts'}"
    if rest and rest <= _QUESTION and not right and not given:
        return "user_input"
    if right - {"source", "relevant", "positive", "supporting", "human"} if not rest else right and rest <= _ANSWER:
        return "reference"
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
