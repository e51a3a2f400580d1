"""The names that a judge written for release 1 imports."""

from harness.phase2.release1 import RESPONSE_METRICS, Assessment, Finding, Judge, Question

__all__ = ["RESPONSE_METRICS", "Assessment", "Finding", "Judge", "Question"]
