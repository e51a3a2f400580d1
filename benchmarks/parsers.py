"""Every text parser on hostile text, at one length and at ten times that: `python -m benchmarks.parsers`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from typing import Any

from benchmarks.common import print_table
from harness.config import Structure, secrets
from harness.formats.catalogs.catalog import Entry
from harness.formats.traces.mask import masked
from harness.goldens.similar import Questions
from harness.judges.client import json_in
from harness.judges.local.passages import Evidence
from harness.metrics.replies import read_label, read_result
from harness.phase1.streams.events import events_in
from harness.retrieval.chunks import chunk
from harness.text import code, detection, language, paths, phrases, quantities, sentences, statements, words
from harness.text.nearest import SentenceIndex
from harness.text.quotations import Quotation
from harness.text.thinking import without_thinking

LENGTH = 8_000
_STRUCTURE = Structure(
    oracle="",
    verdict_field="ok",
    rules_field="failed",
    rule_pattern="R[0-9]+",
    yes_words=["approved"],
    no_words=["denied"],
)
# Each is repeated to the length, between two sentences.
UNITS = (
    "\n", " ", "\t ", " \n", "a", "A", "1", ".", "*", "_", "`", "-", "#", ">", "|", "(", "[", "<", '"', "\\", "{",
    '{"a":', "a ", "1 ", "1,", "1.", "1-", "a.", "a@", "A. ", "a: ", "**a ", "[1]", "[a](", "<b>", "<think>", "| a ",
    "| a |\n", "|---", "- a\n", "1. A ", "```\n", "2024-01-02 ", "R1 ", "R1, ", "R1 to R9 ", "R1 failed. ",
    "not ", "no ", "approved ", "key=", "Bearer ", "://a:", "data: a\n", "$5 plus ", "It costs $5. ",
    "The saw, and it cuts; ", "é", "字",
)  # fmt: skip


def _nearest(text: str) -> None:
    """As the `llm` judge finds each claim's deciding sentence."""
    index = SentenceIndex(text)
    for start, end in index.spans:
        index.nearest(text[start:end])


PARSERS: dict[str, Callable[[str], Any]] = {
    "sentences": sentences.all_sentences,
    "statements": statements.of_answer,
    "evidence": lambda text: Evidence([text]),
    "quantities": quantities.find.__wrapped__,
    "code": lambda text: (code.terms_of(text, "python"), code.terms_of(text, "sh"), code.terms_in_prose(text)),
    "paths": lambda text: paths.altered_paths(text[:2000], text),
    "deciding sentences": _nearest,
    "words": words.terms,
    "language": detection.of_text,
    "German words": language.named("de").terms,
    "German figures": language.named("de").quantities,
    "phrases": lambda text: phrases.has_phrase(text, "costs $6"),
    "quotations": lambda text: Quotation(text[: len(text) // 2] + "!").is_in(text),
    "chunks": lambda text: chunk([Entry("id", "", text)], 250, 0, words.estimate_tokens),
    "labels": lambda text: read_label(without_thinking(text), ["a"]),
    "structured replies": lambda text: read_result(text, _STRUCTURE),
    "judges' replies": json_in,
    "streams": events_in,
    "masking": masked,
    "secrets": secrets.scrub,
    "duplicates": lambda text: Questions[str]().find(text),
}


def hostile(unit: str, length: int) -> str:
    return f"It is approved. R2 {unit * (length // len(unit))} failed twice. The end."


def seconds(parser: Callable[[str], Any], text: str, tries: int) -> float:
    times = []
    for _ in range(tries):
        start = time.process_time()
        with suppress(ValueError, RecursionError) if parser is json_in else nullcontext():
            parser(text)
        times.append(time.process_time() - start)
    return min(times)


def growths(parser: Callable[[str], Any]) -> Iterator[tuple[float, float, str]]:
    """Growth, seconds and unit. Under 2 ms the clock says little, so a shorter time counts as that."""
    for unit in UNITS:
        for tries in (1, 5):  # one try is enough unless it looks too slow
            short, long = (seconds(parser, hostile(unit, length), tries) for length in (LENGTH, 10 * LENGTH))
            if not 11 < (growth := long / max(short, 0.002)) < 30:
                break
        yield growth, long, unit


def main(names: list[str]) -> None:
    def row(name: str) -> list[str]:
        found = list(growths(PARSERS[name]))
        growth, _, unit = max(found)
        return [name, f"{growth:.1f}x", f"`{unit!r}`", f"{max(item[1] for item in found):.2f} s"]

    print_table(["Parser", "Worst growth", "On", f"Slowest at {10 * LENGTH:,} characters"], map(row, names or PARSERS))


if __name__ == "__main__":
    main(sys.argv[1:])
