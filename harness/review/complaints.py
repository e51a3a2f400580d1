"""Reads feedback that is written in another language than English, by its nearness in meaning to known feedback."""

from harness.config.schema import MULTILINGUAL_EMBEDDER
from harness.formats.traces import Trace
from harness.models.encoder import SentenceEncoder
from harness.runtime.context import Context
from harness.text import detection

_COMPLAINTS = ("bad", "negative", "wrong answer", "not helpful", "That did not answer my question.", "dissatisfied")
_PRAISE = ("good", "positive", "right answer", "helpful", "That answered my question, thank you.", "satisfied")
_NEAR, _NEARER = 0.45, 0.05  # cosines


def is_complaint(trace: Trace, context: Context) -> bool | None:
    """Tells whether feedback in another language than English is a complaint. None if it stays unclear."""
    said = (trace.unclear or "").partition(": ")[2]
    if not said or detection.of_case([trace.question or "", trace.answer or "", said], ()).is_english:
        return None
    encoder = context.engine_pool.get("feedback", lambda: SentenceEncoder(MULTILINGUAL_EMBEDDER, context.cache))
    vector = encoder.vector(said)
    bad, good = (max(float(vector @ encoder.vector(text)) for text in side) for side in (_COMPLAINTS, _PRAISE))
    return bad > good if max(bad, good) > _NEAR and abs(bad - good) > _NEARER else None
