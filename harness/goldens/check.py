"""Finds goldens that cannot fail, cannot pass, repeat one another or no longer match the catalog."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.config import Config, Suite
from harness.errors import HarnessError
from harness.formats.turns import by_turn, clashing_ids, overridden_expectations
from harness.goldens import variants
from harness.goldens.oracle import Oracle
from harness.goldens.release import Log
from harness.goldens.similar import Questions, setting
from harness.goldens.staleness import changes
from harness.metrics.replies import expected_result, read_label
from harness.records import Golden, digest
from harness.retrieval.evidence import Catalog
from harness.retrieval.library import catalog_of, has_catalog
from harness.runtime.context import Context
from harness.storage.releases import has_clashing_numbers
from harness.text.phrases import has_phrase, normalise
from harness.text.scripts import STOPS


@dataclass(frozen=True)
class Problem:
    id: str
    kind: str
    message: str


def check(goldens: Sequence[Golden], context: Context) -> list[Problem]:
    config = context.config
    problems = list(_duplicates(variants.completed(goldens), config.first_suite))
    problems += [Problem(name, "cannot_pass", message) for name, message in variants.orphans(goldens).items()]
    turns = [turn for golden in goldens for turn in by_turn([golden])]
    problems += [Problem(name, "duplicate", message) for name, message in clashing_ids(turns).items()]
    problems += [
        Problem(golden.id, "overridden", message) for golden in goldens for message in overridden_expectations(golden)
    ]
    asserting = {
        g.unit
        for g in turns
        if g.turn_number and not expects_nothing(g, config.suites.get(config.suite_name(g), Suite()))
    }
    for golden in turns:
        if (suite := config.suites.get(config.suite_name(golden))) is None:
            problems.append(Problem(golden.id, "cannot_pass", f"The config has no suite '{golden.suite}'."))
            continue
        problems += unsound(golden, suite, golden.unit in asserting)
        if suite.structure and golden.expected is not None:
            problems += _mismatch(golden, Oracle(suite.structure, context.workspace))
        if golden.has_evidence and has_catalog(suite, context):
            problems += stale(golden, catalog_of(suite, context))
    return problems


def expects_nothing(golden: Golden, suite: Suite) -> bool:
    counted_facts = golden.expected_facts and golden.min_score != 0
    phrases = counted_facts or golden.must_include or golden.must_not_include
    by_kind = (
        golden.expected is not None
        if suite.structure
        else golden.references or (golden.has_evidence and suite.kind == "rag")
    )
    tools = golden.tool_expectations
    criteria = golden.stated_criteria or suite.criteria
    return not (by_kind or phrases or golden.expect != "answer" or criteria or tools or golden.variant_of)


def unsound(golden: Golden, suite: Suite, others_expect: bool = False) -> Iterator[Problem]:
    """What is wrong with a golden's own expectations. A turn may only lead up to others that expect something."""
    if not others_expect and expects_nothing(golden, suite):
        wanted = "`expected`" if suite.structure else "a reference, facts or a must-list"
        yield Problem(golden.id, "cannot_fail", f"It expects nothing, so any response passes. Add {wanted}.")
    if golden.max_tool_calls is not None and len(golden.expected_calls or ()) > golden.max_tool_calls:
        yield Problem(golden.id, "cannot_pass", "It expects more tool calls than its max_tool_calls allows.")
    needed = golden.must_include + (golden.expected_facts if golden.min_score in (None, 1) else [])
    for forbidden in golden.must_not_include:
        if clash := next((phrase for phrase in needed if has_phrase(phrase, forbidden)), None):
            yield Problem(golden.id, "cannot_pass", f'It requires "{clash}" and forbids "{forbidden}".')
    if suite.labels:
        for label in golden.references:
            if read_label(label, suite.labels) is None:
                yield Problem(
                    golden.id, "cannot_pass", f"'{label}' is not one of its suite's labels: {', '.join(suite.labels)}."
                )


def _mismatch(golden: Golden, oracle: Oracle) -> Iterator[Problem]:
    try:
        computed = oracle.expected(golden.data)
        if expected_result(computed, oracle.structure, "") != expected_result(
            golden.expected, oracle.structure, "`expected`"
        ):
            raise HarnessError(
                f"It expects {json.dumps(golden.expected)}, and the oracle gives {json.dumps(computed)}."
            )
    except HarnessError as error:
        yield Problem(golden.id, "oracle_mismatch", str(error))


def stale(golden: Golden, catalog: Catalog) -> Iterator[Problem]:
    return (Problem(golden.id, "stale", message) for message in changes(golden, catalog))


def what_it_asks(golden: Golden, first_suite: str) -> str:
    return digest(golden.suite or first_suite, normalise(golden.user_input).strip(f"¿ {STOPS}"), setting(golden))


def refuse_duplicate(golden: Golden, goldens: Sequence[Golden], config: Config) -> None:
    asks = what_it_asks(golden, config.first_suite)
    for other in goldens:
        if other.id != golden.id and what_it_asks(other, config.first_suite) == asks:
            raise HarnessError(f"The golden {other.id} already asks that. Edit that one.")


def _duplicates(goldens: Sequence[Golden], first_suite: str) -> Iterator[Problem]:
    ids: set[str] = set()
    asked: dict[str, Golden] = {}
    similar: dict[str, Questions[Golden]] = {}
    for golden in goldens:
        suite = golden.suite or first_suite
        twin = asked.setdefault(what_it_asks(golden, first_suite), golden)
        near = similar.setdefault(suite, Questions()).find(golden.user_input, setting(golden))
        if golden.id in ids:
            yield Problem(golden.id, "duplicate", "Another golden has this id.")
        elif twin is not golden:
            yield Problem(golden.id, "duplicate", f"It asks the same as {twin.id}.")
        elif near and near.split != golden.split:
            message = (
                f"It is in {golden.split}, and its near-duplicate {near.id} in "
                f"{near.split}, so one leaks into the other."
            )
            yield Problem(golden.id, "near_duplicate", message)
        ids.add(golden.id)
        similar[suite].add(golden.user_input, setting(golden), golden)


def against_log(goldens: list[Golden], log: Log, *, strict: bool) -> Iterator[Problem]:
    if has_clashing_numbers(log.versions):
        yield Problem(log.path.name, "unmerged", "Two releases have the same number. Run `harness merge`.")
    for golden in goldens:
        if (
            not golden.variant_of
            and (was := log.released.get(golden.id, {}).get("split", golden.split)) != golden.split
        ):
            yield Problem(
                golden.id, "split_moved", f"It was released in {was} and is now in {golden.split}. Move it back."
            )
    for change, names in log.changes(goldens).items() if strict else ():
        for name in names:
            yield Problem(
                name,
                "unreleased",
                f"It was {change} since the last release. Run `harness goldens release --reason TEXT`.",
            )
