"""The `llm` judge's calls. One that is too large for the model is split, and its parts' verdicts merged."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

from harness.judges import prompts
from harness.judges.base import Holds
from harness.judges.client import Client, CutOff, Ledger
from harness.records import Json, Message
from harness.runtime.requests import TooLong
from harness.text.language import Language

T = TypeVar("T")
CLAIM_VERDICTS = ["supported", "unsupported", "contradicted"]
STATEMENT_VERDICTS = [*CLAIM_VERDICTS, "declines", "not_a_claim", "advice", "remark"]
_UNLESS_GIVEN = {"response": "answers"}  # a server without schemas may leave this out
_SPLITS = 4
_HISTORY = 10  # messages
_STRENGTH = ["unsupported", "not_a_claim", "advice", "remark", "declines", "contradicted", "supported"]


@dataclass(frozen=True)
class Checked:
    """A verdict and a deciding passage for each statement, and what else the call was asked."""

    verdicts: list[str]
    passages: list[str | None]
    useful: list[bool] = field(default_factory=list)
    relevancy: int = 0
    reference_verdicts: list[str] = field(default_factory=list)


def _list_of(count: int, items: Json) -> Json:
    return {"type": "array", "items": items, "minItems": count, "maxItems": count}


def _one_of(options: Sequence[Any]) -> Json:
    return {"type": "string" if isinstance(options[0], str) else "integer", "enum": list(options)}


def _numbered(texts: Sequence[str]) -> Json:
    return {str(number): text for number, text in enumerate(texts, 1)}


def _checked(value: Any, schema: Json, name: str) -> Any:
    """A value that fits its part of our schemas. A server need not have enforced them."""
    if schema["type"] == "array":
        low, high = schema["minItems"], schema["maxItems"]
        if not isinstance(value, list) or not low <= len(value) <= high:
            raise ValueError(f"`{name}` must be a list of {low if low == high else f'{low} to {high}'} items")
        return [_checked(item, schema["items"], name) for item in value]
    kind = {"string": str, "integer": int, "boolean": bool}[schema["type"]]
    if (
        type(value) is not kind
        or value not in schema.get("enum", [value])
        or (kind is str and not str(value).strip() and name != "quotes")
    ):
        raise ValueError(f"`{name}` holds {json.dumps(value)[:40]}, and takes {schema.get('enum', schema['type'])}")
    return value


def _strongest(first: list[str], second: list[str]) -> list[str]:
    return [max(pair, key=_STRENGTH.index) for pair in zip(first, second, strict=True)]


def _halves(items: list[T]) -> tuple[list[T], list[T]]:
    return items[: len(items) // 2], items[len(items) // 2 :]


class Calls:
    """The calls for one group of metrics of one case. `raw` keeps their replies."""

    def __init__(
        self, client: Client, question: str, ledger: Ledger, history: Sequence[Message], language: Language
    ) -> None:
        self.client = client
        self.language = language
        self.question = question
        self.ledger = ledger
        self.history = [message.to_json() for message in history[-_HISTORY:]]
        self.raw: list[str] = []

    async def _ask(
        self, title: str, instructions: str, data: Json, fields: Json, check: Callable[[Json], None] | None = None
    ) -> Json:
        schema = {
            "title": title,
            "type": "object",
            "properties": fields,
            "required": list(fields),
            "additionalProperties": False,
        }
        earlier: Json = {"history": self.history} if self.history else {}
        instructions += prompts.HISTORY if self.history else ""
        content = json.dumps(earlier | {"question": self.question} | data, ensure_ascii=False)

        def read(reply: Json) -> Json:
            checked = {
                name: _checked(reply.get(name, _UNLESS_GIVEN.get(name)), part, name) for name, part in fields.items()
            }
            if check:
                check(checked)
            return checked

        return await self.client.ask([("system", instructions), ("user", content)], schema, read, self.ledger, self.raw)

    async def split(self, reference: str) -> list[str]:
        limit = max(4, len(reference.split()) // 3)
        fields = {"claims": {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": limit}}
        return list(
            dict.fromkeys((await self._ask("split", prompts.SPLIT, {"reference": reference}, fields))["claims"])
        )

    async def grounding(self, statements: list[str], contexts: list[str]) -> Checked:
        async def call(texts: list[str], passages: list[str]) -> Checked:
            fields = self._verdict_fields(texts, passages, STATEMENT_VERDICTS) | {"relevancy": _one_of(range(5))}
            data = {"contexts": _numbered(passages), "response": _numbered(texts)}
            reply = await self._ask("grounding", prompts.GROUNDING, data, fields)
            return Checked(
                reply["verdicts"],
                [[None, *passages][n] for n in reply["sources"]],
                [False] * len(passages),
                reply["relevancy"],
            )

        return await _divided(call, statements, contexts)

    async def coverage(self, claims: list[str], contexts: list[str]) -> Checked:
        async def call(texts: list[str], passages: list[str]) -> Checked:
            fields = self._verdict_fields(texts, passages, CLAIM_VERDICTS) | {
                "useful": _list_of(len(passages), {"type": "boolean"})
            }
            data = {"contexts": _numbered(passages), "claims": _numbered(texts)}
            reply = await self._ask("coverage", prompts.COVERAGE, data, fields)
            return Checked(reply["verdicts"], [[None, *passages][n] for n in reply["sources"]], reply["useful"])

        return await _divided(call, claims, contexts)

    async def bearing(self, contexts: list[str]) -> list[bool]:
        async def call(_: list[str], passages: list[str]) -> Checked:
            fields = {"useful": _list_of(len(passages), {"type": "boolean"})}
            return Checked(
                [],
                [],
                (await self._ask("bearing", prompts.BEARING, {"contexts": _numbered(passages)}, fields))["useful"],
            )

        return (await _divided(call, [], contexts)).useful

    async def criteria(self, asks: Sequence[Holds], about: Json) -> tuple[list[tuple[str, str, int]], bool]:
        """Asks for each criterion's reason, deciding words and grade, and whether the response declines."""
        scales = [range(1, len(ask.levels) + 1) if ask.levels else range(2) for ask in asks]
        texts = _list_of(len(asks), {"type": "string"})
        fields = {
            "reasons": texts,
            "quotes": texts,
            "grades": _list_of(len(asks), _one_of(sorted({*chain(*scales)}, reverse=True))),
            "response": _one_of(["answers", "declines"]),
        }

        def check(reply: Json) -> None:
            for number, (grade, scale) in enumerate(zip(reply["grades"], scales, strict=True), 1):
                if grade not in scale:
                    raise ValueError(f"criterion {number} takes a grade from {scale[0]} to {scale[-1]}")

        listed = {
            str(number): {"criterion": ask.criterion, "levels": _numbered(ask.levels)} if ask.levels else ask.criterion
            for number, ask in enumerate(asks, 1)
        }
        reply = await self._ask("criteria", prompts.CRITERIA, about | {"criteria": listed}, fields, check)
        graded = list(zip(reply["reasons"], reply["quotes"], reply["grades"], strict=True))
        return graded, reply["response"] == "declines"

    async def agreement(self, statements: list[str], claims: list[str], splits: int = _SPLITS) -> Checked:
        fields = {
            "verdicts": _list_of(len(statements), _one_of(STATEMENT_VERDICTS)),
            "reference_verdicts": _list_of(len(claims), _one_of(CLAIM_VERDICTS)),
        }
        try:
            data = {"reference": _numbered(claims), "response": _numbered(statements)}
            reply = await self._ask("agreement", prompts.AGREEMENT, data, fields)
            return Checked(reply["verdicts"], [None] * len(statements), reference_verdicts=reply["reference_verdicts"])
        except (TooLong, CutOff):
            if not splits or max(len(statements), len(claims)) == 1:
                raise
        if len(statements) >= len(claims):
            first, second = [await self.agreement(half, claims, splits - 1) for half in _halves(statements)]
            own, stated = (
                first.verdicts + second.verdicts,
                _strongest(first.reference_verdicts, second.reference_verdicts),
            )
        else:
            first, second = [await self.agreement(statements, half, splits - 1) for half in _halves(claims)]
            own, stated = (
                _strongest(first.verdicts, second.verdicts),
                first.reference_verdicts + second.reference_verdicts,
            )
        return Checked(own, [None] * len(statements), reference_verdicts=stated)

    @staticmethod
    def _verdict_fields(texts: list[str], passages: list[str], verdicts: list[str]) -> Json:
        sources = _one_of(range(len(passages) + 1))
        return {"verdicts": _list_of(len(texts), _one_of(verdicts)), "sources": _list_of(len(texts), sources)}


async def _divided(
    call: Callable[[list[str], list[str]], Awaitable[Checked]],
    texts: list[str],
    contexts: list[str],
    splits: int = _SPLITS,
) -> Checked:
    """Halves the contexts when the prompt is too long, and the statements when the reply is."""
    try:
        return await call(texts, contexts)
    except (TooLong, CutOff) as error:
        by_contexts = isinstance(error, TooLong) and sum(map(len, contexts)) > sum(map(len, texts))
        if not splits or (not by_contexts and len(texts) <= 1):
            raise
    if not by_contexts:
        first, second = [await _divided(call, half, contexts, splits - 1) for half in _halves(texts)]
        useful = [one or other for one, other in zip(first.useful, second.useful, strict=True)]
        return Checked(
            first.verdicts + second.verdicts,
            first.passages + second.passages,
            useful,
            max(first.relevancy, second.relevancy),
        )
    # One context is cut in two, with an overlap so that no sentence is lost at the cut.
    whole = contexts[0]
    parts = (
        _halves(contexts) if len(contexts) > 1 else ([whole[: len(whole) * 11 // 20]], [whole[len(whole) * 9 // 20 :]])
    )
    first, second = [await _divided(call, texts, half, splits - 1) for half in parts]
    verdicts = _strongest(first.verdicts, second.verdicts)
    passages = [
        (first if verdict == first.verdicts[index] else second).passages[index]
        for index, verdict in enumerate(verdicts)
    ]
    useful = first.useful + second.useful
    return Checked(
        verdicts, passages, useful if len(contexts) > 1 else [any(useful)], max(first.relevancy, second.relevancy)
    )
