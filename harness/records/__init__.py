"""The typed records that move through the harness."""

from harness.records.base import Fields, Json, Record, as_plain, digest
from harness.records.cases import (
    CONVERSATION_FIELDS,
    EVIDENCE_FIELDS,
    EXPECTATION_FIELDS,
    RESULT_FIELDS,
    TOOL_FIELDS,
    UNREAD,
    Golden,
    Split,
    TestCase,
    golden_fields,
)
from harness.records.conversations import Criterion, Message
from harness.records.decisions import Candidate, Comparison, Comparisons, Sweep
from harness.records.exchange import Exchange, ToolCall, Traced, Usage
from harness.records.runs import Manifest, ScoredManifest, Summary, Traits
from harness.records.scores import CaseScores, Cause, Claim, Place, Score, Verdict

__all__ = [
    "CONVERSATION_FIELDS",
    "EVIDENCE_FIELDS",
    "EXPECTATION_FIELDS",
    "RESULT_FIELDS",
    "TOOL_FIELDS",
    "UNREAD",
    "Candidate",
    "CaseScores",
    "Cause",
    "Claim",
    "Comparison",
    "Comparisons",
    "Criterion",
    "Exchange",
    "Fields",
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
    "ToolCall",
    "Traced",
    "Traits",
    "Usage",
    "Verdict",
    "as_plain",
    "digest",
    "golden_fields",
]
