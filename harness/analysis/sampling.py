"""The random sample of a run that people label."""

from collections.abc import Sequence

from harness.analysis.rows import ScoredCase, attempts
from harness.records import digest
from harness.storage import verdicts
from harness.storage.label_keys import answers_hash
from harness.storage.labels import LabelBook


def sample_order(rows: Sequence[ScoredCase]) -> list[list[ScoredCase]]:
    """One repeat of each golden, as its turns. The order is by hash, so a larger sample holds the smaller one."""
    chosen = {}
    for key, turns in sorted(attempts(rows).items(), key=lambda item: digest(item[0])):
        if decided := [(case, scores) for case, scores in turns if scores.passed is not None]:
            chosen[key[0]] = decided
    return [chosen[name] for name in sorted(chosen, key=lambda name: digest("sample", name))]


def sampled_labels(rows: Sequence[ScoredCase], book: LabelBook) -> dict[tuple[str, int], bool]:
    """The labels that are a random sample of this run.

    A label from another run's sample is only on an answer that did not change, which is no random choice. So it counts
    only if this run's own sample has been labelled past it. An answer that people disagree on is left out.
    """
    if not book.labels:
        return {}
    answers = answers_hash(case for case, _ in rows)
    standing = {case.key: labels for case, _ in rows if (labels := book.standing(case))}
    sampled = {key: [label for label in labels if label.is_sampled] for key, labels in standing.items()}
    own = {
        key
        for key, labels in sampled.items()
        if any(label.case.key == key and label.row.get("answers", answers) == answers for label in labels)
    }
    order = [case.key for turns in sample_order(rows) for case, _ in turns]
    reached = max((position for position, key in enumerate(order) if key in own), default=0)
    inherited = {key for key in order[:reached] if sampled.get(key)}
    return {key: label.passes for key in own | inherited if (label := verdicts.agreed(standing[key]))}
