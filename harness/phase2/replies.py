"""Reads a label, or a verdict with its failed rules, out of a model's reply."""

import json
import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.config import Structure
from harness.errors import HarnessError
from harness.formats.rows import field_name
from harness.records import Json
from harness.text.phrases import bare_label, normalise

Match = re.Match[str]
_NEGATED = r"(?:\bnot|n't|\bnever|\bno longer|\bcannot) (?:(?:be|been|currently|yet|considered|deemed) ){0,2}"
_GOOD = (
    r"pass(?:e[sd]|ing)?|met|meets?|satisf(?:y|ie[sd])|ok|okay|fine|valid|holds?|compl(?:y|ies|iant)|fulfill?(?:s|ed)?"
)
_BAD = r"fail(?:s|ed|ing|ures?)?|violat\w+|unmet|invalid|breach\w*|breaks?|broken?|unsatisfied"
_OUTCOME = re.compile(
    rf"(?P<no>{_NEGATED}|\bno (?:\w+ )?|\bnone (?:\w+,? ){{0,12}})?"
    rf"(?:\bfail(?:s|ed)? to \w+(?P<failing>)|\b(?P<good>{_GOOD})\b|\b(?P<bad>{_BAD})\b)|(?P<tick>[✓✔✅])|[✗✘❌]"
    r"|\b(?:did|does|do)(?: not|n't)(?=\s*(?:[.,;]|$))"
)
_CLAUSE = re.compile(
    r"(?<=[.;!?])\s+|\b(?=(?:but|while|whereas|however|although|though|except|apart from|other than)\b)"
)
_EXCEPTION = re.compile(r"except|apart from|other than")
_SUPPOSED = re.compile(
    r"\b(?:to be|would be|would have been) (?:\w+ ){0,4}$"
    r"|\b(?:if|whether|(?:can't|cannot|unable to|not) (?:say|tell|determine|confirm|know|sure))\b[^:;]*$"
)
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
_THINKING = re.compile(r"<think>.*?(?:</think>|$)", re.S)


@dataclass(frozen=True)
class Result:
    verdict: bool
    rules: tuple[str, ...]

    def to_json(self) -> Json:
        return {"verdict": self.verdict, "rules": list(self.rules)}


def rule_order(rule: str) -> list[Any]:
    """Sorts R2 before R10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", rule)]


def read_label(reply: str, labels: Sequence[str]) -> str | None:
    return next((label for label in labels if bare_label(label) == bare_label(reply)), None)


def expected_result(values: Any, structure: Structure, owner: str) -> Result:
    """A golden's `expected`, or what the oracle returned."""
    verdict, rules = (
        values.get(name) if isinstance(values, dict) else None
        for name in (structure.verdict_field, structure.rules_field)
    )
    if not isinstance(verdict, bool) or not isinstance(rules, list):
        raise HarnessError(
            f"{owner}: the result needs `{structure.verdict_field}` as true or false, and "
            f"`{structure.rules_field}` as a list."
        )
    return _result(verdict, [str(rule).upper() for rule in rules])


def _result(verdict: bool, rules: list[str]) -> Result:
    return Result(verdict, tuple(sorted(set(rules), key=rule_order)))


def read_result(reply: str, structure: Structure) -> Result | None:
    """From the last JSON object that has the verdict, or else from the prose. None if there is no one verdict."""
    reply = _THINKING.sub("", reply)
    for found in reversed(list(_objects(reply))):
        values = {field_name(name): value for name, value in found.items()}
        if (given := values.get(field_name(structure.verdict_field))) is not None:
            verdict = _TRUTHS.get(bare_label(str(given)), _verdict(str(given), structure))
            listed = values.get(field_name(structure.rules_field)) or []
            items = listed if isinstance(listed, list) else [listed]
            rules = [rule for item in items for rule in _listed_rules(item, structure)]
            return None if verdict is None else _result(verdict, rules)
    verdict = _verdict(reply, structure)
    return None if verdict is None else _result(verdict, _failed_rules(reply, structure))


def _objects(text: str) -> Iterator[Json]:
    """Every JSON object in a text, nested ones too."""
    for match in list(re.finditer(r'\{\s*"', text))[:200]:
        try:
            yield json.JSONDecoder().raw_decode(text, match.start())[0]
        except (ValueError, RecursionError):
            continue


def _rule_ids(structure: Structure) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9])(?:{structure.rule_pattern})(?![A-Za-z0-9])", re.I)


def _listed_rules(item: Any, structure: Structure) -> list[str]:
    """The ids in one item of a list of failed rules. In `R15: the limit of R14 holds`, only the first counts."""
    text = json.dumps(item) if isinstance(item, dict) else str(item)
    ids = _rule_ids(structure)
    if not (first := ids.search(text)):  # a rule that doesn't exist is still a reported failure
        return [] if re.match(r"$|(?:no|none|n/a)\b", bare_label(text)) else [text[:40].upper()]
    listed = " ".join(item) if isinstance(item, dict) else re.sub(r"\([^()]*\)|\band\b", "", text)
    only_ids = ids.search(listed) and not re.search(r"\w", ids.sub("", listed))
    return [match[0].upper() for match in ids.finditer(listed)] if only_ids else [first[0].upper()]


def _verdict(reply: str, structure: Structure) -> bool | None:
    text = normalise(re.sub(r"[*`\"]", "", reply).replace("\n", " . "))
    words = {
        normalise(word): value
        for value, listed in ((True, structure.yes_words), (False, structure.no_words))
        for word in listed
    }
    # The bare words yes and no count only where they open the reply or answer a label, and not in `no debts`.
    phrases = sorted(words.keys() - {"yes", "no"} | {normalise(structure.verdict_field)}, key=len, reverse=True)
    pattern = (
        rf"(?P<not>{_NEGATED})?(?<![\w-])(?P<word>{'|'.join(map(re.escape, phrases))})\b(?:'? ?[:=?] "
        r"?(?P<answer>(?:true|false)\b|(?:yes|no)\b(?! [a-z]+s\b)))?"
    )
    said = set()
    for sentence in re.split(r"(?<=[.!]) ", text):
        for match in re.finditer(pattern, sentence):
            before, after = sentence[max(0, match.start() - 200) : match.start()], sentence[match.end() :][:20]
            supposed = re.search(_SUPPOSED, before) or re.match(r" ?(?:\?|(?:only )?(?:if|when)\b)", after)
            if match["answer"] and after.startswith(" or "):  # the prompt's form, echoed
                continue
            if match["answer"]:
                said.add(words.get(match["word"], True) == (match["answer"] in ("yes", "true")))
            elif match["word"] in words and (match["not"] or not supposed):
                said.add(words[match["word"]] != bool(match["not"]))
    if not said and (opening := re.match(r"\W*(?:\w+: )?(yes|no)\s*(?:[,.!:;-]|$)", text)):
        return opening[1] == "yes"
    return said.pop() if len(said) == 1 else None


def _failed_rules(reply: str, structure: Structure) -> list[str]:
    """A rule that the reply cites has failed, unless its clause or the heading above it says that it passed."""
    ids, failed = _rule_ids(structure), []
    heading_passes = False
    for line in re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|_(?=rules)", " ", reply.replace("’", "'")).splitlines():
        if not ids.search(line) and re.search(r":\W*$|^\s*#|\*\*\s*$", line):
            outcomes = list(_OUTCOME.finditer(line.lower()))
            heading_passes = bool(outcomes) and _passes(outcomes[-1])
        last = heading_passes
        # A line about one rule is read whole, since its outcome may come a sentence later.
        single = len(ids.findall(line)) == 1 and ids.match(re.sub(r"^[\W\d]*(?:rule )?", "", line, flags=re.I))
        for clause in [line] if single else _CLAUSE.split(line):
            mentions, outcomes = list(ids.finditer(clause)), list(_OUTCOME.finditer(clause.lower()))
            default = not last if _EXCEPTION.match(clause) else heading_passes
            own = [item for item in outcomes if not _is_about_others(item, clause)]
            for mention in mentions:
                outcome = _outcome_for(mention, mentions, own, clause)
                if not (_passes(outcome) if outcome else default):
                    failed.append(mention[0].upper())
            last = _passes(outcomes[-1]) if outcomes else last
    return failed


def _passes(outcome: Match) -> bool:
    return bool(outcome["good"] or outcome["tick"]) != bool(outcome["no"])


def _outcome_for(mention: Match, mentions: list[Match], outcomes: list[Match], clause: str) -> Match | None:
    """In `failed R1, passed R2` an outcome leads its rules; in `R1 failed, R2 passed` it follows them."""
    position = bisect(outcomes, mention.start(), key=lambda item: item.end() - 1)
    leading = bool(outcomes) and outcomes[0].end() <= mentions[0].start()
    if position and (leading or position == len(outcomes)):
        return outcomes[position - 1]
    if len(mentions) == 1:  # `R2 (must be valid): failed`
        for item in reversed(outcomes):
            if re.search(r"[:|>=–—)-]\W*$", _before(item, clause)) and not re.match(r" [a-z]", clause[item.end() :]):
                return item
    return next((item for item in outcomes[position : position + 20] if not _is_demand(item, clause)), None)


def _before(outcome: Match, clause: str) -> str:
    return clause[max(0, outcome.start() - 60) : outcome.start()].lower()


def _is_about_others(outcome: Match, clause: str) -> bool:
    """As in `R1 and R2, and all other rules pass`."""
    return bool(re.search(r"\b(?:others?|rest|remaining|else)\b(?: \w+){0,3} ?$", _before(outcome, clause)))


def _is_demand(outcome: Match, clause: str) -> bool:
    """`must be valid` and `needs a valid email` state a rule, and not how it came out."""
    return bool(re.search(r"\b(?:must|should|requires?|needs?|a)(?: \w+)? $", _before(outcome, clause)))
