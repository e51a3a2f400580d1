"""Each cause in words: what it means, and what to do about it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from harness.analysis.rows import ScoredCase
from harness.records import Json


class Wording(NamedTuple):
    """`after_count` follows a number of cases. In `advice`, {} stands for the goldens."""

    meaning: str
    after_count: str
    advice: str


WORDINGS = {
    "not_in_catalog": Wording(
        "the documents lack the answer",
        "not in the catalog; add the missing text, or mend the golden's evidence",
        "Add the missing text to the documents for {}, or mend the evidence.",
    ),
    "not_retrieved": Wording(
        "the right passage was not retrieved",
        "not retrieved; see what was retrieved in its place with `harness show`",
        "See what was retrieved in place of what {} needed.",
    ),
    "ignored": Wording(
        "the answer leaves out what was retrieved",
        "retrieved but left out of the answer; try another prompt or a stronger model",
        "Have the prompt ask for a full answer: answers left out what was retrieved, for {}.",
    ),
    "invented": Wording(
        "the answer says what the contexts don't",
        "with claims that the contexts don't support; tighten the prompt, or use a stronger model",
        "Have the prompt keep to the contexts: answers added what they don't say, for {}.",
    ),
    "contradicted": Wording(
        "the answer contradicts the contexts",
        "with a claim that the contexts contradict; try a stronger model, or fewer contexts",
        "Check the prompt, or try a stronger model: answers contradicted the contexts, for {}.",
    ),
    "wrong_abstention": Wording(
        "it declined a question that has an answer",
        "declined though an answer was expected; read them with `harness show`",
        "Read why the application declined {}, though the contexts bear on the question.",
    ),
    "missed_abstention": Wording(
        "it answered where it should have declined",
        "answered where declining was expected; tell the prompt when to decline",
        "Tell the prompt when to decline: the application answered {} without ground.",
    ),
    "suspect_golden": Wording(
        "the golden itself looks wrong",
        "where the contexts back the response and contradict the reference; review the golden",
        "Review the reference of {}, which the contexts contradict.",
    ),
    "wrong_format": Wording(
        "the reply could not be read",
        "unreadable; state the format in the prompt",
        "State the format in the prompt: the replies to {} could not be read.",
    ),
    "wrong_tool": Wording(
        "a tool call is missing, wrong or forbidden",
        "with a missing, wrong or forbidden tool call; read them with `harness show`",
        "Read the tool calls of {}, and mend the tools' descriptions or the prompt.",
    ),
    "failed_check": Wording(
        "one of your checks failed",
        "failed one of your checks; read them with `harness show`",
        "Read which of your checks {} failed.",
    ),
    "wrong_answer": Wording(
        "the answer is wrong",
        "wrong; read them with `harness show`",
        "Read the wrong answers to {}.",
    ),
    "error": Wording(
        "the case ended in an error",
        "ended in an error; repeat the command to try them again",
        "Find out why {} ended in an error.",
    ),
}


def top_k_reaching(ranks: Sequence[int]) -> int:
    """The smallest top_k that reaches most of these ranks, so that one far-off passage doesn't set it."""
    near = sorted(rank for rank in ranks if rank <= max(10, 2 * min(ranks)))
    return near[(len(near) * 4 + 4) // 5 - 1]


def by_cause(rows: Sequence[ScoredCase]) -> Json:
    """How many cases failed for each cause, commonest first, and the next step for each."""
    counts = dict(Counter(scores.cause for _, scores in rows if scores.cause).most_common())
    steps = {cause: f"{count} {WORDINGS[cause].after_count}" for cause, count in counts.items()}
    missed = (case for case, scores in rows if scores.cause == "not_retrieved")
    if deeper := [rank for case in missed if (rank := case.evidence_rank or 0) > len(case.retrieved_contexts or ())]:
        top_k = top_k_reaching(deeper)
        reached = sum(rank <= top_k for rank in deeper)
        steps["not_retrieved"] = f"{counts['not_retrieved']} not retrieved; top_k {top_k} would reach {reached} of them"
    return {"causes": counts, "next_steps": list(steps.values())}
