"""A run in a few plain sentences: what was tested, how it went, why, and what to do next."""

from collections import Counter
from dataclasses import dataclass

from harness.analysis.next_steps import WORDINGS
from harness.analysis.outcomes import OUTCOMES, golden_outcomes
from harness.analysis.rows import ScoredCase
from harness.storage.runs import ScoredRun


@dataclass(frozen=True)
class Headline:
    tested: str
    result: str
    cause: str
    next_step: str
    counts: dict[str, int]  # of goldens, by outcome
    example: ScoredCase | None = None  # a case of the main cause
    error: ScoredCase | None = None  # a case that erred, where that is not the main cause


def _tested(run: ScoredRun) -> str:
    manifest = run.manifest
    if not manifest.source.startswith("phase1/"):
        return f"The answers in {manifest.source}"
    subjects = []
    for name in run.summary.suites:
        suite = manifest.config["suites"][name]
        search = f"{suite['retriever']} retrieval" + (
            "" if suite["retriever"] == "all" else f" at top_k {suite['top_k']}"
        )
        if target := suite.get("target"):
            subject = target["url"] if isinstance(target, dict) else target
        elif manifest.retrieval_only:
            subject = search
        else:
            subject = suite["generator"]["model"] + ("" if suite["retriever"] == "all" else f" with {search}")
        subjects.append(f"{subject} on {name}" if len(run.summary.suites) > 1 else subject)
    return "; ".join(subjects)


def _result(counts: dict[str, int], unsure: int, repeats: int) -> str:
    """`unsure` counts the goldens that did not pass, and only by the judge's doubts."""
    total, count = sum(counts.values()), Counter(counts)
    always = f" in all {repeats} repeats" if repeats > 1 else ""
    if count["found"] or count["missed"]:
        first = f"{count['found']} of {total - count['undecided']} goldens found all of their evidence{always}"
    elif set(counts) == {"undecided"}:
        return f"{total} goldens were scored, and no metric with a threshold decides them."
    else:
        first = f"{count['passed']} of {total} goldens passed{always}"
    others = {
        "sometimes": "in some",
        "failed": "in none" if repeats > 1 else "failed",
        "missed": "missed some",
        "error": "in none, with an error" if repeats > 1 else "ended in an error",
        "unchecked": "could not be checked",
        "undecided": "have nothing to decide them by",
    }
    result = ", ".join([first, *(f"{count[name]} {words}" for name, words in others.items() if count[name])])
    return f"{result}. The judge is unsure of {unsure} of the failures." if unsure else f"{result}."


def of(run: ScoredRun) -> Headline:
    outcomes, suites = golden_outcomes(run.rows).values(), run.summary.suites
    tally = Counter(outcome.name for outcome in outcomes)
    counts = {name: tally[name] for name in OUTCOMES if tally[name]}
    unsure = sum(outcome.is_unsure and outcome.rank != 2 for outcome in outcomes)
    result = _result(counts, unsure, max((len(outcome.repeats) for outcome in outcomes), default=1))
    if rate := run.summary.overall.get("corrected_pass_rate"):
        result += (
            f" Corrected by {rate['labelled']} labels, the pass rate is "
            f"{rate['mean']:.2f} [{rate['low']:.2f}, {rate['high']:.2f}]."
        )
    causes = [
        (count, name, cause, step)
        for name, suite in suites.items()
        for (cause, count), step in zip(suite.causes.items(), suite.next_steps, strict=False)
    ]
    cause = step = ""
    example = None
    if causes:
        count, name, key, advice = max(causes, key=lambda item: item[0])
        where = f" of {name}" if len(suites) > 1 else ""
        cause, step = (
            f"{WORDINGS[key].meaning} ({key}, in {count} case{'s' if count > 1 else ''}{where})",
            advice.partition("; ")[2],
        )
        of_cause = [(case, scores) for case, scores in run.rows if (case.suite, scores.cause) == (name, key)]
        example = min(of_cause, key=lambda row: row[1].is_unsure, default=None)
    elif counts.get("missed"):
        step = "see what was retrieved in place of the evidence with `harness show`"
    elif counts.get("unchecked"):
        step = "read why they were not checked"
    elif counts.get("passed"):
        step = f"keep this run as the baseline: `harness gate NEW_RUN --baseline {run.name}`"
    if run.summary.advice:
        step = ""
    error = next((row for row in run.rows if row[1].cause == "error"), None)
    return Headline(
        _tested(run), result, cause, step, counts, example, None if example and example[1].cause == "error" else error
    )
