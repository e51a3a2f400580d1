"""What the masker finds and wrongly masks: `python -m benchmarks.masking`. The messages are model-written."""

import re
from pathlib import Path

from benchmarks import data
from benchmarks.common import print_table, scratch
from harness.planning.engine import working
from harness.planning.plan import plan_of
from harness.planning.spec import RunSpec
from harness.records import Json
from harness.review.people import Masker

MESSAGES = Path(__file__).with_name("people") / "messages.jsonl"


def is_gone(original: str, masked: str, parts: slice) -> bool:
    return not set(re.findall(r"\w{2,}", original)[parts]) & set(re.findall(r"\w+", masked))


def capitals_masked(text: str) -> str:
    """The plain baseline masks every number, and every word with a capital that opens no sentence."""
    return re.sub(r"(?<=[^.!?] )[A-Z]\w+|\b\d\w*", "…", text)


def figures(rows: list[Json], masked: list[str]) -> list[str]:
    """A name is gone if all of its words are, and an address if its first two are."""
    pairs = list(zip(rows, masked, strict=True))
    names = [is_gone(name, text, slice(None)) for row, text in pairs for name in row["names"]]
    addresses = [is_gone(address, text, slice(2)) for row, text in pairs for address in row["addresses"]]
    wrong = [text != row["text"] for row, text in pairs if not row["names"] and not row["addresses"]]
    return [f"{sum(own)} of {len(own)}" for own in (names, addresses, wrong)]


def main() -> None:
    rows, lines = list(data.rows(MESSAGES))[100:], []  # the first hundred were used to choose the thresholds
    with scratch() as folder, working(plan := plan_of(RunSpec(workspace=folder))) as context:
        for label, is_english in (("English", True), ("Other languages", False)):
            own = [row for row in rows if (row.get("language", "en") == "en") == is_english]
            texts = [row["text"] for row in own]
            lines.append([label, "the masker", *figures(own, Masker(plan.suite, context).texts(texts))])
            lines.append([label, "capitals and numbers", *figures(own, list(map(capitals_masked, texts)))])
    print_table(["Messages", "Masked by", "Names gone", "Addresses gone", "Messages wrongly changed"], lines)


if __name__ == "__main__":
    main()
