"""Local set-ups for the starter's credit suite that read one rule at a time: `python -m benchmarks.credit`."""

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch
from harness.evaluation import starter
from harness.judges.local.readers import ENGLISH_READER
from harness.models.language_model import LocalLanguageModel
from harness.models.reader.inputs import Reading
from harness.models.reader.running import ReaderModel
from harness.records import Json
from harness.storage.cache import Cache

Holds = Callable[[str, str], bool]


def by_reader() -> Holds:
    model = ReaderModel(ENGLISH_READER.base, ENGLISH_READER.adapter, Cache(data.CACHE))
    return lambda facts, rule: model.read(Reading("", (facts,), (rule,))).response[0]["supported"] > 0.5


def by_language_model() -> Holds:
    model = LocalLanguageModel.load("HuggingFaceTB/SmolLM2-360M-Instruct")

    def holds(facts: str, rule: str) -> bool:
        prompt = f"{facts}\nIs this true: {rule} Answer Yes or No."
        written = model.generate([prompt], seeds=[0], temperature=0, max_tokens=1, labels=["Yes", "No"])
        return written.generations[0][0].text == "Yes"

    return holds


def application(rules: list[Json], holds: Holds) -> Callable[[str, Json], Json]:
    """Each rule is read with only the fields that it names."""
    holds = cache(holds)

    def decide(question: str, data: Json) -> Json:
        fields = {name: value for name, value in (data | (data.get("address") or {})).items() if name != "address"}
        failed = []
        for rule in rules:
            named = (
                f"{name} is {json.dumps(value)}."
                for name, value in fields.items()
                if re.search(rf"\b{name}\b", rule["text"])
            )
            failed += [] if holds(" ".join(named) or "It has none.", rule["text"].partition(": ")[2]) else [rule["id"]]
        return {"eligible": not failed, "failedRules": failed}

    return decide


def main() -> None:
    metrics = ("exact_match", "verdict", "rule_precision", "rule_recall")
    with scratch() as folder:
        starter.init(folder)
        rules, lines = json.loads(Path(folder, "catalog/credit/rules.json").read_bytes()), []
        for name, make in (("The judge's reader", by_reader), ("SmolLM2-360M", by_language_model)):
            target = application(rules, make())
            run = harness.run(
                workspace=folder,
                suite="credit",
                target=target,
                set={"requests.concurrency": 1, "requests.timeout_s": 900},
            )
            suite = run.summary.suites["credit"]
            lines.append([name, *(f"{suite.metrics[metric].mean:.2f}" for metric in metrics)])
        commonest = suite["commonest"]["metrics"]
        lines.append(
            ["The commonest answer", *(f"{commonest[metric]:.2f}" if metric in commonest else "" for metric in metrics)]
        )
    print_table(["One rule at a time", *metrics], lines)


if __name__ == "__main__":
    main()
