"""Runs: 0.1 did not tell a lost score from one that doesn't apply, and up to 0.3 no run recorded a target's code."""

from collections.abc import Sequence

from harness.records import CaseScores, Json, Score, ScoredManifest, TestCase

# Its words for a score that was lost, and the field that the case lacked.
_LOST = {
    "The case has no retrieved_contexts.": "retrieved_contexts",
    "The case has no contexts, or no ids, to look for the evidence in.": "retrieved_contexts",
    "The case has no response.": "response",
    "The metric returned None.": None,
}
_THRESHOLDS = {"faithfulness": 0.8, "answer_completeness": 0.6} | dict.fromkeys(
    ("facts", "rubric", "abstention", "exact_match"), 1.0
)


def with_unrecorded(stored: Json, today: Json) -> Json:
    """A run's settings, with today's version of each target's code where it recorded none."""
    code = {name: {k: v for k, v in own.items() if k == "the target's code"} for name, own in today["suites"].items()}
    return stored | {"suites": {name: code.get(name, {}) | own for name, own in stored["suites"].items()}}


def is_of_release_0_1(manifest: ScoredManifest) -> bool:
    return manifest.complete and manifest.case_count is None


def with_lost_scores_marked(
    stored: Sequence[CaseScores], cases: Sequence[TestCase], manifest: ScoredManifest
) -> list[CaseScores]:
    """A case that passed without one of its checks becomes unchecked, unless its whole suite lacks what that needs."""
    suites = {case.key: str(case.suite) for case in cases}
    given = {(str(case.suite), name) for case in cases for name in _LOST.values() if name and case[name] is not None}

    def migrated(row: CaseScores) -> CaseScores:
        suite = suites.get(row.key, "")
        chosen = manifest.config["suites"].get(suite, {}).get("thresholds", {})
        scores = {name: _marked(score, (_THRESHOLDS | chosen).get(name)) for name, score in row.scores.items()}
        lost = [name for name, score in scores.items() if score.unchecked and score.threshold is not None]
        waived = [
            name
            for name in lost
            if (lacks := scores[name].details.get("lacks")) and (suite, lacks) not in given
            if name not in (*chosen, *manifest.settings["metrics"])
        ]
        unchecked = [name for name in lost if name not in waived]
        row = row.replace(scores=scores, waived=waived, unchecked=unchecked)
        if not unchecked or row.passed is False:
            return row
        return row.replace(passed=None, reason=f"Not checked. {unchecked[0]}: {scores[unchecked[0]].reason}")

    return list(map(migrated, stored))


def _marked(score: Score, threshold: float | None) -> Score:
    if score.status != "not_applicable" or not (score.details.get("unreadable") or score.reason in _LOST):
        return score
    lacks = {"lacks": _LOST[score.reason]} if _LOST.get(score.reason) else {}
    return score.replace(unchecked=True, threshold=threshold, details=score.details | lacks)
