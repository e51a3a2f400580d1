"""Reads a verdict and the failed rules out of prose, lists, tables and tags."""

import re
from bisect import bisect

from harness.config import Structure
from harness.text.phrases import normalise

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
    r"\b(?:to be(?:come)?|would be(?:come)?|would have been) (?:\w+ ){0,4}$"
    r"|\b(?:if|whether|(?:can't|cannot|unable to|not) (?:say|tell|determine|confirm|know|sure))\b[^:;]*$"
)
_ANSWER = r"(?:(?P<yes>yes|true)|no|false)(?=[\s*`]*(?:[.,;|(!–—-]|$))"
_SCOPE = re.compile(
    r"(?i)(?:\b(?:check|review|evaluat|assess|appl[iy]|consider)\w*|against|(?:^|\. |out |none )(?:of|based on))"
    r"(?: (?:all|the|each|every|rules?))* \(?$"
)
# What follows a `no` that is an answer, and not the start of `no debts` or `no SSN was given`.
_AFTER_NO = (
    r" ?(?:[^\w\s]|$)| \w+(?: \w+)? ?:"
    r"| (?:because|since|as|due|based|given|the|they|he|she|it|or|and|but|by|for|\w+\d)\b"
)
_MOOT = r"(?:n/a|not (?:applicable|triggered)|(?:does|do)(?: not|n't) apply|skipped)(?![\w, ]*\b(?:so|fail\w*)\b)"
_CAUSE = re.compile(r"(?i)\b(?:because|due to|owing to|based on|reasons?|by|fix)\b")
_OTHERS = re.compile(r"(?i)\b(?:all |the |every)*(?:others?|rest|remaining)\b")
_LONGEST_RANGE = 200
_LONG_RUN = re.compile(r"(?<!\W)(\W{100})\W+(\W{20})")


def rule_ids(structure: Structure) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9])(?:{structure.rule_pattern})(?![A-Za-z0-9])", re.I)


def _plain(reply: str) -> str:
    """Tags and tables as lines of `label: value`."""
    text = re.sub(r"</?(?:b|i|u|em|strong|code|span)>", "", reply.replace("’", "'"))
    # A run of marks or of empty lines says no more than a short one, and patterns would read it again and again.
    lines = (_LONG_RUN.sub(r"\1 \2", " ".join(line.split())) for line in text.splitlines())
    text = _LONG_RUN.sub(r"\1\n\2", re.sub(r"\n{3,}", "\n\n", "\n".join(lines)))
    text = re.sub(r"<(\w{3,})>([^<>]*)</\1>", r"\1: \2\n", text)
    return re.sub(r"(?m)^ *(\|.*\|) *\n *\|[ :|-]+\| *((?:\n *\|.*)+)", _table, text)


def _table(match: Match) -> str:
    """A table of one row is a record. In a longer one, a bare yes or no answers the heading above it."""
    header, *rows = (
        [cell.strip(" *") for cell in line.strip().strip("|").split("|")] for line in (match[1] + match[2]).splitlines()
    )
    if len(rows) == 1 and not re.match(r"\S*\d", rows[0][0]):
        return "\n".join(f"{name}: {cell}" for name, cell in zip(header, rows[0], strict=False))
    return "\n".join(
        " | ".join(
            f"{name}: {cell}" if _OUTCOME.search(name.lower()) and re.fullmatch(_ANSWER, cell, re.I) else cell
            for name, cell in zip(header, row, strict=False)
        )
        for row in rows
    )


def verdict(reply: str, structure: Structure) -> bool | None:
    text = re.sub(r"[*`\"\ufe0f]", "", _plain(reply))
    # A line that holds only the answer belongs to the label above it.
    text = re.sub(r"(?im)[:?]? *\n[\s>-]*(?=(?:yes|no|true|false|[✓✔✅✗✘❌]) *(?:[.,!–—-]|$))", ": ", text)
    text = re.sub(r"(?<=does)n't|(?<=did)n't", " not", normalise(text.replace("\n", " . ")))
    words = {
        normalise(word): value
        for value, listed in ((True, structure.yes_words), (False, structure.no_words))
        for word in listed
    }
    words |= {f"not {word[:-3]}y": not value for word, value in words.items() if word.endswith("ies")}  # qualifies
    # The bare words yes and no count only where they open the reply or answer a label, and not in `no debts`.
    phrases = sorted(words.keys() - {"yes", "no"} | {normalise(structure.verdict_field)}, key=len, reverse=True)
    pattern = (
        rf"(?P<not>{_NEGATED})?(?<![\w-])(?P<word>{'|'.join(map(re.escape, phrases))})\b"
        r"(?:'? ?(?:(?:[:=?|-]|[-=]>|→|is|was) ?){1,2}"
        r"(?P<answer>(?:true|yes)\b|"
        rf"(?:no|false)(?={_AFTER_NO})|[✓✔✅✗✘❌]))?"
    )
    said = set()
    for sentence in re.split(r"(?<=[.!]) ", text):
        for match in re.finditer(pattern, sentence):
            before, after = sentence[max(0, match.start() - 200) : match.start()], sentence[match.end() :][:20]
            supposed = re.search(_SUPPOSED, before) or re.match(r" ?(?:\?|(?:only )?(?:if|when)\b)", after)
            if match["answer"] and after.startswith(" or "):  # the prompt's form, echoed
                continue
            if match["answer"] and (match["answer"].isalpha() or words.get(match["word"], True)):
                said.add(words.get(match["word"], True) == (match["answer"] in ("yes", "true", *"✓✔✅")))
            elif match["word"] in words and (match["not"] or not supposed):
                said.add(words[match["word"]] != bool(match["not"]))
    if not said and (opening := re.match(r"\W*(?:\w+: )?(yes|no)\s*(?:[,.!:;-]|$)", text)):
        return opening[1] == "yes"
    return said.pop() if len(said) == 1 else None


def failed_rules(reply: str, structure: Structure, approved: bool) -> list[str] | None:
    """The rules that the reply says have failed. None if it cites one without saying how it came out."""
    ids, failed = rule_ids(structure), []
    heading: bool | None = None  # whether the rules under it passed
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|_(?=rules)", " ", _plain(reply))
    for written in text.splitlines():
        line = _worded(_without_ranges(written, ids), ids, of_failures=heading is False)
        if not ids.search(line) and re.search(r":\W*$|^\s*#|\*\*\s*$", line):
            outcomes = list(_OUTCOME.finditer(line.lower()))
            if outcomes:
                heading = _passes(outcomes[-1])
            elif not approved and _CAUSE.search(line):  # the reasons for a refusal are rules that failed
                heading = False
            else:
                heading = None
        last = bool(heading)
        # A line about one rule is read whole, since its outcome may come a sentence later.
        single = len(ids.findall(line)) == 1 and ids.match(re.sub(r"^[\W\d]*(?:rule )?", "", line, flags=re.I))
        for clause in [line] if single else _CLAUSE.split(line):
            mentions, outcomes = list(ids.finditer(clause)), list(_OUTCOME.finditer(clause.lower()))
            default = not last if _EXCEPTION.match(clause) else heading
            if default is None and mentions and not approved and _lists_causes(clause, mentions[0], ids, structure):
                default = False
            own = [item for item in outcomes if not _is_about_others(item, clause)]
            for mention in mentions:
                outcome = _outcome_for(mention, mentions, own, clause)
                if (passed := _passes(outcome) if outcome else default) is None:
                    return None
                if not passed:
                    failed.append(mention[0].upper())
            last = _passes(outcomes[-1]) if outcomes else last
    return failed


def _lists_causes(clause: str, first: Match, ids: re.Pattern[str], structure: Structure) -> bool:
    """Whether a clause ends in a bare list of rules, which follows the refusal, a word of cause or nothing."""
    before, after = clause[: first.start()].lower(), _OTHERS.split(clause[first.start() :])[0]
    if re.search(r"\w", re.sub(r"(?i)\([^()]*\)|\b(?:and|rules?)\b", "", ids.sub("", after))):
        return False
    is_bare = not re.search(r"[^\W\d]", before.replace("rule", ""))
    return is_bare or bool(_CAUSE.search(before)) or verdict(before, structure) is False


def _without_ranges(line: str, ids: re.Pattern[str]) -> str:
    """`R4 to R6` names three rules, and `I checked R1 to R15` says nothing about any."""

    def listed(match: Match) -> str:
        first, last = (re.fullmatch(r"(.*?)(\d+)", match[end]) for end in ("first", "last"))
        if not first or not last or first[1] != last[1] or not 0 < int(last[2]) - int(first[2]) <= _LONGEST_RANGE:
            return match[0]
        if _SCOPE.search(line[max(0, match.start() - 60) : match.start()]):
            return "them"
        return ", ".join(f"{first[1]}{n:0{len(first[2])}}" for n in range(int(first[2]), int(last[2]) + 1))

    between = r"(?: (?:to|through|thru) |[-–]|\.\.)"
    return re.sub(f"(?P<first>{ids.pattern}){between}(?P<last>{ids.pattern})", listed, line, flags=re.I)


def _worded(line: str, ids: re.Pattern[str], *, of_failures: bool) -> str:
    """`passed: no`, `R2: false` and `R3: N/A` in the words of an outcome. Under `Violations:`, a yes is a failure."""
    asked = rf"\b(?P<word>{_GOOD}|{_BAD})[?*]*[:=?][ *]*{_ANSWER}"
    line = re.sub(asked, lambda match: match["word"] if match["yes"] else f"not {match['word']}", line, flags=re.I)
    if "|" in line and any(_OUTCOME.match(cell.strip(" *").lower()) for cell in line.split("|")):
        return line
    rule = rf"{ids.pattern}(?: \([^()]*\)| \|[^|]*(?=\|))?[\s*\"]*"
    line = re.sub(rf"(?P<rule>{rule}(?:[:=|–—-]|is|was)?[\s*]*){_MOOT}", r"\g<rule>passed", line, flags=re.I)
    return re.sub(
        rf"(?P<rule>{rule}[:=|–—-][\s*]*){_ANSWER}",
        lambda match: match["rule"] + ("passed" if bool(match["yes"]) != of_failures else "failed"),
        line,
        flags=re.I,
    )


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
