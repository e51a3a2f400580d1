"""The typed records that move through the harness."""

from harness.records.base import Json, Record, digest
from harness.records.cases import (
    CONVERSATION_FIELDS,
    EVIDENCE_FIELDS,
    EXPECTATION_FIELDS,
    RESULT_FIELDS,
    Golden,
    Split,
    TestCase,
    Usage,
    golden_fields,
)
from harness.records.conversations import Criterion, Message
from harness.records.decisions import Candidate, Comparison, Comparisons, Sweep
from harness.records.runs import Manifest, ScoredManifest, Summary, Traits
from harness.records.scores import CaseScores, Cause, Claim, Place, Score, Verdict

__all__ = [
    "CONVERSATION_FIELDS",
    "EVIDENCE_FIELDS",
    "EXPECTATION_FIELDS",
    "RESULT_FIELDS",
    "Candidate",
    "CaseScores",
    "Cause",
    "Claim",
    "Comparison",
    "Comparisons",
    "Criterion",
    "Golden",
    "Json",
    "Manifest",
    "Message",
    "Place",
    "Record",
    "Score",
    "ScoredManifest",
    "Split",
    "Summary",
    "Sweep",
    "TestCase",
    "Traits",
    "Usage",
    "Verdict",
    "digest",
    "golden_fields",
]
