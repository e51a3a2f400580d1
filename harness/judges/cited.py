"""Answers `Cited` with any judge's `Verify`, asking again only where the first verdicts leave it open."""

from dataclasses import replace

from harness.judges.base import Answers, Ask, Cited, Finding, Judge, JudgeInput, MetricAsks, Verify
from harness.records import Claim, Usage


def as_verify(judge_input: JudgeInput) -> JudgeInput:
    def plain(ask: Ask) -> Ask:
        return Verify(ask.text, ask.passages) if isinstance(ask, Cited) else ask

    return replace(
        judge_input, requests=tuple(replace(item, asks=tuple(map(plain, item.asks))) for item in judge_input.requests)
    )


def _claims_at(finding: Finding, start: int, end: int) -> list[Claim]:
    return [
        claim for claim in finding.claims if claim.start is not None and claim.start < end and start < (claim.end or 0)
    ]


def _open(ask: Cited, finding: Finding, pair: tuple[int, int, int]) -> list[Verify]:
    """A claim that no passage supports is not supported by one, and one that rests on a single passage is by that."""
    start, end, passage = pair
    supported = (claim for claim in _claims_at(finding, start, end) if claim.supported and len(ask.passages) > 1)
    return [
        Verify(claim.text, [ask.passages[passage]])
        for claim in supported
        if {place.context for place in claim.places} != {passage}
    ]


async def answer(judge: Judge, judge_input: JudgeInput) -> Answers:
    if not any(isinstance(ask, Cited) for request in judge_input.requests for ask in request.asks):
        return await judge.answer(judge_input)
    first = await judge.answer(as_verify(judge_input))
    answered = [
        list(zip(request.asks, findings, strict=False))
        for request, findings in zip(judge_input.requests, first.findings, strict=True)
    ]
    cited = {ask: finding for pairs in answered for ask, finding in pairs if isinstance(ask, Cited)}
    again = tuple(
        dict.fromkeys(
            item for ask, finding in cited.items() for pair in ask.pairs for item in _open(ask, finding, pair)
        )
    )
    second = (
        await judge.answer(replace(judge_input, requests=(MetricAsks("", None, False, again),)))
        if again
        else Answers(findings=[[]])
    )
    alone = dict(zip(again, second.findings[0], strict=True))

    def completed(ask: Cited, finding: Finding) -> Finding:
        own = [alone[item] for pair in ask.pairs for item in _open(ask, finding, pair)]
        if failed := next((item for item in (finding, *own) if item.error or item.unreadable), None):
            return failed
        useful = [
            all(claim.supported for claim in _claims_at(finding, *pair[:2]))
            and all(
                alone[item].claims and all(claim.supported for claim in alone[item].claims)
                for item in _open(ask, finding, pair)
            )
            for pair in ask.pairs
        ]
        return finding.model_copy(update={"useful": useful})

    findings = [
        [completed(ask, finding) if isinstance(ask, Cited) else finding for ask, finding in pairs] for pairs in answered
    ]
    return first.model_copy(update={"findings": findings, "usage": _sum(first.usage, second.usage)})


def _sum(first: Usage | None, second: Usage | None) -> Usage | None:
    if not first or not second:
        return first or second
    pairs = {name: (getattr(first, name), getattr(second, name)) for name in Usage.model_fields}
    return Usage(**{name: None if None in pair else sum(pair) for name, pair in pairs.items()})
