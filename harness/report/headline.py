"""A run in a few plain sentences: what was tested, how it went, why, and what to do next."""

from collections import Counter
from dataclasses import dataclass

from harness.analysis.rows import ScoredCase, group
from harness.metrics import RETRIEVAL_MEASURE
from harness.records import CaseScores, TestCase
from harness.storage.runs import ScoredRun

OUTCOMES = ("error", "failed", "missed", "unchecked", "passed", "found", "undecided")  # the worst first
MEANINGS = {
    "not_in_catalog": "the documents lack the answer",
    "not_retrieved": "the right passage was not retrieved",
    "ignored": "the answer leaves out what was retrieved",
    "invented": "the answer says what the contexts don't",
    "contradicted": "the answer contradicts the contexts",
    "wrong_abstention": "it declined a question that has an answer",
    "missed_abstention": "it answered where it should have declined",
    "suspect_golden": "the golden itself looks wrong",
    "wrong_format": "the reply could not be read",
    "wrong_answer": "the answer is wrong",
    "failed_check": "one of your checks failed",
    "error": "the case ended in an error",
}


@dataclass(frozen=True)
class Headline:
    tested: str
    result: str
    cause: str
    next_step: str
    counts: dict[str, int]  # of goldens, by outcome
    example: ScoredCase | None = None  # an error, or else a case of the main cause


def outcome_of(case: TestCase, scores: CaseScores) -> str:
    """A case with no response is `found` or `missed`, by its evidence."""
    recall = scores.value(RETRIEVAL_MEASURE) if case.response is None and scores.outcome == "undecided" else None
    return scores.outcome if recall is None else "found" if recall == 1 else "missed"


def counted(rows: list[ScoredCase]) -> dict[str, int]:
    """A golden has the worst outcome among its repeats and turns."""
    goldens = group(rows, lambda case: [case.unit]).values()
    counts = Counter(min((outcome_of(*row) for row in own), key=OUTCOMES.index) for own in goldens)
    return {name: counts[name] for name in OUTCOMES if counts[name]}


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


def _result(counts: dict[str, int]) -> str:
    total, count = sum(counts.values()), Counter(counts)
    if count["found"] or count["missed"]:
        first = f"{count['found']} of {total - count['undecided']} goldens found all of their evidence"
    elif set(counts) == {"undecided"}:
        return f"{total} goldens were scored, and no metric with a threshold decides them."
    else:
        first = f"{count['passed']} of {total} goldens passed"
    others = {
        "failed": "failed",
        "missed": "missed some",
        "error": "ended in an error",
        "unchecked": "could not be checked",
        "undecided": "have nothing to decide them by",
    }
    return ", ".join([first, *(f"{count[name]} {words}" for name, words in others.items() if count[name])]) + "."


def of(run: ScoredRun) -> Headline:
    counts, suites = counted(run.rows), run.summary.suites
    causes = [
        (count, name, cause, step)
        for name, suite in suites.items()
        for (cause, count), step in zip(suite.causes.items(), suite.next_steps, strict=False)
    ]
    cause = step = ""
    examples = [row for row in run.rows if row[1].cause == "error"]
    if causes:
        count, name, key, advice = max(causes, key=lambda item: item[0])
        where = f" of {name}" if len(suites) > 1 else ""
        cause, step = (
            f"{MEANINGS[key]} ({key}, in {count} case{'s' if count > 1 else ''}{where})",
            advice.partition("; ")[2],
        )
        examples += [(case, scores) for case, scores in run.rows if (case.suite, scores.cause) == (name, key)]
    elif counts.get("missed"):
        step = "try another retriever, top_k or chunk size with `harness sweep --retrieval-only`"
    elif counts.get("unchecked"):
        step = "read why they were not checked"
    elif counts.get("passed"):
        step = "keep this run as the baseline for `harness gate`"
    return Headline(_tested(run), _result(counts), cause, step, counts, examples[0] if examples else None)
