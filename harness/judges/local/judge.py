"""The local judge: which readers it has, and what the second of them reads."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Self

from harness.config import JudgeSettings
from harness.judges.base import Answers, Ask, Declines, Finding, JudgeInput, Stake
from harness.judges.local.checker import Checker
from harness.judges.local.findings import CaseFindings, Models
from harness.judges.local.probabilities import FITTED, Leniency, Scaling
from harness.judges.local.readers import LARGE_READER, SHIPPED, Reader, reader_for
from harness.models import export, hub
from harness.models.reader.running import GPU_CONCURRENCY
from harness.records import digest
from harness.runtime.loop import in_thread
from harness.storage.cache import Cache
from harness.text.language import Language

_DOUBT = 0.2  # the first reader doubts a probability that is further than this from both 0 and 1


@dataclass(frozen=True)
class Setup:
    """The local judge's settings, worked out against a workspace. `own` and `checker` come from `judge.checker`."""

    leniency: Leniency
    has_second_reader: bool
    own: Reader | None
    checker: str | None

    @classmethod
    def of(cls, settings: JudgeSettings, root: Path) -> Self:
        fitted = root / (settings.weights or FITTED)
        leniency = Leniency.read(fitted) if settings.weights or fitted.is_file() else Leniency()
        folder = root / (settings.checker or "")
        if settings.checker and folder.is_dir() and not (folder / "config.json").is_file():
            return cls(leniency, False, Reader.read(folder), None)
        return cls(leniency, settings.second_reader and not settings.checker, None, settings.checker)

    def readers(self, language: Language) -> list[Reader]:
        """Those for a language, in the order in which they read."""
        first = self.own or reader_for(language)
        if self.checker:  # the scalings were fitted to our readers, so another model's probabilities stay as they are
            first = first.model_copy(update={"with_reference": Scaling(), "without_reference": Scaling()})
        return [first, LARGE_READER] if self.has_second_reader and language.is_english else [first]

    def model_names(self, language: Language) -> list[str]:
        names = [name for reader in self.readers(language) for name in (reader.base, reader.embedder)]
        return list(dict.fromkeys(filter(None, [*names, self.checker])))

    @property
    def version(self) -> str:
        """Changes with all of this that decides verdicts. Working it out loads no model."""
        readers = [self.own] if self.own else SHIPPED.values()
        described = [(reader.model_dump(exclude={"folder"}), _adapter_hash(reader)) for reader in readers]
        return digest(self.leniency.model_dump(), self.has_second_reader, described)


def _adapter_hash(reader: Reader) -> str:
    """A shipped adapter does not change while the program runs, so it is not hashed again."""
    return (_shipped_hash if reader in SHIPPED.values() else export.file_hash)(reader.adapter)


_shipped_hash = cache(export.file_hash)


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
