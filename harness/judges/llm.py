"""Our own chat-model judge. It gathers a case's asks into three calls, and splits each reference once."""

import importlib
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

from harness.errors import CaseError, HarnessError, describe
from harness.judges.base import (
    Answers,
    Ask,
    Finding,
    Holds,
    JudgeInput,
    Measure,
    RelevantPassages,
    Similarity,
    Spending,
    Usefulness,
    Verify,
)
from harness.judges.client import Client, Ledger
from harness.judges.llm_calls import CLAIM_VERDICTS, Calls
from harness.records import Claim, Place
from harness.records.conversations import transcript
from harness.runtime.runner import together
from harness.text import statements
from harness.text.nearest import SentenceIndex
from harness.text.statements import Statement
from harness.text.words import estimate_tokens

Found = dict[Ask, Finding]
_INSTRUCTION_TOKENS, _REPLY_TOKENS = 180, 60


@dataclass(frozen=True)
class _Call:
    """The texts that one call reads, besides the references of the asks that share it."""

    kind: Literal["grounding", "coverage", "agreement", "embedding", "bearing", "criteria", "library"]
    response: str = ""
    passages: Sequence[str] = ()


def _call_for(ask: Ask, judge_input: JudgeInput) -> _Call:
    if isinstance(ask, Similarity):
        return _Call("embedding")
    if isinstance(ask, Holds):
        return _Call("criteria", judge_input.response, judge_input.evidence)
    if isinstance(ask, Measure):
        return _Call("library", ask.identity)
    if isinstance(ask, RelevantPassages):
        return _Call("bearing", passages=ask.passages)
    if isinstance(ask, Usefulness):
        return _Call("coverage", passages=ask.passages)
    if not isinstance(ask, Verify):
        return _Call("grounding", ask.text, judge_input.evidence if ask.text == judge_input.response else ())
    if ask.against == "answer":
        return _Call("agreement", ask.text if ask.role == "response" else "\n".join(ask.passages))
    return (
        _Call("grounding", ask.text, ask.passages)
        if ask.role == "response"
        else _Call("coverage", passages=ask.passages)
    )


def _reference_in(ask: Ask) -> str | None:
    if isinstance(ask, Verify) and ask.role == "reference":
        return ask.text
    if isinstance(ask, Verify) and ask.against == "answer":
        return "\n".join(ask.passages)
    return ask.reference if isinstance(ask, Usefulness) else None


def _gathered(judge_input: JudgeInput) -> dict[_Call, list[Ask]]:
    calls: dict[_Call, list[Ask]] = defaultdict(list)
    for ask in judge_input.asks:
        calls[_call_for(ask, judge_input)].append(ask)
    return calls


class LlmJudge:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.concurrency = client.concurrency

    async def answer(self, judge_input: JudgeInput) -> Answers:
        return await self.answer_with(judge_input, Ledger())

    async def answer_with(self, judge_input: JudgeInput, ledger: Ledger) -> Answers:
        """`ledger` may hold what was already spent on the case."""
        gathered = _gathered(judge_input)
        served = await together(self._serve(call, asks, judge_input, ledger) for call, asks in gathered.items())
        by_ask = {ask: finding for part in served for ask, finding in part.items()}
        on_response = sorted(
            (call for call in gathered if call.response == judge_input.response),
            key=lambda call: (call.kind != "grounding", call.kind == "criteria"),
        )
        said = (by_ask[gathered[call][0]].declined for call in on_response)
        return Answers(
            findings=judge_input.findings(by_ask),
            declined=next((declined for declined in said if declined is not None), None),
            usage=ledger.total(self.client.price),
            dropped_options=sorted(ledger.dropped),
        )

    def spending(self, judge_input: JudgeInput) -> Spending:
        made = [call for call in _gathered(judge_input) if call.kind != "embedding"]
        calls = len(made) + len(set(filter(None, map(_reference_in, judge_input.asks))))
        texts = estimate_tokens(
            " ".join(
                [transcript(judge_input.history), judge_input.user_input, judge_input.response, *judge_input.references]
            )
        )
        passages = sum(estimate_tokens(text) for call in made for text in call.passages)
        return Spending(calls, calls * (_INSTRUCTION_TOKENS + texts) + passages, calls * _REPLY_TOKENS)

    async def _serve(self, call: _Call, asks: list[Ask], judge_input: JudgeInput, ledger: Ledger) -> Found:
        """If a call fails, its own asks alone are errors."""
        calls = Calls(self.client, judge_input.user_input, ledger, judge_input.history, judge_input.language)
        serve: dict[str, Callable[..., Awaitable[Found]]] = {
            "grounding": _grounding,
            "coverage": _coverage,
            "agreement": _agreement,
            "embedding": _embedding,
        }
        serve |= {
            "bearing": _bearing,
            "criteria": partial(_criteria, references=judge_input.references),
            "library": _library,
        }
        try:
            by_ask = await serve[call.kind](call, asks, calls)
        except CaseError as error:
            by_ask = dict.fromkeys(asks, Finding(error=str(error)))
        return {ask: finding.model_copy(update={"raw": calls.raw}) for ask, finding in by_ask.items()}


def _claims(
    text: str,
    items: Sequence[Statement],
    verdicts: Sequence[str],
    sources: Sequence[str | None],
    passages: Sequence[str],
) -> list[Claim]:
    """The statements that are claims, each with the sentence of its deciding passage that it is most like."""
    claims = []
    indexed = cache(SentenceIndex)
    for item, verdict, source in zip(items, verdicts, sources, strict=True):
        if verdict not in CLAIM_VERDICTS:
            continue
        # A passage that was too long came back as the part that was read.
        context = next((index for index, passage in enumerate(passages) if source and source in passage), None)
        places = (
            [
                Place(context=context, start=start, end=end)
                for start, end in indexed(passages[context]).nearest(item.alone)
            ]
            if context is not None
            else []
        )
        written = {"span": text[item.start : item.end], "start": item.start, "end": item.end} if item.end else {}
        deciding = [passages[place.context][place.start : place.end] for place in places]
        claims.append(Claim(text=item.alone, verdict=verdict, passages=deciding, places=places, **written))
    return claims


def _statements(response: str) -> list[Statement]:
    return statements.of_answer(response) or [Statement(response, 0, len(response))]


def _rewritten(texts: Sequence[str]) -> list[Statement]:
    """A reference's claims are in the model's words, and have no place in it."""
    return [Statement(text, 0, 0) for text in texts]


def _located(claims: Sequence[Claim], own: Sequence[str], reference: str) -> list[Claim]:
    """One reference's claims, each at the sentence of it that it is most like."""
    index = SentenceIndex(reference)
    return [
        claim.model_copy(update={"span": reference[start:end], "start": start, "end": end})
        for claim in claims
        if claim.text in own
        for start, end in index.nearest(claim.text)
    ]


async def _split(asks: list[Ask], calls: Calls) -> tuple[dict[str | None, list[str]], list[str]]:
    """The claims of each reference, and all of them in one list for a single call."""
    each: dict[str | None, list[str]] = {
        text: await calls.split(text) for text in dict.fromkeys(filter(None, map(_reference_in, asks)))
    }
    return each, list(dict.fromkeys(claim for claims in each.values() for claim in claims))


def _declines(verdicts: Sequence[str], calls: Calls) -> bool:
    """A response that claims nothing gives no answer. But in a conversation it may be a fitting `You're welcome`."""
    if any(verdict in CLAIM_VERDICTS for verdict in verdicts):
        return False
    return "declines" in verdicts or not calls.history


async def _grounding(call: _Call, asks: list[Ask], calls: Calls) -> Found:
    said, contexts = _statements(call.response), [text for text in call.passages if text.strip()]
    checked = await calls.grounding([item.alone for item in said], contexts)
    claims = _claims(call.response, said, checked.verdicts, checked.passages, call.passages)
    if not contexts:
        claims = [claim.model_copy(update={"verdict": "unsupported"}) for claim in claims]
    # A decline often goes on to say what the contexts do cover, which makes it no answer.
    declined = _declines(checked.verdicts, calls) or ("declines" in checked.verdicts and checked.relevancy <= 1)
    asides = [
        statement.text
        for statement, verdict in zip(said, checked.verdicts, strict=True)
        if verdict not in CLAIM_VERDICTS and statement.kind != "heading"
    ]
    # A chat model that finds one invention has found that the answer is unfaithful, whatever the share.
    accepted = all(claim.supported for claim in claims)
    verified = Finding(claims=claims, set_aside=asides, accepted=accepted, declined=declined)
    rated = Finding(value=checked.relevancy / 4, declined=declined)
    return {ask: verified if isinstance(ask, Verify) else rated for ask in asks}


async def _coverage(call: _Call, asks: list[Ask], calls: Calls) -> Found:
    each, texts = await _split(asks, calls)
    checked = await calls.coverage(texts, [text for text in call.passages if text.strip()])
    flags = iter(checked.useful)
    useful = Finding(useful=[bool(text.strip()) and next(flags) for text in call.passages])
    claims = _claims("", _rewritten(texts), checked.verdicts, checked.passages, call.passages)
    return {
        ask: Finding(claims=_located(claims, each[ask.text], ask.text)) if isinstance(ask, Verify) else useful
        for ask in asks
    }


async def _agreement(call: _Call, asks: list[Ask], calls: Calls) -> Found:
    (each, texts), said = await _split(asks, calls), _statements(call.response)
    checked = await calls.agreement([item.alone for item in said], texts)
    own = _claims(call.response, said, checked.verdicts, checked.passages, call.passages)
    stated = _claims("", _rewritten(texts), checked.reference_verdicts, [call.response] * len(texts), [call.response])
    return {
        ask: Finding(
            claims=own if ask.role == "response" else _located(stated, each[ask.text], ask.text),
            declined=_declines(checked.verdicts, calls),
        )
        for ask in asks
        if isinstance(ask, Verify)
    }


async def _embedding(call: _Call, asks: list[Ask], calls: Calls) -> Found:
    pairs = [ask for ask in asks if isinstance(ask, Similarity)]
    texts = list(dict.fromkeys(text for ask in pairs for text in (ask.first, ask.second)))
    vectors = dict(zip(texts, await calls.client.embed(texts, calls.language), strict=True))
    return {ask: Finding(value=float(vectors[ask.first] @ vectors[ask.second])) for ask in pairs}


async def _bearing(call: _Call, asks: list[Ask], calls: Calls) -> Found:
    flags = iter(await calls.bearing([text for text in call.passages if text.strip()]))
    return dict.fromkeys(asks, Finding(useful=[bool(text.strip()) and next(flags) for text in call.passages]))


async def _criteria(call: _Call, asks: list[Ask], calls: Calls, references: Sequence[str]) -> Found:
    criteria, by_ask = [ask for ask in asks if isinstance(ask, Holds)], {}
    given = {"contexts": list(call.passages), "reference": references[0] if references else None}
    about = {name: value for name, value in given.items() if value} | {"response": call.response}
    graded, declined = await calls.criteria(criteria, about)
    for ask, (reason, quote, grade) in zip(criteria, graded, strict=True):
        value = (grade - 1) / max(len(ask.levels) - 1, 1) if ask.levels else float(grade)
        claim = Claim(text=ask.criterion, verdict="supported" if value > 0.5 else "unsupported")
        # Words that the response doesn't hold are not shown as its own.
        if (quote := quote.strip(' "“”')) and (
            match := re.search(r"\s+".join(map(re.escape, quote.split())), call.response, re.I)
        ):
            claim = claim.model_copy(
                update={"span": match[0], "passages": [match[0]], "start": match.start(), "end": match.end()}
            )
        by_ask[ask] = Finding(value=value, reason=reason, claims=[claim], declined=declined)
    return dict(by_ask.items())


async def _library(call: _Call, asks: list[Ask], calls: Calls) -> Found:
    by_ask: Found = {}
    for ask in (ask for ask in asks if isinstance(ask, Measure)):
        try:
            by_ask[ask] = await importlib.import_module(f"harness.judges.{ask.library}_judge").measured(ask, calls)
        except HarnessError:
            raise
        except Exception as error:
            raise CaseError(describe(error)[:300]) from error
    return by_ask
