"""The local judge: one reader reads a case, and a second what the first doubts."""

from functools import cache, partial

from harness.judges.base import Answers, Ask, Declines, Finding, JudgeInput, Stake
from harness.judges.local.checker import Checker
from harness.judges.local.findings import CaseFindings, Models
from harness.judges.local.setup import Setup
from harness.models import hub
from harness.models.reader.running import GPU_CONCURRENCY
from harness.runtime.loop import in_thread
from harness.storage.cache import Cache

_DOUBT = 0.2  # the first reader doubts a probability that is further than this from both 0 and 1


class LocalJudge:
    """Judges each case in a thread of its own: one case to a core, or many at once for a GPU's batches."""

    def __init__(self, setup: Setup, results: Cache) -> None:
        self._setup = setup
        checker = Checker(setup.checker, results) if setup.checker else None
        self._models = cache(partial(Models.of, results=results, leniency=setup.leniency, checker=checker))
        self.concurrency = GPU_CONCURRENCY if hub.has_gpu() else hub.cores()

    async def answer(self, judge_input: JudgeInput) -> Answers:
        readers = [CaseFindings(judge_input, self._models(one)) for one in self._setup.readers(judge_input.language)]
        return await in_thread(partial(_answers, judge_input, *readers))


def _answers(judge_input: JudgeInput, first: CaseFindings, second: CaseFindings | None = None) -> Answers:
    declining = Declines(judge_input.response)
    stakes: list[tuple[Ask, Stake]] = [(declining, "outcome")] if judge_input.about_response else []
    stakes += [(ask, request.stake) for request in judge_input.requests for ask in request.asks]
    findings = {ask: first.finding(ask) for ask, _ in stakes}

    def has_declined() -> bool:
        return declining in findings and bool(findings[declining].declined)

    for ask, stake in sorted(stakes, key=lambda pair: pair[1] == "cause") if second else ():
        # Once a response has declined, or left its reference out, the cause is in what was retrieved.
        is_starved = has_declined() or any(findings[other].accepted is False for other in _of_reference(findings))
        matters = is_starved if stake == "cause" else stake == "outcome" and not has_declined()
        if second and (matters or ask == declining) and _is_doubted(findings[ask]):
            findings[ask] = second.finding(ask)
    declined = findings[declining].declined if judge_input.about_response else None
    return Answers(findings=judge_input.findings(findings), declined=declined)


def _of_reference(findings: dict[Ask, Finding]) -> list[Ask]:
    return [ask for ask in findings if getattr(ask, "role", None) == "reference"]


def _is_doubted(finding: Finding) -> bool:
    """A doubtful claim counts in a text that surely fails too, since it is named in the failure's cause."""
    probabilities = [finding.probability, *(claim.confidence for claim in finding.claims), *finding.usefulness]
    return any(is_doubtful(probability) for probability in probabilities if probability is not None)


def is_doubtful(probability: float) -> bool:
    return _DOUBT < probability < 1 - _DOUBT
