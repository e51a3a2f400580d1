"""Up to three next steps for a run, worked out from its failures. A retrieval step is tried before it is offered."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

from harness.analysis.next_steps import WORDINGS, top_k_reaching
from harness.analysis.outcomes import golden_outcomes
from harness.analysis.rows import ScoredCase, by_suite
from harness.config import Config, Suite
from harness.config.schema import RETRIEVERS
from harness.errors import HarnessError
from harness.evaluation import own_advice
from harness.formats.loading.memory import ORIGIN
from harness.goldens.places import missed_quotations
from harness.models import hub
from harness.phase1.trials import has_all_evidence, retrieve_with
from harness.records import Json, TestCase
from harness.retrieval.evidence import states
from harness.retrieval.library import catalog_of, has_catalog, library_of
from harness.retrieval.retrievers import BUILT_IN
from harness.runtime.context import Context
from harness.storage import commands
from harness.storage.runs import ScoredRun
from harness.text import detection
from harness.text.quotations import quotation

MOST_STEPS = 3
_MOST_TRIED = 200  # goldens that a step is tried on, besides those that it should mend
_MOST_RERANKED, _MOST_EMBEDDED_AGAIN = 40, 200  # goldens, and chunks; past these a trial would take too long
_DEEPEST = 20
# What to do about the goldens that have no cause. {} stands for the goldens.
_WITHOUT_CAUSE = {
    "unchecked": "Read why {} could not be checked.",
    "unsure": "The judge is unsure of {}. Read and label them, or score with --judge cascade.",
}


def _these(count: int) -> str:
    return "this golden" if count == 1 else f"these {count} goldens"


def _step(text: str, cases: Sequence[TestCase], command: Sequence[object]) -> Json:
    goldens = list(dict.fromkeys(case.unit for case in cases))
    printed = shlex.join(["harness", *map(str, command)])
    return {"text": text.replace("{}", _these(len(goldens))), "goldens": goldens, "command": printed}


def next_steps(run: ScoredRun, rows: Sequence[ScoredCase], context: Context) -> list[Json]:
    """The steps that bear on most failed goldens. Those of a tried step are not named again by a general one."""
    failed = [outcome.worst for outcome in golden_outcomes(rows).values() if outcome.rank in (0, 1)]
    if not failed:
        return []
    steps = [step for name, own in by_suite(rows).items() for step in _SuiteAdvice(run, name, own, context).steps()]
    explained = {name for step in steps for name in step["goldens"]}
    grouped: dict[str, list[TestCase]] = defaultdict(list)
    for case, scores in failed:
        if case.unit not in explained:
            cause = scores.cause or ("unchecked" if scores.unchecked else "not_retrieved")
            grouped["unsure" if scores.is_unsure else cause].append(case)
    for group, cases in grouped.items():
        text = _WITHOUT_CAUSE.get(group) or WORDINGS[group].advice
        steps.append(_step(text, cases, commands.showing(run.name, cases[0].id)))
    return sorted(steps, key=lambda step: -len(step["goldens"]))[:MOST_STEPS]


class _SuiteAdvice:
    def __init__(self, run: ScoredRun, name: str, rows: Sequence[ScoredCase], context: Context) -> None:
        self.run, self.name, self.rows = run, name, rows
        self.context = replace(context, config=Config.model_validate(run.manifest.config))
        self.suite: Suite = self.context.config.suites[name]
        outcomes = golden_outcomes(rows).values()
        self.failed = [row for outcome in outcomes if outcome.rank in (0, 1) for row in [outcome.worst]]
        self.missed = [
            case
            for case, scores in self.failed
            if scores.cause == "not_retrieved" or (case.response is None and not case.error)
            if not case.history_ignored
        ]

    def steps(self) -> Iterator[Json]:
        yield from self._other_places()
        if ignoring := [case for case, _ in self.failed if case.history_ignored]:
            text = "Give the target a `history` parameter: without it, {} cannot be checked."
            yield _step(text, ignoring, commands.showing(self.run.name, ignoring[0].id))
        manifest = self.run.manifest
        if not manifest.source.startswith("phase1/") or manifest.goldens.file == ORIGIN:
            return
        if self.missed and (self.suite.target or self.suite.retriever not in RETRIEVERS):
            yield self._own_retriever()
        if self.suite.target:
            return
        if cut_off := [case for case, _ in self.failed if case.truncated]:
            longer = f"generator.max_tokens={2 * (self.suite.generator.max_tokens or 128)}"
            yield _step(
                "The answers to {} were cut off at the token limit.", cut_off, self._again(cut_off, "--set", longer)
            )
        if self.missed and self.suite.retriever != "all":
            yield from self._deeper()
            try:
                yield from self._tried()
            except HarnessError:  # the catalog or a model is no longer there, and scoring needs neither
                return

    def _own_retriever(self) -> Json:
        ranks: list[str] = []
        with suppress(HarnessError):  # the catalog is no longer there, and scoring does not need it
            if has_catalog(self.suite, self.context):
                ranks += own_advice.ranks_under_ours(self.name, self.missed[:_MOST_TRIED], self.context)
        told = "Your retriever missed the evidence of {}" + "".join(f"; {found}" for found in ranks)
        if not (grid := own_advice.sweep_flags(self.suite, self.context.workspace)):
            text = f"{told}. Give it a setting, such as its k, and `harness sweep --param k=3,10` compares values."
            return _step(text, self.missed, commands.showing(self.run.name, self.missed[0].id))
        manifest = self.run.manifest
        command = ["sweep", "--config", manifest.source.removeprefix("phase1/"), "--suite", self.name, *grid]
        flags = ["--retrieval-only"] if manifest.retrieval_only else []
        return _step(f"{told}. Sweep its own settings.", self.missed, [*command, *flags])

    def _again(self, cases: Sequence[TestCase], *flags: object) -> list[object]:
        """The command that runs these goldens as this run did, with some flags."""
        manifest = self.run.manifest
        command: list[object] = [
            "run",
            "--config",
            manifest.source.removeprefix("phase1/"),
            "--suite",
            self.name,
            *flags,
        ]
        if manifest.retrieval_only:
            command.append("--retrieval-only")
        if metrics := manifest.settings["metrics"]:
            command += ["--metrics", ",".join(metrics)]
        if any(case.split == "holdout" for case in cases):
            command += ["--split", "dev,test,holdout"]
        names = list(dict.fromkeys(case.unit for case in cases))
        if any("," in name for name in names):
            return [*command, *(part for name in names for part in ("--id", name))]
        return [*command, "--id", ",".join(names)]

    def _other_places(self) -> Iterator[Json]:
        if not self.run.manifest.source.startswith("phase1/") or self.run.manifest.goldens.file == ORIGIN:
            return
        likely = [case for case in self.missed if missed_quotations(case) and _seems_stated(case)]
        if likely and self.run.manifest.retrieval_only:
            text = (
                "The contexts of {} have many words of the answer, so another place may state it. Have the judge check."
            )
            yield _step(text, likely, ["goldens", "places", self.run.name])

    def _deeper(self) -> Iterator[Json]:
        """The rankings went deeper than top_k, so this has been tried already."""
        ranked = [case for case in self.missed if self.suite.top_k < (case.evidence_rank or 0) <= _DEEPEST]
        if not ranked:
            return
        top_k = top_k_reaching([case.evidence_rank or 0 for case in ranked])
        reached = [case for case in ranked if has_all_evidence(case, top_k)]
        each = fmean((case.context_tokens or 0) / max(len(case.retrieved_contexts or ()), 1) for case, _ in self.rows)
        more = round(each * (top_k - self.suite.top_k))
        text = f"top_k {top_k} brings the evidence of {{}}, for about {more} more tokens a question."
        yield _step(text, reached, self._again(reached, "--top-k", top_k))

    def _tried(self) -> Iterator[Json]:
        suite = self.suite
        if suite.retriever not in BUILT_IN or suite.follow_ups == "rewrite" or not suite.catalog:
            return
        if catalog_of(suite, self.context).version != self.run.manifest.catalogs.get(self.name):
            return
        others = {case.id: case for case, _ in self.rows if has_all_evidence(case)}
        self.found = list(others.values())[:_MOST_TRIED]
        by_retriever = [
            step
            for name in self._other_retrievers()
            for step in self._try(f"`{name}` finds the evidence of {{}}", "retriever", name, self.missed)
        ]
        yield from sorted(by_retriever, key=lambda step: -len(step["goldens"]))[:1]
        if suite.follow_ups == "last":
            follow_ups = [case for case in self.missed if case.earlier_messages]
            text = "Searching with the earlier turns finds the evidence of {}"
            yield from self._try(text, "follow_ups", "blend", follow_ups)
        yield from self._wider_chunks()

    def _other_retrievers(self) -> list[str]:
        """Those that need nothing to be downloaded, indexed or bought."""
        suite, names = self.suite, ["bm25"]
        if suite.retriever != "bm25" and not suite.embedding.is_hosted:
            names += ["hybrid", "dense"]
            if len(self.missed) + len(self.found) <= _MOST_RERANKED and hub.is_here(suite.reranker):
                names.append("rerank")
        return [name for name in names if name != suite.retriever]

    def _wider_chunks(self) -> Iterator[Json]:
        suite = self.suite
        chunks = library_of(suite, self.context).chunks
        if suite.retriever != "bm25" and (len(chunks) > _MOST_EMBEDDED_AGAIN or suite.embedding.is_hosted):
            return

        def is_cut(case: TestCase) -> bool:
            own = [item.text for item in chunks if item.entry_id in case.reference_context_ids] or [
                item.text for item in chunks[:_MOST_TRIED]
            ]
            quotes = map(quotation, missed_quotations(case))
            return any(quote.rank_in(own) and not any(map(quote.is_whole_in, own)) for quote in quotes)

        size = 2 * suite.chunk_size
        text = f"A chunk's edge cuts the evidence of {{}}, and chunk_size {size} brings it"
        yield from self._try(text, "chunk_size", size, list(filter(is_cut, self.missed[:_MOST_TRIED])))

    def _try(self, text: str, key: str, value: object, missed: Sequence[TestCase]) -> Iterator[Json]:
        """A step is offered only if it finds more goldens' evidence than it loses."""
        if not missed:
            return
        tried = retrieve_with({key: value}, self.name, missed[:_MOST_TRIED], self.context)
        if not (mended := [case for case in missed if case.id in tried and has_all_evidence(tried[case.id])]):
            return
        kept = retrieve_with({key: value}, self.name, self.found, self.context) if self.found else {}
        lost = sum(not has_all_evidence(case) for case in kept.values())
        if len(mended) > lost:
            flags = ("--retriever", value) if key == "retriever" else ("--set", f"{key}={value}")
            yield _step(
                f"{text}, and loses that of {lost}." if lost else f"{text}.", mended, self._again(mended, *flags)
            )


def _seems_stated(case: TestCase) -> bool:
    language = detection.of_case([case.user_input], case.retrieved_contexts or ())
    return bool(case.reference) and all(
        any(states(text, part, case.user_input, language) for text in case.retrieved_contexts or ())
        for part in language.sentences(case.reference or "")
    )
