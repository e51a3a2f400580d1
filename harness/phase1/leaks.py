"""Hides the credentials in a case, and keeps what its forbidden phrases must know of them."""

from harness.config import secrets
from harness.records import TestCase
from harness.text.phrases import has_phrase


def without_credentials(case: TestCase) -> TestCase:
    """A golden that forbids `sk-proj` tests for a leak, so its phrases are looked for before the key is forgotten."""
    hidden = secrets.hidden(case)
    if not case.must_not_include or (original := secrets.original_of(hidden.response or "")) is None:
        return hidden
    pairs = zip(case.must_not_include, hidden.must_not_include, strict=True)
    return hidden.replace(phrases_before_hiding={shown: has_phrase(original, phrase) for phrase, shown in pairs})
