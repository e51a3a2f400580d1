"""Gives each case what it needs of the turns before it: the facts that it may repeat, and the calls made so far."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest

from harness.records import Json, TestCase
from harness.records.conversations import TURN, text_of
from harness.text.words import terms

_MOST_PASSAGES = 3


class _Passages:
    """What a conversation has shown so far, searched by its words."""

    def __init__(self) -> None:
        self._positions: dict[str, int] = {}
        self._by_term: dict[str, list[str]] = defaultdict(list)

    def add(self, texts: Sequence[str]) -> None:
        for text in texts:
            if text.strip() and text not in self._positions:
                self._positions[text] = len(self._positions)
                for term in set(terms(text)):
                    self._by_term[term].append(text)

    def nearest(self, response: str, own: Sequence[str]) -> list[str]:
        """Finds the passages with most of the response's words that its own evidence lacks. Later ones win ties."""
        shared: dict[str, float] = defaultdict(float)
        for term in sorted(set(terms(response)).difference(*map(terms, own))):
            for text in self._by_term.get(term, ())[-50:]:
                shared[text] += 1 / len(self._by_term[term])
        return nlargest(_MOST_PASSAGES, shared, key=lambda text: (round(shared[text], 9), self._positions[text]))


def with_earlier_turns(cases: Sequence[TestCase]) -> list[TestCase]:
    conversations: dict[tuple[str, int], list[TestCase]] = defaultdict(list)
    for case in cases:
        if case.history or case.turn_number:
            conversations[case.unit, case.repeat].append(case)
    if not conversations:
        return list(cases)
    completed = {
        case.key: case
        for turns in conversations.values()
        for case in _completed(sorted(turns, key=lambda case: case.turn_number))
    }
    return [completed.get(case.key, case) for case in cases]


def _completed(turns: Sequence[TestCase]) -> list[TestCase]:
    history = turns[0].history
    passages, completed = _Passages(), []
    # What the user claims is no evidence.
    passages.add([text_of(message.content) for message in history if message.role in ("assistant", "tool", "function")])
    shows_evidence = any(message.role == "tool" for message in history)
    for number, case in enumerate(turns):
        own, fields = case.own_evidence, Json()
        if case.response and (own is not None or shows_evidence):
            earlier = passages.nearest(case.response, own or ())
            fields |= {"earlier_evidence": earlier} if earlier or own is None else {}
        if number and (case.model_extra or {})[TURN].get("counts_all_calls"):
            made = [turn.tool_calls for turn in turns[:number]]
            if any(calls is not None for calls in made):
                fields["earlier_tool_calls"] = [call for calls in made for call in calls or ()]
            fields |= {"earlier_calls_unknown": True} if None in made else {}
        completed.append(case.model_copy(update=fields) if fields else case)
        passages.add([*(own or ()), case.response or ""])
        shows_evidence = shows_evidence or own is not None
    return completed
